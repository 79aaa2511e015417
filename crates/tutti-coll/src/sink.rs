//! Where the steps of a plan go.

use std::pin::pin;
use std::sync::Arc;

use tutti_base::Result;
use tutti_datatype::Buffer;

use crate::algorithm::{self, Algorithm};
use crate::board::Play;
use crate::call::{Call, Operands, Step};
use crate::port::{Label, Port, poll_once};
use crate::team::CollectiveGroup;

/// Polls until there is a result, or gives up.
pub(crate) type Wait<'a> = &'a dyn Fn(&mut dyn FnMut() -> Option<Result>) -> Result;

pub(crate) enum Sink<'a> {
    Later(&'a mut Call),
    /// Each step runs at once, unless one has failed.
    Now(Label, Wait<'a>, &'a mut Result),
}

impl Sink<'_> {
    pub(crate) fn copy(&mut self, from: Buffer, to: Buffer) {
        match self {
            Sink::Later(call) => call.steps.push(Step::Copy { from, to }),
            Sink::Now(.., Ok(())) => to.copy_from(&from),
            Sink::Now(.., Err(_)) => {}
        }
    }

    /// `team` is the caller's, or else `part`.
    pub(crate) fn exchange(
        &mut self,
        team: &CollectiveGroup,
        part: Option<&Arc<CollectiveGroup>>,
        sends: Vec<(u32, Buffer)>,
        receives: Vec<(u32, Buffer)>,
    ) {
        match self {
            Sink::Later(call) => call.steps.push(Step::Exchange { team: part.cloned(), sends, receives }),
            Sink::Now(label, wait, result @ Ok(())) => {
                **result = finish(*wait, || algorithm::exchange(Port::new(team, *label), &sends, &receives));
            }
            Sink::Now(.., Err(_)) => {}
        }
    }

    #[inline(always)]
    pub(crate) fn run(
        &mut self,
        team: &CollectiveGroup,
        part: Option<&Arc<CollectiveGroup>>,
        algorithm: Algorithm,
        operands: Operands,
    ) {
        match (self, algorithm) {
            (Sink::Later(call), _) => call.steps.push(Step::Run { team: part.cloned(), algorithm, operands }),
            (Sink::Now(label, wait, result @ Ok(())), Algorithm::CollectiveArea(turn)) => {
                let mut play = Play::new(Port::new(team, *label), turn, &operands);
                **result = play.poll().unwrap_or_else(|| wait(&mut || play.poll()));
            }
            (Sink::Now(label, wait, result @ Ok(())), _) => {
                **result = finish(*wait, || algorithm.run(Port::new(team, *label), &operands));
            }
            (Sink::Now(.., Err(_)), _) => {}
        }
    }
}

/// The future is made here, so that it takes no room in the frame of a quick call.
#[inline(never)]
fn finish<Work: Future<Output = Result>>(wait: Wait, start: impl FnOnce() -> Work) -> Result {
    let mut work = pin!(start());
    wait(&mut || poll_once(work.as_mut()))
}
