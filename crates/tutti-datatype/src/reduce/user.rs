//! Operations of the user's, which expect memory that is laid out and aligned as their datatype.

use std::sync::Arc;

use tutti_mem::{Region, Span, View};

use crate::buffer::Buffer;
use crate::datatype::Datatype;

/// Memory that is laid out at a time for each operand, unless one item needs more.
const STAGE_BYTES: usize = 64 << 10;

/// The strictest alignment of a C type.
const ALIGNMENT: usize = 16;

/// A reduction written by the user, for items of one datatype.
pub trait UserOp: Send + Sync {
    /// Sets each of the `count` items of `inout` to the matching item of `input`, combined with itself.
    ///
    /// # Safety
    /// Each pointer must be the origin of `count` aligned items of that datatype, and the two must not overlap.
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize);
}

pub(super) struct User {
    pub op: Arc<dyn UserOp>,
    pub datatype: Datatype,
}

impl User {
    pub fn apply(&self, left: View, right: View, out: Span) {
        let size = self.datatype.size();
        if size == 0 || out.len() < size {
            return;
        }
        // Users describe a structure as so many bytes, so only the size tells what alignment it may need.
        let (start, alignment) = (self.datatype.true_bounds().start, ALIGNMENT.min(1 << size.trailing_zeros()));
        let (input, inout) = (left.as_ptr().wrapping_sub(start as usize), out.as_ptr().wrapping_sub(start as usize));
        let aligned = (input.addr() | inout.addr()).is_multiple_of(alignment);
        if !self.datatype.is_contiguous() || !aligned || input == inout {
            return self.apply_in_stages(left, right, out);
        }
        if right.as_ptr() != out.as_ptr() {
            out.copy_from(right);
        }
        // SAFETY: packed items of a contiguous type are laid out as the type, and these are aligned and distinct.
        unsafe { self.op.apply(input, inout, out.len() / size) }
    }

    fn apply_in_stages(&self, left: View, right: View, out: Span) {
        let (size, step) = (self.datatype.size(), self.datatype.extent().unsigned_abs());
        let (total, overlap) = (out.len() / size, step < self.datatype.true_bounds().len());
        let batch = if overlap { 1 } else { (STAGE_BYTES / step).clamp(1, total) };
        let ((input, input_origin), (inout, inout_origin)) = (self.stage(batch), self.stage(batch));
        for first in (0..total).step_by(batch) {
            let count = batch.min(total - first);
            let (offset, len) = (first * size, count * size);
            input.unpack(0, left.slice(offset, len));
            inout.unpack(0, right.slice(offset, len));
            // SAFETY: each stage is an allocation of its own, with an aligned origin and at least `count` items.
            unsafe { self.op.apply(input_origin, inout_origin, count) };
            inout.pack(0, out.slice(offset, len));
        }
    }

    /// Scratch space for `count` items, and their origin. It includes their padding, which C's assignments copy.
    fn stage(&self, count: usize) -> (Buffer, *mut u8) {
        let datatype = &self.datatype;
        let (data, last) = (datatype.true_bounds(), (count as isize - 1) * datatype.extent());
        let (lower, upper) = (datatype.lower_bound(), datatype.upper_bound());
        let low = data.start.min(lower).min(upper).saturating_add(last.min(0)) & -(ALIGNMENT as isize);
        let high = data.end.max(lower).max(upper).saturating_add(last.max(0));
        let memory = Region::scratch(high.abs_diff(low));
        let items = Buffer::within(&memory, -low, count, datatype).expect("the scratch space covers the items");
        (items, memory.span().as_ptr().wrapping_offset(-low))
    }
}
