//! A collective within one group, on packed bytes whose lengths all ranks know.

use std::ops::Range;

use tutti_datatype::Reducer;
use tutti_mem::Region;

use crate::args::Kind;

pub(crate) static NOTHING: Region = Region::EMPTY;

/// For a call in place, `send` and `receive` overlap. Blocks may differ in length, so the kind is never a `v` form.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub(crate) kind: Kind,
    pub(crate) send: &'a Region,
    pub(crate) receive: &'a Region,
    pub(crate) root: u32,
    pub(crate) reducer: Option<&'a Reducer>,
    pub(crate) parts: Parts<'a>,
}

/// How the larger of the two regions is divided among the ranks.
#[derive(Clone, Copy)]
pub(crate) enum Parts<'a> {
    /// So many bytes each. In a call that divides nothing, this is the length of the data.
    Even(usize),
    /// So many bytes each, until the total is reached.
    Capped { each: usize, total: usize },
    /// Where each part starts, and where the last one ends.
    Listed(&'a [usize]),
}

impl<'a> Operands<'a> {
    #[inline(always)]
    pub(crate) fn new(kind: Kind, send: &'a Region, receive: &'a Region, parts: Parts<'a>) -> Operands<'a> {
        Operands { kind, send, receive, root: 0, reducer: None, parts }
    }

    #[inline(always)]
    pub(crate) fn barrier() -> Operands<'a> {
        Operands::new(Kind::Barrier, &NOTHING, &NOTHING, Parts::Even(0))
    }

    #[inline(always)]
    pub(crate) fn bcast(data: &'a Region) -> Operands<'a> {
        Operands::new(Kind::Bcast, data, data, Parts::Even(data.len()))
    }

    #[inline(always)]
    pub(crate) fn reduction(kind: Kind, send: &'a Region, receive: &'a Region, reducer: &'a Reducer) -> Operands<'a> {
        Operands { reducer: Some(reducer), ..Operands::new(kind, send, receive, Parts::Even(send.len())) }
    }

    #[inline(always)]
    pub(crate) fn at_root(self, root: u32) -> Operands<'a> {
        Operands { root, ..self }
    }

    #[inline(always)]
    pub(crate) fn reducer(&self) -> &'a Reducer {
        self.reducer.expect("only reductions ask for it")
    }

    /// The bytes that must not be divided.
    pub(crate) fn unit(&self) -> usize {
        self.reducer.map_or(1, Reducer::unit)
    }

    /// The bytes of the vector, or of all blocks together. All ranks get the same number.
    pub(crate) fn total(&self, ranks: u32) -> usize {
        self.parts.start(if self.kind.scatters() || self.kind.gathers() { ranks } else { 1 })
    }

    /// Whether the result may depend on the order in which the operands are combined, as one of floating point does.
    pub(crate) fn depends_on_order(&self) -> bool {
        self.reducer.is_some_and(|reducer| !reducer.names().is_some_and(|(_, basic)| basic.is_integer()))
    }
}

impl<'a> Parts<'a> {
    /// `total` bytes in `count` parts that are whole units.
    pub(crate) fn spread(total: usize, unit: usize, count: u32) -> Parts<'a> {
        Parts::Capped { each: (total / unit).div_ceil(count as usize) * unit, total }
    }

    /// The parts that have these [`starts`].
    pub(crate) fn of(starts: &'a [usize]) -> Parts<'a> {
        let each = starts[1];
        let is_even = starts.windows(2).all(|pair| pair[1] - pair[0] == each);
        if is_even { Parts::Even(each) } else { Parts::Listed(starts) }
    }

    #[inline(always)]
    pub(crate) fn start(self, rank: u32) -> usize {
        match self {
            Parts::Even(each) => rank as usize * each,
            Parts::Capped { each, total } => total.min(rank as usize * each),
            Parts::Listed(starts) => starts[rank as usize],
        }
    }

    #[inline(always)]
    pub(crate) fn len(self, rank: u32) -> usize {
        self.start(rank + 1) - self.start(rank)
    }

    pub(crate) fn len_of_all(self, ranks: &Range<u32>) -> usize {
        self.start(ranks.end) - self.start(ranks.start)
    }

    #[inline(always)]
    pub(crate) fn longest(self) -> usize {
        match self {
            Parts::Even(each) | Parts::Capped { each, .. } => each,
            Parts::Listed(starts) => starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0),
        }
    }

    #[inline]
    pub(crate) fn part(self, whole: &Region, rank: u32) -> Region {
        whole.slice(self.start(rank), self.len(rank))
    }

    pub(crate) fn parts(self, whole: &Region, ranks: &Range<u32>) -> Region {
        whole.slice(self.start(ranks.start), self.len_of_all(ranks))
    }
}

/// Where blocks of these lengths start when they are packed, and where the last one ends.
pub(crate) fn starts(lens: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut starts = Vec::with_capacity(lens.size_hint().0 + 1);
    let mut end = 0;
    starts.push(0);
    for len in lens {
        end += len;
        starts.push(end);
    }
    starts
}

/// A segment of a vector. One of an empty region is empty, wherever it starts.
pub(crate) fn segment(whole: &Region, index: usize, segment_len: usize) -> Region {
    let start = whole.len().min(index.saturating_mul(segment_len));
    whole.slice(start, segment_len.min(whole.len() - start))
}

/// An empty vector is one segment, since its ranks must still hear from each other.
pub(crate) fn segment_count(len: usize, segment_len: usize) -> usize {
    len.div_ceil(segment_len).max(1)
}
