//! Memory that some processes of a host share. The last of them to drop it gives it back to the system.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{FallocateFlags, SeekFrom, fallocate, seek};
use tutti_mem::{Mapping, Region, Span, overlay};

use crate::reference_count::ReferenceCount;
use crate::segment::{GRAIN, Segment};

pub struct Block {
    mapping: Mapping,
    offset: u64,
    len: usize,
    segment: Arc<Segment>,
    /// This process is a forked child, and the pages in the file are not its own.
    is_private: AtomicBool,
}

impl Block {
    /// Makes `len` zeroed bytes, which `users` processes will map, this one included.
    pub fn allocate(segment: &Arc<Segment>, len: usize, users: u32) -> io::Result<Block> {
        check_memory(len)?;
        Block::reserve(segment, len, users)
    }

    /// As [`Block::allocate`], for a block that may stay sparse.
    pub(crate) fn reserve(segment: &Arc<Segment>, len: usize, users: u32) -> io::Result<Block> {
        let size = mapped_size(len)?;
        let offset = segment.reserve(size)?;
        segment.extend_to(offset + size as u64)?;
        let block = Block::attach(segment, offset, len)?;
        block.users().add(users.into());
        Ok(block)
    }

    /// Maps the block at `offset`, as one of the users that it was allocated for.
    pub fn attach(segment: &Arc<Segment>, offset: u64, len: usize) -> io::Result<Block> {
        let mapping = segment.map(offset, mapped_size(len)?)?;
        Ok(Block { mapping, offset, len, segment: segment.clone(), is_private: false.into() })
    }

    /// What the other users pass to [`Block::attach`].
    pub fn offset(&self) -> u64 {
        self.offset
    }

    #[inline]
    pub fn span(&self) -> Span<'_> {
        self.mapping.span().slice(0, self.len)
    }

    /// Moves it to an address that is a multiple of `alignment`, a power of two.
    pub fn aligned(mut self, alignment: usize) -> io::Result<Block> {
        self.mapping.align(alignment)?;
        Ok(self)
    }

    pub fn into_region(self) -> Region {
        let start = self.span().as_ptr();
        let len = self.len;
        // SAFETY: the block keeps its bytes mapped.
        unsafe { Region::owned_by(Arc::new(self), start, len) }
    }

    /// Gives pages back to the system, and says whether they now read as zeroes.
    pub(crate) fn discard(&self, offset: usize, len: usize) -> bool {
        let release = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // Only the first tells RDMA libraries, and only the second works on pages that `mlockall` has locked.
        !self.is_private.load(Relaxed)
            && (self.mapping.discard(offset, len)
                || fallocate(&*self.segment, release, self.offset + offset as u64, len as u64).is_ok())
    }

    /// A copy of it, up to the last page that has been touched.
    pub(crate) fn private_copy(&self) -> io::Result<Mapping> {
        let end = self.offset + self.len as u64;
        let mut touched = Vec::new();
        let mut position = self.offset;
        while let Ok(start) = seek(&*self.segment, SeekFrom::Data(position))
            && start < end
        {
            position = seek(&*self.segment, SeekFrom::Hole(start))?.min(end);
            touched.push((start - self.offset) as usize..(position - self.offset) as usize);
        }
        let copy = Mapping::private((position - self.offset) as usize)?;
        for range in touched {
            copy.span().slice(range.start, range.len()).copy_from(self.span().view().slice(range.start, range.len()));
        }
        Ok(copy)
    }

    /// In a forked child, puts a [`Block::private_copy`] in its place.
    pub(crate) fn make_private(&self, copy: Option<Mapping>) {
        self.is_private.store(true, Relaxed);
        self.mapping.make_private(&*self.segment, self.offset, copy);
    }

    fn users(&self) -> &ReferenceCount {
        let all = self.mapping.span();
        overlay(all.slice(all.len() - size_of::<u64>(), size_of::<u64>()))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.users().release() {
            self.discard(0, self.mapping.span().len()); // if that fails, the pages go with the job
        }
    }
}

/// The kernel would promise any size, and kill the process that fills it.
pub(crate) fn check_memory(len: usize) -> io::Result<()> {
    let memory = rustix::system::sysinfo();
    if len as u64 / u64::from(memory.mem_unit) > memory.totalram + memory.totalswap {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    Ok(())
}

/// Leaves room for the count of users at the end.
fn mapped_size(len: usize) -> io::Result<usize> {
    if len >= 1 << 46 {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    Ok((len + size_of::<u64>()).next_multiple_of(GRAIN))
}
