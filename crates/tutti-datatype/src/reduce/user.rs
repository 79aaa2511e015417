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
    /// Each pointer must be the origin of `count` aligned items of the datatype that was given to
    /// [`Reducer::user`](crate::Reducer::user), and the two must not overlap. An implementation that relies on a certain
    /// datatype, or on buffers that nothing else touches, must keep itself and its reducer from code that could break that.
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize);
}

pub(super) struct User {
    pub op: Arc<dyn UserOp>,
    pub datatype: Datatype,
}

/// Scratch space for some items, as the datatype lays them out.
struct Stage {
    items: Buffer,
    origin: *mut u8,
}

impl User {
    pub fn apply(&self, left: View, right: View, out: Span) {
        let size = self.datatype.size();
        if size == 0 || out.len() < size {
            return;
        }
        let data_offset = self.datatype.true_bounds().start as usize;
        let input = left.as_ptr().wrapping_sub(data_offset);
        let inout = out.as_ptr().wrapping_sub(data_offset);
        // Users describe a structure as so many bytes, so only the size tells what alignment it may need.
        let alignment = ALIGNMENT.min(1 << size.trailing_zeros());
        let is_aligned = input.addr().is_multiple_of(alignment) && inout.addr().is_multiple_of(alignment);
        if !self.datatype.is_contiguous() || !is_aligned || left.overlaps(out.view()) {
            return self.apply_in_stages(left, right, out);
        }
        if right.as_ptr() != out.as_ptr() {
            out.copy_from(right);
        }
        // SAFETY: packed items of a contiguous type are laid out as the type, and these are aligned and apart.
        unsafe { self.op.apply(input, inout, out.len() / size) }
    }

    fn apply_in_stages(&self, left: View, right: View, out: Span) {
        let size = self.datatype.size();
        let step = self.datatype.extent().unsigned_abs();
        let total = out.len() / size;
        let items_interleave = step < self.datatype.true_bounds().len();
        let batch = if items_interleave { 1 } else { (STAGE_BYTES / step).clamp(1, total) };
        let input = self.stage(batch);
        let inout = self.stage(batch);
        for first in (0..total).step_by(batch) {
            let count = batch.min(total - first);
            let offset = first * size;
            let len = count * size;
            input.items.unpack(0, left.slice(offset, len));
            inout.items.unpack(0, right.slice(offset, len));
            // SAFETY: each stage is an allocation of its own, with an aligned origin and at least `count` items.
            unsafe { self.op.apply(input.origin, inout.origin, count) };
            inout.items.pack(0, out.slice(offset, len));
        }
    }

    /// It includes the items' padding, which C's assignments copy.
    fn stage(&self, count: usize) -> Stage {
        let datatype = &self.datatype;
        let data = datatype.true_bounds();
        let lower_bound = datatype.lower_bound();
        let upper_bound = datatype.upper_bound();
        let last_origin = (count as isize - 1) * datatype.extent();
        let low = data.start.min(lower_bound).min(upper_bound).saturating_add(last_origin.min(0));
        let high = data.end.max(lower_bound).max(upper_bound).saturating_add(last_origin.max(0));
        let aligned_low = low & -(ALIGNMENT as isize);
        let memory = Region::scratch(high.abs_diff(aligned_low));
        let items = Buffer::within(&memory, -aligned_low, count, datatype).expect("the scratch space covers the items");
        Stage { items, origin: memory.span().as_ptr().wrapping_offset(-aligned_low) }
    }
}
