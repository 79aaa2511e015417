//! The program's buffers.

use std::ptr;

use tutti_os::Region;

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
        self.address
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.address == constant::IN_PLACE.unsigned()
    }

    /// Its first `len` bytes.
    pub fn bytes(self, len: usize) -> Result<Region> {
        ensure!(len == 0 || self.address != 0, Buffer, "{} is a null pointer", self.name);
        ensure!(len == 0 || !self.is_in_place(), Buffer, "{} cannot be MPI_IN_PLACE", self.name);
        // SAFETY: the promise of `from_c`.
        Ok(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) })
    }
}
