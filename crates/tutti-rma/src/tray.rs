//! A batch of accesses to one target, in shared memory. The target may perform it, or else the origin by peer copies.
//!
//! A tray is a word of state, then the data that goes either way, then the errands. One short access fills one cache line.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tutti_datatype::{Basic, Op, Reducer, Series};
use tutti_mem::{Region, Span, View, overlay};
use tutti_shm::{PeerMemory, PeerRun};

use crate::Action;

const WORD: usize = size_of::<u64>();
const ERRAND_BYTES: usize = 5 * WORD;

// The states other than a plea, which has its target's rank and 1 in the upper half.
const AT_HOME: u64 = 0;
const TAKEN: u64 = 1;
const DONE: u64 = 2;

/// One action on evenly spaced runs of the target's memory.
#[derive(Clone, Copy)]
pub(crate) struct Errand {
    pub action: Action,
    pub basic: Basic,
    /// Its offset is an address of the target's.
    pub runs: Series,
    /// Where in the tray's data the operand lies.
    pub operand: usize,
    /// Where the target's bytes go, as they were.
    pub result: Option<usize>,
    /// It belongs to the same access as the errand before it, and so does not overlap that.
    pub continues: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Tray<'a>(pub Span<'a>);

impl Errand {
    fn encode(&self) -> [u64; 5] {
        let (Series { offset, len, count, stride }, pair) = (self.runs, |low, high| (high as u64) << 32 | low as u64);
        let (places, kinds) = (pair(self.operand, self.result.map_or(0, |at| at + 1)), self.action.code() as usize);
        [offset as u64, stride as u64, pair(len, count), places, pair(kinds, self.basic as usize)]
    }

    fn decode(bytes: View) -> Option<Errand> {
        let mut words = [[0; WORD]; 5];
        bytes.read(0, words.as_flattened_mut());
        let [offset, stride, sizes, places, kinds] = words.map(u64::from_ne_bytes);
        let [(len, count), (operand, result), (action, basic)] =
            [sizes, places, kinds].map(|word| (word as u32 as usize, (word >> 32) as usize));
        let runs = Series { offset: offset as isize, len, count, stride: stride as isize };
        let (action, basic) = (Action::from_code(action as u64)?, Basic::from_number(basic)?);
        Some(Errand { action, basic, runs, operand, result: result.checked_sub(1), continues: false })
    }

    /// Acts on `target`, which has the errand's bytes from the packed `position` on.
    #[inline(always)]
    fn apply(&self, data: Span, position: usize, target: Span, reducer: Option<&Reducer>) {
        if let Some(result) = self.result {
            data.slice(result + position, target.len()).copy_from(target.view());
        }
        if let operands @ 1.. = self.action.operands() {
            self.action.apply(data.view().slice(self.operand + position, operands * target.len()), target, reducer);
        }
    }

    fn reducer(&self) -> Option<Reducer> {
        let Action::Accumulate(op) = self.action else { return None };
        Reducer::new(op, &self.basic.into()).ok()
    }

    /// The region that holds all its runs, and where in that the first one is. The regions are sorted.
    fn locate<'a>(&self, regions: &'a [Region]) -> Option<(Span<'a>, isize)> {
        let start = |region: &Region| region.view().as_ptr().addr();
        let region = regions[..regions.partition_point(|it| start(it) <= self.runs.offset as usize)].last()?;
        let Series { offset, len, count, stride } = self.runs;
        let first = offset.wrapping_sub_unsigned(start(region));
        let last = first.checked_add(stride.checked_mul(count as isize - 1)?)?;
        (first.min(last) >= 0 && first.max(last) as usize + len <= region.len()).then(|| (region.span(), first))
    }
}

impl<'a> Tray<'a> {
    pub const BYTES: usize = 64 << 10;
    pub const MOST_DATA: usize = 48 << 10;
    pub const MOST_ERRANDS: usize = (Tray::BYTES - WORD - Tray::MOST_DATA) / ERRAND_BYTES;

    fn state(self) -> &'a AtomicU64 {
        overlay(self.0.slice(0, WORD))
    }

    #[inline]
    pub fn data(self) -> Span<'a> {
        self.0.slice(WORD, Tray::BYTES - WORD)
    }

    /// Asks `target` to perform the errands, which use so many bytes of `data`.
    pub fn offer(self, target: u32, errands: &[Errand], data: usize) {
        for (index, errand) in errands.iter().enumerate() {
            self.data().write(data + index * ERRAND_BYTES, errand.encode().map(u64::to_ne_bytes).as_flattened());
        }
        let plea = u64::from(target + 1) << 32 | (errands.len() << 16 | data) as u64;
        self.state().store(plea, Release); // pairs with the acquire in `take`
    }

    /// Whether the target has performed the errands, once the tray is the origin's again. Once it is late, it is taken
    /// back unless the target is at work on it.
    pub fn collect(self, is_late: impl FnOnce() -> bool) -> Option<bool> {
        match self.state().load(Acquire) {
            TAKEN => None,
            state @ (AT_HOME | DONE) => Some(state == DONE),
            plea => {
                (is_late() && self.state().compare_exchange(plea, AT_HOME, Relaxed, Relaxed).is_ok()).then_some(false)
            }
        }
    }

    /// If the tray is on offer to `rank`, lends its errands to `perform`, which says whether it has done all or none.
    pub fn take(self, rank: u32, perform: impl FnOnce(Taken) -> bool) -> bool {
        let plea = self.state().load(Relaxed);
        if plea >> 32 != u64::from(rank + 1) || self.state().compare_exchange(plea, TAKEN, Acquire, Relaxed).is_err() {
            return false;
        }
        let (data, count) = (usize::from(plea as u16), usize::from((plea >> 16) as u16));
        let errands = self.data().view().slice(data, count * ERRAND_BYTES);
        let is_done = perform(Taken { data: self.data().slice(0, data), errands });
        self.state().store(if is_done { DONE } else { AT_HOME }, Release); // pairs with the acquire in `collect`
        true
    }

    /// Performs errands at the origin, with as few system calls as keep their order.
    pub fn perform_from_afar(self, errands: &[Errand], memory: &PeerMemory) -> io::Result<()> {
        for group in errands.chunk_by(Tray::shares_a_copy) {
            let (first, len) = (group[0], group.iter().map(|it| it.runs.len * it.runs.count).sum());
            let runs = || {
                group.iter().flat_map(|it| it.runs.offsets().map(|at| PeerRun { address: at as u64, len: it.runs.len }))
            };
            match (first.action, first.result) {
                (Action::Put, _) => memory.scatter(runs(), self.data().view().slice(first.operand, len))?,
                (Action::Get | Action::Accumulate(Op::NoOp), Some(at)) => {
                    memory.gather(runs(), self.data().slice(at, len))?
                }
                _ => {
                    let copy = Region::scratch(len);
                    memory.gather(runs(), copy.span())?;
                    first.apply(self.data(), 0, copy.span(), first.reducer().as_ref());
                    memory.scatter(runs(), copy.view())?;
                }
            }
        }
        Ok(())
    }

    pub fn shares_a_copy(errand: &Errand, next: &Errand) -> bool {
        next.continues || next.action == errand.action && !next.action.is_atomic()
    }
}

/// A tray in its target's hands.
pub(crate) struct Taken<'a> {
    data: Span<'a>,
    errands: View<'a>,
}

impl Taken<'_> {
    fn errands(&self) -> impl Iterator<Item = Option<Errand>> {
        (0..self.errands.len()).step_by(ERRAND_BYTES).map(|at| Errand::decode(self.errands.slice(at, ERRAND_BYTES)))
    }

    /// Whether any errand is atomic. `None` unless each lies within one of the sorted `regions`.
    pub fn survey(&self, regions: &[Region]) -> Option<bool> {
        self.errands()
            .try_fold(false, |any, errand| errand?.locate(regions).and(Some(any | errand?.action.is_atomic())))
    }

    pub fn perform(&self, regions: &[Region]) {
        for errand in self.errands().flatten() {
            let (Some((memory, offset)), reducer) = (errand.locate(regions), errand.reducer()) else { continue };
            for (index, at) in (Series { offset, ..errand.runs }).offsets().enumerate() {
                let len = errand.runs.len;
                errand.apply(self.data, index * len, memory.slice(at as usize, len), reducer.as_ref());
            }
        }
    }
}
