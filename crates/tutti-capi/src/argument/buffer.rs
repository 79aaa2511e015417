//! The program's buffers.

use std::ptr;

use tutti_datatype::Buffer;
use tutti_mem::Region;

use super::caller;
use super::section::Section;
use crate::instrument::{is_instrumented, is_profiling, profile};
use crate::prelude::*;

/// The address of a buffer, or a sentinel. Nothing is read there until a body asks for the memory.
#[derive(Clone, Copy)]
pub struct Buf {
    address: usize,
    name: &'static str,
}

checked! {
    |raw: Pointer, name| -> Buf { Ok(Buf { address: raw.0, name }) }
}

impl Buf {
    pub fn address(self) -> usize {
        self.section().map_or(self.address, Section::base)
    }

    fn section(self) -> Option<Section> {
        if self.address == 0 { caller::section(self.name) } else { None }
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.address == constant::IN_PLACE.unsigned()
    }

    /// Whether both are the same address, other than `MPI_BOTTOM`.
    #[inline(always)]
    pub fn aliases(self, other: Buf) -> bool {
        self.address == other.address && self.address != 0
    }

    /// No object lies at `MPI_BOTTOM`, or at the `MPI_IN_PLACE` of any ABI.
    #[inline(always)]
    fn may_be_sentinel(self) -> bool {
        self.address as isize <= 1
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
        let len = datatype.plain_size_of(count)?;
        if self.may_be_sentinel() || is_instrumented() {
            return None;
        }
        // SAFETY: the promise of `from_c`.
        Some(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) }.into())
    }

    /// `count` items whose origin is `displacement` bytes from its start.
    #[inline(never)]
    pub fn typed_at(self, displacement: isize, Count(count): Count, datatype: &Datatype) -> Result<Buffer> {
        let buffer = if let Some(section) = self.section() {
            section.typed_at(displacement, count, datatype)?
        } else {
            if self.may_be_sentinel() {
                self.check_sentinel(displacement, count, datatype)?;
            }
            let origin = ptr::with_exposed_provenance_mut(self.address.wrapping_add_signed(displacement));
            // SAFETY: the promise of `from_c`.
            unsafe { Buffer::from_raw(origin, count, datatype) }?
        };
        if is_profiling() {
            profile::count_bytes(buffer.len());
        }
        Ok(buffer)
    }

    /// A null pointer is `MPI_BOTTOM`, which is right only where displacements are addresses.
    #[cold]
    fn check_sentinel(self, displacement: isize, count: usize, datatype: &Datatype) -> Result {
        const LOWEST_ADDRESS: isize = 4096;
        let is_absolute = datatype.true_bounds().start.saturating_add(displacement) >= LOWEST_ADDRESS;
        if self.address == 0 && is_absolute {
            return Ok(());
        }
        self.check_address(datatype.size_of(count)?)
    }

    fn check_address(self, len: usize) -> Result {
        ensure!(len == 0 || self.address != 0, Buffer, "{} is a null pointer", self.name);
        ensure!(len == 0 || !self.is_in_place(), Buffer, "{} cannot be MPI_IN_PLACE", self.name);
        Ok(())
    }

    /// The memory of a window, which may start at `MPI_BOTTOM`.
    pub fn exposed(self, len: usize) -> Result<Region> {
        ensure!(self.section().is_none(), Buffer, "{} must be contiguous, and not an array section", self.name);
        // SAFETY: the promise of `from_c`.
        Ok(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) })
    }

    /// Its first `len` bytes.
    pub fn bytes(self, len: usize) -> Result<Region> {
        let region = self.exposed(len)?;
        self.check_address(len)?;
        Ok(region)
    }
}
