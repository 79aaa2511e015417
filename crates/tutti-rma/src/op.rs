//! One operation on a window, and what it does to the target's data.

use tutti_base::{Result, ensure};
use tutti_datatype::{Buffer, Datatype, Op, Reducer};
use tutti_mem::{Region, Span, View};

/// So many bytes of a scattered accumulate are packed at a time. They stay in the first cache.
const STAGE_BYTES: usize = 16 << 10;
/// The same, if the target is on a device, where each copy is slow to start.
const DEVICE_STAGE_BYTES: usize = 2 << 20;
/// Other operations are cut into pieces on their way, which a compare-and-swap cannot be.
pub(crate) const LONGEST_SWAP: usize = 16 << 20;

static NO_DATA: Buffer = Buffer::EMPTY;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Put,
    Get,
    Accumulate(Op),
    /// The origin's data is the new value and then the one to compare with. It is not used after the call.
    CompareAndSwap,
}

/// The origin's side of an operation.
pub struct Access {
    pub action: Action,
    /// Empty if nothing goes to the target.
    pub origin: Buffer,
    /// Empty if nothing comes back.
    pub result: Buffer,
}

/// The target's side of an operation.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub rank: u32,
    /// In the target's units, or an address in a dynamic window.
    pub displacement: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
}

/// An operation whose two sides fit each other.
pub(crate) struct Operation<'a> {
    pub action: Action,
    pub origin: &'a Buffer,
    pub result: &'a Buffer,
    pub rank: u32,
    /// In bytes from the start of the target's memory, or an address in a dynamic window.
    pub offset: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
    /// How many of the target's packed bytes are changed.
    pub written: usize,
    /// How many are changed or fetched.
    pub len: usize,
    pub reducer: Option<Reducer>,
}

impl Action {
    #[inline]
    pub(crate) fn is_atomic(self) -> bool {
        !matches!(self, Action::Put | Action::Get)
    }

    /// How many bytes the origin gives for each of the target's.
    #[inline]
    pub(crate) fn operands(self) -> usize {
        match self {
            Action::Get | Action::Accumulate(Op::NoOp) => 0,
            Action::Put | Action::Accumulate(_) => 1,
            Action::CompareAndSwap => 2,
        }
    }

    /// `None` if it needs no arithmetic.
    #[inline(always)]
    pub(crate) fn reducer(self, datatype: &Datatype) -> Result<Option<Reducer>> {
        match self {
            Action::Accumulate(Op::Replace | Op::NoOp) => Ok(None),
            Action::Accumulate(op) => Ok(Some(Reducer::new(op, datatype)?)),
            _ => Ok(None),
        }
    }

    /// Changes the target's bytes, as far as the operands go.
    #[inline(always)]
    pub(crate) fn apply(self, operands: View, target: Span, reducer: Option<&Reducer>) {
        if let Some(reducer) = reducer {
            let target = target.slice(0, operands.len());
            reducer.apply(operands, target.view(), target);
        } else if self == Action::CompareAndSwap {
            swap_if_equal(operands, target);
        } else {
            target.copy_from(operands);
        }
    }
}

impl<'a> Operation<'a> {
    /// Its offset is still the target's displacement.
    #[inline(always)]
    pub fn new(access: &'a Access, target: Target<'a>) -> Result<Operation<'a>> {
        let Access { action, origin, result } = access;
        let Target { rank, displacement: offset, count, datatype } = target;
        let origin = if action.operands() == 0 { &NO_DATA } else { origin };
        let target_len = datatype.size_of(count)?;
        let mut written = origin.len();
        if *action == Action::CompareAndSwap {
            written /= 2;
            let is_whole = written == target_len && datatype.is_plain() && written <= LONGEST_SWAP;
            ensure!(is_whole, Type, "a compare-and-swap needs two plain values of up to {LONGEST_SWAP} bytes");
        }
        ensure!(written <= target_len, Type, "the origin has {written} bytes, but the target only {target_len}");
        let room = result.len();
        let has_room = room == 0 || room >= target_len;
        ensure!(has_room, Type, "the target has {target_len} bytes, but there is room for only {room}");
        let len = if room == 0 { written } else { target_len };
        let reducer = action.reducer(datatype)?;
        Ok(Operation { action: *action, origin, result, rank, offset, count, datatype, written, len, reducer })
    }

    /// The offset of the target's data, if that is one run.
    #[inline(always)]
    pub fn contiguous_offset(&self) -> Option<isize> {
        if self.datatype.is_plain() {
            Some(self.offset)
        } else if self.datatype.is_contiguous() {
            Some(self.offset.wrapping_add(self.datatype.true_bounds().start))
        } else {
            None
        }
    }

    /// Performs it on the target's data, which this process can address.
    pub fn apply(&self, target: &Buffer) {
        if !self.result.is_empty() {
            self.result.copy_from(target);
        }
        match &self.reducer {
            Some(reducer) => accumulate_in_stages(self.origin, target, reducer),
            None if self.action == Action::CompareAndSwap => {
                let copy = target.snapshot();
                swap_if_equal(self.origin.packed().view(), copy.span());
                target.unpack(0, copy.view());
            }
            None => target.copy_from(self.origin),
        }
    }

    /// The same, where both sides are contiguous.
    #[inline(always)]
    pub fn apply_to_bytes(&self, operands: View, target: Span) {
        if !self.result.is_empty() {
            self.result.unpack(0, target.view());
        }
        self.action.apply(operands, target, self.reducer.as_ref());
    }
}

#[inline(never)]
fn swap_if_equal(operands: View, target: Span) {
    let len = target.len();
    if operands.slice(len, len).has_bytes_of(target.view()) {
        target.copy_from(operands.slice(0, len));
    }
}

fn accumulate_in_stages(origin: &Buffer, target: &Buffer, reducer: &Reducer) {
    let stage_bytes = if target.is_on_device() { DEVICE_STAGE_BYTES } else { STAGE_BYTES };
    let stage_len = stage_bytes.next_multiple_of(reducer.unit()).min(origin.len()).max(1);
    let stages = Region::scratch(2 * stage_len);
    for offset in (0..origin.len()).step_by(stage_len) {
        let len = stage_len.min(origin.len() - offset);
        let operands = stages.span().slice(0, len);
        let values = stages.span().slice(stage_len, len);
        origin.pack(offset, operands);
        target.pack(offset, values);
        reducer.apply(operands.view(), values.view(), values);
        target.unpack(offset, values.view());
    }
}
