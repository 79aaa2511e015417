//! Mappings of files and of private pages.
//!
//! Pages are given up only through the C library. RDMA libraries hook into it to keep their registrations fresh, and
//! would miss the system calls of `rustix`.

use std::io;
use std::os::fd::AsFd;
use std::ptr::{self, NonNull};

use rustix::mm::{MapFlags, MremapFlags, ProtFlags, mmap, mmap_anonymous, mremap_fixed};

use crate::Span;

/// Part of a file, mapped so that other processes see every change.
pub struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: the memory is reached only through `Shareable` types and spans.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(file: impl AsFd, offset: u64, len: usize) -> io::Result<Mapping> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mmap(ptr::null_mut(), len, access, MapFlags::SHARED, file, offset)? };
        Ok(Mapping { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable)?, len })
    }

    /// Zeroed memory of this process alone, which takes pages only as they are written.
    pub fn private(len: usize) -> io::Result<Mapping> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses an unused address.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), len, access, MapFlags::PRIVATE | MapFlags::NORESERVE)? };
        Ok(Mapping { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable)?, len })
    }

    /// Moves it to an address that is a multiple of `alignment`. Its length must be whole pages.
    pub fn align(&mut self, alignment: usize) -> io::Result<()> {
        if self.start.addr().get().is_multiple_of(alignment) {
            return Ok(());
        }
        let room = Mapping::private(self.len.checked_add(alignment).ok_or(io::ErrorKind::OutOfMemory)?)?;
        let head = room.start.align_offset(alignment);
        // SAFETY: nothing points into either mapping, and the target lies inside `room`. What is left of that on either
        // side gets one owner each.
        unsafe {
            let target = room.start.add(head);
            mremap_fixed(self.start.as_ptr().cast(), self.len, self.len, MremapFlags::MAYMOVE, target.as_ptr().cast())?;
            self.start = target;
            drop(Mapping { start: room.start, len: head });
            drop(Mapping { start: target.add(self.len), len: alignment - head });
        }
        std::mem::forget(room);
        Ok(())
    }

    /// Cuts its ties to other processes. `copy` then provides its start, and the rest is the file as it is when read.
    pub fn make_private(&self, file: impl AsFd, offset: u64, copy: Option<Mapping>) {
        let start = self.start.as_ptr().cast();
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: the same addresses stay readable and writable, and any content is valid there.
        unsafe {
            let _ = mmap(start, self.len, ProtFlags::READ | ProtFlags::WRITE, flags, file, offset);
            if let Some(copy) = copy.filter(|copy| copy.len <= self.len)
                && mremap_fixed(copy.start.as_ptr().cast(), copy.len, copy.len, MremapFlags::MAYMOVE, start).is_ok()
            {
                std::mem::forget(copy);
            }
        }
    }

    /// Asks that the new pages of a range lie in a NUMA node, whichever process touches them first. It is only a wish.
    pub fn prefer_node(&self, offset: usize, len: usize, node: u16) {
        const MPOL_PREFERRED: usize = 1;
        let mut mask = vec![0u64; usize::from(node) / 64 + 1];
        mask[usize::from(node) / 64] = 1 << (node % 64);
        let start = self.span().slice(offset, len).as_ptr();
        // SAFETY: the call changes no byte, and reads one bit less of the mask than it is told.
        unsafe {
            libc::syscall(libc::SYS_mbind, start, len, MPOL_PREFERRED, mask.as_ptr(), 64 * mask.len() + 1, 0usize)
        };
    }

    /// Gives whole pages of a shared mapping back to the system, and says whether they now read as zeroes.
    pub fn discard(&self, offset: usize, len: usize) -> bool {
        // SAFETY: the range is inside the mapping, and any content is valid there.
        unsafe { libc::madvise(self.span().slice(offset, len).as_ptr().cast(), len, libc::MADV_REMOVE) == 0 }
    }

    /// A core dump would fill all of a sparse mapping.
    pub fn keep_out_of_dumps(&self) {
        // SAFETY: this advice changes no byte.
        let _ = unsafe { rustix::mm::madvise(self.start.as_ptr().cast(), self.len, rustix::mm::Advice::LinuxDontDump) };
    }

    #[inline]
    pub fn span(&self) -> Span<'_> {
        // SAFETY: the bytes stay mapped until `self` is dropped.
        unsafe { Span::from_raw(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: everything that points into the mapping borrows or owns it.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
    }
}
