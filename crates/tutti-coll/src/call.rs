//! A planned collective, and how it runs.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tutti_base::Result;
use tutti_datatype::{Buffer, Reducer};
use tutti_mem::Region;

use crate::algorithm::{self, Algorithm};
use crate::board::Play;
use crate::collective::Kind;
use crate::port::{Label, Port, until};
use crate::team::CollectiveGroup;

/// Calls of different forms never match, so each form has an order of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Blocking,
    Immediate,
    /// It runs any number of times, and in any order with other such calls.
    Persistent,
}

/// A collective that is ready to run, with all the memory that it works on.
pub struct Call {
    label: Label,
    runs_user_code: bool,
    pub(crate) steps: SmallVec<[Step; 1]>,
}

/// The team of a step is the caller's, unless it names a part of that.
pub(crate) enum Step {
    Copy { from: Buffer, to: Buffer },
    Exchange { team: Option<Arc<CollectiveGroup>>, sends: Vec<(u32, Buffer)>, receives: Vec<(u32, Buffer)> },
    Run { team: Option<Arc<CollectiveGroup>>, algorithm: Algorithm, operands: Operands },
}

/// A regular collective within one group, on packed bytes. For a call in place, `send` and `receive` overlap.
#[derive(Clone)]
pub(crate) struct Operands {
    pub(crate) kind: Kind,
    pub(crate) send: Region,
    pub(crate) receive: Region,
    pub(crate) root: u32,
    pub(crate) reducer: Option<Reducer>,
    pub(crate) parts: Parts,
}

/// How the larger of the two regions is divided among the ranks.
#[derive(Clone)]
pub(crate) enum Parts {
    /// So many bytes each. In a call that divides nothing, this is the length of the data.
    Even(usize),
    /// Where each part starts, and where the last one ends.
    Listed(Arc<[usize]>),
}

impl Call {
    #[inline(always)]
    pub(crate) fn new(label: Label, reducer: Option<&Reducer>) -> Call {
        Call { label, runs_user_code: reducer.is_some_and(Reducer::is_user), steps: SmallVec::new() }
    }

    pub fn runs_user_code(&self) -> bool {
        self.runs_user_code
    }

    /// The call and its main arguments, for a report.
    pub fn describe(&self) -> String {
        self.label.signature.to_string()
    }
}

impl CollectiveGroup {
    /// Runs a call that this team has prepared.
    #[inline(always)]
    pub async fn run(&self, call: &Call) -> Result {
        for step in &call.steps {
            let port = |team| Port::new(Option::as_deref(team).unwrap_or(self), call.label);
            match step {
                Step::Copy { from, to } => to.copy_from(from),
                Step::Run { team, algorithm: Algorithm::CollectiveArea(turn), operands } => {
                    let mut play = Play::new(port(team), *turn, operands);
                    until(|| play.poll()).await?;
                }
                Step::Exchange { team, sends, receives } => algorithm::exchange(port(team), sends, receives).await?,
                Step::Run { team, algorithm, operands } => algorithm.start(port(team), operands).await?,
            }
        }
        Ok(())
    }
}

impl Operands {
    #[inline(always)]
    pub(crate) fn new(kind: Kind, send: Region, receive: Region, parts: Parts) -> Operands {
        Operands { kind, send, receive, root: 0, reducer: None, parts }
    }

    pub(crate) fn barrier() -> Operands {
        Operands::new(Kind::Barrier, Region::EMPTY, Region::EMPTY, Parts::Even(0))
    }

    #[inline(always)]
    pub(crate) fn bcast(data: Region, root: u32) -> Operands {
        let parts = Parts::Even(data.len());
        Operands { root, ..Operands::new(Kind::Bcast, data.clone(), data, parts) }
    }

    #[inline(always)]
    pub(crate) fn reduction(kind: Kind, send: Region, receive: Region, reducer: Reducer, root: u32) -> Operands {
        Operands { kind, parts: Parts::Even(send.len()), send, receive, root, reducer: Some(reducer) }
    }

    #[inline(always)]
    pub(crate) fn reducer(&self) -> &Reducer {
        self.reducer.as_ref().expect("only reductions ask for it")
    }
}

impl Parts {
    pub(crate) fn of(lens: impl Iterator<Item = usize> + Clone) -> Parts {
        let first = lens.clone().next().unwrap_or_default();
        if lens.clone().all(|len| len == first) {
            return Parts::Even(first);
        }
        let ends = lens.scan(0, |end, len| {
            *end += len;
            Some(*end)
        });
        Parts::Listed([0].into_iter().chain(ends).collect())
    }

    /// `len` bytes in `count` parts that are whole units, and as equal as can be.
    pub(crate) fn spread(len: usize, unit: usize, count: u32) -> Parts {
        let (units, count) = (len / unit, count as usize);
        Parts::of((0..count).map(|part| (units / count + usize::from(part < units % count)) * unit))
    }

    #[inline(always)]
    pub(crate) fn start(&self, rank: u32) -> usize {
        match self {
            Parts::Even(len) => rank as usize * len,
            Parts::Listed(starts) => starts[rank as usize],
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self, ranks: Range<u32>) -> usize {
        self.start(ranks.end) - self.start(ranks.start)
    }

    pub(crate) fn longest(&self, ranks: u32) -> usize {
        (0..ranks).map(|rank| self.len(rank..rank + 1)).max().unwrap_or_default()
    }

    pub(crate) fn part(&self, whole: &Region, rank: u32) -> Region {
        whole.slice(self.start(rank), self.len(rank..rank + 1))
    }
}
