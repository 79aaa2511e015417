//! The program's buffers.

use std::ptr;

use tutti_datatype::Buffer;
use tutti_os::Region;

use crate::fortran::Section;
use crate::instrument::{is_instrumented, is_profiling, profile};
use crate::prelude::*;

/// The address of a buffer, or a sentinel.
#[derive(Clone, Copy)]
pub struct Buf {
    address: usize,
    name: &'static str,
}

checked! {
    |raw: Pointer, name| -> Buf { Ok(Buf { address: raw.0, name }) }
}

impl Buf {
    #[inline(always)]
    pub fn address(self) -> usize {
        self.section().map_or(self.address, |section| section.base)
    }

    #[inline(always)]
    fn section(&self) -> Option<&Section> {
        // SAFETY: no sentinel and no address of the program's is so low, and a Fortran entry keeps the section alive.
        ((self.address as isize) < -2).then(|| unsafe { &*ptr::with_exposed_provenance(!self.address) })
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.address == constant::IN_PLACE.unsigned()
    }

    /// Its first `count` items.
    #[inline(always)]
    pub fn typed(self, count: Count, datatype: &Datatype) -> Result<Buffer> {
        match self.plain(count, datatype) {
            Some(buffer) => Ok(buffer),
            None => self.typed_at(0, count, datatype),
        }
    }

    /// As [`Buf::typed`], but only in the usual case: plain items at a real address, in a run that nobody watches.
    /// A call that branches on this has code for that case in which nothing is counted or dropped.
    #[inline(always)]
    pub fn plain(self, Count(count): Count, datatype: &Datatype) -> Option<Buffer> {
        let len = datatype.plain_size_of(count).filter(|_| self.address as isize > 1 && !is_instrumented())?;
        // SAFETY: the promise of `from_c`.
        Some(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) }.into())
    }

    /// `count` items whose origin is `displacement` bytes from its start.
    #[inline(never)]
    pub fn typed_at(self, displacement: isize, Count(count): Count, datatype: &Datatype) -> Result<Buffer> {
        if self.address as isize <= 1 {
            if let Some(section) = self.section() {
                // SAFETY: the promise of `from_c`.
                return unsafe { section.typed_at(displacement, count, datatype) };
            }
            self.check_sentinel(displacement, count, datatype)?;
        }
        let origin = ptr::with_exposed_provenance_mut(self.address.wrapping_add_signed(displacement));
        // SAFETY: the promise of `from_c`.
        let buffer = unsafe { Buffer::from_raw(origin, count, datatype) }?;
        if is_profiling() {
            profile::count_bytes(buffer.len());
        }
        Ok(buffer)
    }

    /// A null pointer is `MPI_BOTTOM`, which is right only where displacements are addresses.
    #[cold]
    fn check_sentinel(self, displacement: isize, count: usize, datatype: &Datatype) -> Result {
        const LOWEST_ADDRESS: isize = 4096;
        let absolute = datatype.true_bounds().start.saturating_add(displacement) >= LOWEST_ADDRESS;
        if absolute && self.address == 0 { Ok(()) } else { self.bytes(datatype.size_of(count)?).map(drop) }
    }

    /// The memory of a window, which may start at `MPI_BOTTOM`.
    pub fn exposed(self, len: usize) -> Result<Region> {
        ensure!(self.section().is_none(), Buffer, "{} must be contiguous, and not an array section", self.name);
        // SAFETY: the promise of `from_c`.
        Ok(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) })
    }

    /// Its first `len` bytes.
    pub fn bytes(self, len: usize) -> Result<Region> {
        ensure!(len == 0 || self.address != 0, Buffer, "{} is a null pointer", self.name);
        ensure!(len == 0 || !self.is_in_place(), Buffer, "{} cannot be MPI_IN_PLACE", self.name);
        self.exposed(len)
    }
}
