//! One operation on a window, and what it does to the target's data.

use tutti_base::{Result, ensure};
use tutti_datatype::{Buffer, Datatype, Op, Reducer};
use tutti_mem::{Region, Span, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Put,
    Get,
    Accumulate(Op),
    /// The origin's data is the new value and then the one to compare with.
    CompareAndSwap,
}

pub struct Access {
    pub action: Action,
    /// Empty if nothing goes to the target.
    pub origin: Buffer,
    /// Empty if nothing comes back.
    pub result: Buffer,
}

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub rank: u32,
    /// In the target's units, or an address in a dynamic window.
    pub displacement: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
}

impl Action {
    /// Its number between processes. An accumulate's is that of its operation, and none is from 3 to 32.
    pub(crate) fn code(self) -> u64 {
        match self {
            Action::Put => 0,
            Action::Get => 1,
            Action::CompareAndSwap => 2,
            Action::Accumulate(op) => op as u64,
        }
    }

    pub(crate) fn from_code(code: u64) -> Option<Action> {
        let plain = [Action::Put, Action::Get, Action::CompareAndSwap].into_iter().find(|it| it.code() == code);
        plain.or_else(|| Op::from_number(code as usize).map(Action::Accumulate))
    }

    #[inline(always)]
    pub(crate) fn is_atomic(self) -> bool {
        !matches!(self, Action::Put | Action::Get)
    }

    /// How many bytes the origin gives for each of the target's.
    #[inline(always)]
    pub(crate) fn operands(self) -> usize {
        match self {
            Action::Get | Action::Accumulate(Op::NoOp) => 0,
            Action::CompareAndSwap => 2,
            _ => 1,
        }
    }

    /// Changes the target's bytes, as far as the origin's go.
    #[inline(always)]
    pub(crate) fn apply(self, origin: View, target: Span, reducer: Option<&Reducer>) {
        match (self, reducer) {
            (Action::CompareAndSwap, _) => swap_if_same(origin, target),
            (_, None) => target.copy_from(origin),
            (_, Some(reducer)) => {
                let target = target.slice(0, origin.len());
                reducer.apply(origin, target.view(), target);
            }
        }
    }
}

impl Access {
    /// Checks that the buffers fit `len` bytes at the target, and gives the operation of an accumulate.
    #[inline(always)]
    pub(crate) fn check(&self, len: usize, datatype: &Datatype) -> Result<Option<Reducer>> {
        let sent = self.origin.len() / if self.action == Action::CompareAndSwap { 2 } else { 1 };
        ensure!(sent <= len, Type, "the origin has {sent} bytes, but the target only {len}");
        let room = self.result.len();
        ensure!(room == 0 || room >= len, Type, "the target has {len} bytes, but there is room for only {room}");
        if let Action::Accumulate(op) = self.action { Reducer::new(op, datatype).map(Some) } else { Ok(None) }
    }

    #[inline(never)]
    pub(crate) fn apply(&self, target: &Buffer, reducer: Option<&Reducer>) {
        if let (Some(origin), Some(target)) = (self.origin.contiguous(), target.contiguous()) {
            return self.apply_to_bytes(origin.view(), target.span(), reducer);
        }
        if !self.result.is_empty() {
            self.result.copy_from(target);
        }
        match (self.action, reducer) {
            (Action::Accumulate(Op::Replace), _) | (_, None) => target.copy_from(&self.origin),
            (_, Some(reducer)) => accumulate_in_pieces(&self.origin, target, reducer),
        }
    }

    /// The same, where both sides are contiguous, as they always are in a compare-and-swap.
    #[inline(always)]
    pub(crate) fn apply_to_bytes(&self, origin: View, target: Span, reducer: Option<&Reducer>) {
        if !self.result.is_empty() {
            self.result.unpack(0, target.view());
        }
        self.action.apply(origin, target, reducer);
    }
}

#[inline(never)]
fn swap_if_same(both: View, target: Span) {
    let len = target.len();
    if both.len() == 2 * len && both.slice(len, len).has_bytes_of(target.view()) {
        target.copy_from(both.slice(0, len));
    }
}

#[inline(never)]
fn accumulate_in_pieces(origin: &Buffer, target: &Buffer, reducer: &Reducer) {
    let piece = (16usize << 10).next_multiple_of(reducer.unit());
    let scratch = Region::scratch(2 * piece);
    for offset in (0..origin.len()).step_by(piece) {
        let [ours, theirs] = [0, piece].map(|start| scratch.span().slice(start, piece.min(origin.len() - offset)));
        origin.pack(offset, ours);
        target.pack(offset, theirs);
        reducer.apply(ours.view(), theirs.view(), theirs);
        target.unpack(offset, theirs.view());
    }
}
