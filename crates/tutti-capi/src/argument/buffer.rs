//! The program's buffers.

use std::ptr;

use tutti_base::{Instrument, Result, ensure};
use tutti_check::Elements;
use tutti_core::profile;
use tutti_datatype::{Buffer, Datatype};
use tutti_mem::Region;
use tutti_vendor::gpu;

use super::caller;
use super::convert::FromC;
use super::element::Pointer;
use super::memory_kind::buffer_at;
use super::numbers::Count;
use super::section::Section;
use crate::abi::Abi;
use crate::constant;

/// The address of a buffer, or a sentinel. Nothing is read there until a body asks for the memory.
///
/// # Safety
/// The methods that give memory share one contract. By the standard, the buffer is significant in the present call and
/// holds that data. The result is used only in the buffer's direction, and only until the operation is complete.
#[derive(Clone, Copy)]
pub struct UntypedBuffer {
    address: usize,
    name: &'static str,
    abi: Abi,
}

impl FromC<Pointer> for UntypedBuffer {
    #[inline(always)]
    unsafe fn from_c(raw: Pointer, name: &'static str, abi: Abi) -> Result<Self> {
        Ok(UntypedBuffer { address: raw.0, name, abi })
    }
}

impl UntypedBuffer {
    pub fn address(self) -> usize {
        self.section().map_or(self.address, Section::base)
    }

    pub fn abi(self) -> Abi {
        self.abi
    }

    fn section(self) -> Option<Section> {
        if self.address == 0 { caller::section(self.name) } else { None }
    }

    #[inline]
    pub fn is_in_place(self) -> bool {
        self.address == constant::IN_PLACE.unsigned(self.abi)
    }

    /// False for `MPI_BOTTOM` and for an array section.
    pub fn is_address(self) -> bool {
        self.address != 0
    }

    pub fn aliases(self, other: UntypedBuffer) -> bool {
        self.address == other.address && self.is_address()
    }

    /// No object lies at `MPI_BOTTOM`, or at the `MPI_IN_PLACE` of any ABI.
    fn may_be_sentinel(self) -> bool {
        self.address as isize <= 1
    }

    /// Its first `count` items.
    #[inline(always)]
    pub unsafe fn typed(self, count: Count, datatype: &Datatype) -> Result<Buffer> {
        // SAFETY: the same contract.
        unsafe {
            match self.plain(count, datatype) {
                Some(buffer) => Ok(buffer),
                None => UntypedBuffer::typed_slowly(self.address, self.name, self.abi, count, datatype),
            }
        }
    }

    /// It takes the fields one by one, because a whole `self` would be stored on the fast path too.
    #[inline(never)]
    unsafe fn typed_slowly(
        address: usize,
        name: &'static str,
        abi: Abi,
        count: Count,
        datatype: &Datatype,
    ) -> Result<Buffer> {
        // SAFETY: the same contract.
        unsafe { UntypedBuffer { address, name, abi }.any_typed_at(0, count, datatype) }
    }

    /// As [`UntypedBuffer::typed`], but only in the usual case: plain items at a real address, unwatched and on no GPU.
    /// A call that branches on this has code for that case in which nothing is counted or dropped.
    #[inline(always)]
    pub unsafe fn plain(self, Count(count): Count, datatype: &Datatype) -> Option<Buffer> {
        let len = datatype.plain_size_of(count)?;
        if self.may_be_sentinel() || Instrument::any_watches_buffers() || gpu::may_be_in_use() {
            return None;
        }
        // SAFETY: the contract of this type.
        Some(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) }.into())
    }

    /// `count` items whose origin is `displacement` bytes from its start.
    #[inline(always)]
    pub unsafe fn typed_at(self, displacement: isize, count: Count, datatype: &Datatype) -> Result<Buffer> {
        let block = UntypedBuffer { address: self.address.wrapping_add_signed(displacement), ..self };
        // SAFETY: the same contract.
        unsafe {
            match block.plain(count, datatype).filter(|_| !self.may_be_sentinel()) {
                Some(buffer) => Ok(buffer),
                None => self.any_typed_at(displacement, count, datatype),
            }
        }
    }

    #[inline(never)]
    unsafe fn any_typed_at(self, displacement: isize, Count(count): Count, datatype: &Datatype) -> Result<Buffer> {
        let buffer = if let Some(section) = self.section() {
            section.typed_at(displacement, count, datatype)?
        } else {
            if self.may_be_sentinel() {
                self.check_sentinel(displacement, count, datatype)?;
            }
            // SAFETY: the contract of this type.
            unsafe { buffer_at(self.address, displacement, count, datatype) }?
        };
        profile::count_bytes(buffer.len());
        Ok(if Instrument::Check.is_on() { buffer.labelled(Elements::Mpi(datatype.clone())) } else { buffer })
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
    pub unsafe fn exposed(self, len: usize) -> Result<Buffer> {
        // SAFETY: the contract of this type.
        unsafe {
            let on_host = self.host_bytes(len)?;
            if len == 0 || !self.is_address() {
                Ok(on_host.into())
            } else {
                buffer_at(self.address, 0, len, &Datatype::BYTE)
            }
        }
    }

    /// Memory for a dynamic window.
    pub unsafe fn attached(self, len: usize) -> Result<Buffer> {
        // SAFETY: the same contract.
        let memory = unsafe { self.exposed(len) }?;
        self.check_address(len)?;
        Ok(memory)
    }

    unsafe fn host_bytes(self, len: usize) -> Result<Region> {
        ensure!(self.section().is_none(), Buffer, "{} must be contiguous, and not an array section", self.name);
        // SAFETY: the contract of this type.
        Ok(unsafe { Region::from_raw(ptr::with_exposed_provenance_mut(self.address), len) })
    }

    /// Its first `len` bytes.
    pub unsafe fn bytes(self, len: usize) -> Result<Region> {
        // SAFETY: the same contract.
        let region = unsafe { self.host_bytes(len) }?;
        self.check_address(len)?;
        Ok(region)
    }

    pub unsafe fn read_at<const LEN: usize>(self, offset: usize) -> Result<[u8; LEN]> {
        let mut bytes = [0; LEN];
        // SAFETY: the same contract.
        unsafe { self.bytes(offset + LEN) }?.view().read(offset, &mut bytes);
        Ok(bytes)
    }

    pub unsafe fn write(self, bytes: &[u8]) -> Result {
        // SAFETY: the same contract.
        unsafe { self.bytes(bytes.len()) }?.span().write(0, bytes);
        Ok(())
    }
}
