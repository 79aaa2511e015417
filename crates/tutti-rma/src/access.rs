//! One operation on a window, and what it does to the target's data.

use tutti_datatype::{Buffer, Datatype, Op, Reducer};
use tutti_error::{Result, ensure};
use tutti_os::Region;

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

    #[inline(always)]
    pub(crate) fn is_atomic(&self) -> bool {
        !matches!(self.action, Action::Put | Action::Get)
    }

    #[inline(always)]
    pub(crate) fn apply(&self, target: &Buffer, reducer: Option<&Reducer>) {
        if !self.result.is_empty() {
            self.result.copy_from(target);
        }
        match (self.action, reducer) {
            _ if self.origin.is_empty() => {}
            (Action::CompareAndSwap, _) => {
                let (both, len) = (self.origin.packed(), target.len());
                if both.len() == 2 * len && both.view().slice(len, len).to_vec() == target.packed().view().to_vec() {
                    target.unpack(0, both.view().slice(0, len));
                }
            }
            (Action::Accumulate(Op::Replace), _) | (_, None) => target.copy_from(&self.origin),
            (_, Some(reducer)) => match (self.origin.contiguous(), target.contiguous()) {
                (Some(ours), Some(theirs)) => {
                    let theirs = theirs.span().slice(0, ours.len());
                    reducer.apply(ours.view(), theirs.view(), theirs);
                }
                _ => accumulate_in_pieces(&self.origin, target, reducer),
            },
        }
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
