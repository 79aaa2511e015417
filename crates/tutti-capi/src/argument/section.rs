//! Array sections of `mpi_f08`, whose elements do not lie side by side.

use std::ptr;

use tutti_base::{Result, error};
use tutti_datatype::{Basic, Buffer, Datatype};

use super::memory_kind::buffer_at;

/// The start of gfortran's array descriptor. A [`Dimension`] for each rank follows.
#[repr(C)]
struct Descriptor {
    base: usize,
    offset: isize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    /// The bytes that a stride of 1 advances by.
    span: isize,
}

#[repr(C)]
struct Dimension {
    stride: isize,
    lower: isize,
    upper: isize,
}

/// A Fortran array of any type and rank, as an assumed-rank argument describes it.
#[derive(Clone, Copy)]
pub struct Section(*const Descriptor);

/// One dimension, in elements and bytes.
#[derive(Clone, Copy)]
struct Axis {
    extent: isize,
    stride_bytes: isize,
}

impl Section {
    /// # Safety
    /// `descriptor` is the address of a descriptor that outlives every copy of the result. The array is lent to the
    /// call, as a buffer is.
    pub unsafe fn new(descriptor: usize) -> Section {
        Section(ptr::with_exposed_provenance(descriptor))
    }

    fn descriptor(&self) -> &Descriptor {
        // SAFETY: the promise of `new`.
        unsafe { &*self.0 }
    }

    /// The address of the first element.
    pub fn base(self) -> usize {
        self.descriptor().base
    }

    /// The arithmetic wraps, because the bounds of an ignored argument may be undefined.
    fn axes(self) -> impl Iterator<Item = Axis> {
        let &Descriptor { element_bytes, rank, span, .. } = self.descriptor();
        let unit = if span > 0 { span } else { element_bytes as isize };
        (0..usize::from(rank)).map(move |index| {
            // SAFETY: a descriptor has as many dimensions as its rank says.
            let dimension = unsafe { &*self.0.add(1).cast::<Dimension>().add(index) };
            let extent = dimension.upper.wrapping_sub(dimension.lower).wrapping_add(1);
            Axis { extent, stride_bytes: dimension.stride.wrapping_mul(unit) }
        })
    }

    /// Whether the base address says all there is to know.
    pub fn is_contiguous(self) -> bool {
        // An array that is not allocated has no base. One of assumed size has an extent of -1, and is contiguous.
        if self.base() == 0 || self.axes().any(|axis| axis.extent <= 0) {
            return true;
        }
        let mut dense_bytes = self.descriptor().element_bytes as isize;
        for axis in self.axes() {
            if axis.extent > 1 && axis.stride_bytes != dense_bytes {
                return false;
            }
            dense_bytes = dense_bytes.wrapping_mul(axis.extent);
        }
        true
    }

    /// The bytes of all elements, in Fortran's order.
    fn layout(self) -> Result<Datatype> {
        let mut layout = Datatype::from(Basic::Byte).contiguous(self.descriptor().element_bytes)?;
        for axis in self.axes() {
            layout = layout.hvector(axis.extent as usize, 1, axis.stride_bytes)?;
        }
        Ok(layout)
    }

    /// The items that would lie `displacement` bytes in, if the elements were side by side.
    pub fn typed_at(self, displacement: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let layout = self.layout()?;
        let size = layout.size();
        let mut blocks = Vec::new();
        for (offset, len) in datatype.cursor(0, datatype.size_of(count)?)? {
            let start = match usize::try_from(displacement.saturating_add(offset)) {
                Ok(start) if start + len <= size => start,
                _ => return Err(error!(Buffer, "the data reaches past the array section, which has {size} bytes")),
            };
            if len == size && count * datatype.size() == size {
                return self.buffer(&layout);
            }
            for (place, len) in layout.cursor(start, len)? {
                blocks.push((len, place));
            }
        }
        self.buffer(&Datatype::from(Basic::Byte).hindexed(&blocks)?)
    }

    /// `part` names only bytes of the section's own layout.
    fn buffer(self, part: &Datatype) -> Result<Buffer> {
        // SAFETY: those bytes are the array's, which is lent by the promise of `new`.
        unsafe { buffer_at(self.base(), 0, 1, part) }
    }
}
