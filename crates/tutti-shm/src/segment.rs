//! The shared memory of one job on one host.
//!
//! It is one sparse, nameless file, so that nothing is left however the job ends: a header, a [`ControlBlock`] for each
//! rank, and then [`Block`]s. All zeroes is the valid start state, so the ranks need no handshake.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustix::fs::{FallocateFlags, MemfdFlags, SeekFrom, fallocate, memfd_create, seek};
use rustix::process::{Resource, getrlimit};

use crate::{ControlBlock, FailedProcesses};
use tutti_mem::{Mapping, Region, Shared, Span, overlay};

/// A multiple of the page size on every machine.
const GRAIN: usize = 64 << 10;
const STATION_BYTES: usize = size_of::<ControlBlock>().next_multiple_of(GRAIN);

pub struct Segment {
    file: OwnedFd,
    mapping: Arc<Mapping>,
    stations: u32,
}

impl Segment {
    /// Maps `file`, which every process that shares it opens with the same number of `stations`.
    pub fn open(file: OwnedFd, stations: u32) -> io::Result<Arc<Segment>> {
        let len = GRAIN + stations as usize * STATION_BYTES;
        grow(&file, len as u64)?;
        let mapping = Arc::new(Mapping::new(&file, 0, len)?);
        mapping.keep_out_of_dumps();
        Ok(Arc::new(Segment { mapping, file, stations }))
    }

    /// A segment in a new file.
    pub fn create(stations: u32) -> io::Result<Arc<Segment>> {
        Segment::open(memfd_create("tutti", MemfdFlags::CLOEXEC)?, stations)
    }

    pub fn station(&self, index: u32) -> Shared<ControlBlock> {
        assert!(index < self.stations);
        Shared::at(&self.mapping, GRAIN + index as usize * STATION_BYTES)
    }

    pub fn deaths(&self) -> Shared<FailedProcesses> {
        const { assert!(64 + size_of::<FailedProcesses>() <= GRAIN) };
        Shared::at(&self.mapping, 64)
    }

    pub fn stations(&self) -> u32 {
        self.stations
    }

    /// Makes `len` zeroed bytes, which `users` processes will map, this one included.
    pub fn allocate(self: &Arc<Self>, len: usize, users: u32) -> io::Result<Block> {
        // The kernel would promise any size, and kill the process that fills it.
        let memory = rustix::system::sysinfo();
        match len as u64 / u64::from(memory.mem_unit) > memory.totalram + memory.totalswap {
            true => Err(io::ErrorKind::OutOfMemory.into()),
            false => self.reserve(len, users),
        }
    }

    /// As [`Segment::allocate`], for a block that will stay sparse.
    pub(crate) fn reserve(self: &Arc<Self>, len: usize, users: u32) -> io::Result<Block> {
        let size = block_size(len)? as u64;
        // Offsets are never reused: the file is sparse, and 63 bits do not run out.
        let allocated: &AtomicU64 = overlay(self.mapping.span());
        let first = self.mapping.span().len() as u64;
        check_file_size(first + allocated.load(Relaxed) + size)?;
        let offset = first + allocated.fetch_add(size, Relaxed);
        grow(&self.file, offset + size)?;
        let block = self.block(offset, len)?;
        block.mapping.keep_out_of_dumps();
        block.users().store(users.into(), Relaxed);
        Ok(block)
    }

    /// Maps the block at `offset`, as one of the users that it was allocated for.
    pub fn block(self: &Arc<Self>, offset: u64, len: usize) -> io::Result<Block> {
        let mapping = Mapping::new(&self.file, offset, block_size(len)?)?;
        Ok(Block { mapping, offset, len, segment: self.clone(), is_private: false.into() })
    }

    /// Maps a block without counting as one of its users.
    pub(crate) fn borrow(&self, offset: u64, len: usize) -> io::Result<Region> {
        let mapping = Arc::new(Mapping::new(&self.file, offset, len)?);
        mapping.keep_out_of_dumps();
        let start = mapping.span().as_ptr();
        // SAFETY: the mapping keeps its bytes mapped.
        Ok(unsafe { Region::owned_by(mapping, start, len) })
    }
}

impl AsFd for Segment {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// Leaves room for the count of users at the end.
fn block_size(len: usize) -> io::Result<usize> {
    (len < 1 << 46).then(|| (len + size_of::<u64>()).next_multiple_of(GRAIN)).ok_or(io::ErrorKind::OutOfMemory.into())
}

/// The kernel would answer with a signal.
fn check_file_size(len: u64) -> io::Result<()> {
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < len) {
        return Err(io::Error::other(format!("it needs a sparse file of {len} bytes, past the limit of `ulimit -f`")));
    }
    Ok(())
}

/// Unlike `ftruncate`, this cannot undo another process's growth.
fn grow(file: &OwnedFd, len: u64) -> io::Result<()> {
    check_file_size(len)?;
    Ok(rustix::io::retry_on_intr(|| fallocate(file, FallocateFlags::empty(), len - 1, 1))?)
}

/// Memory that some processes of a host share. The last of them to drop it gives it back to the system.
pub struct Block {
    mapping: Mapping,
    offset: u64,
    len: usize,
    segment: Arc<Segment>,
    /// This process is a forked child, and the pages in the file are not its own.
    is_private: AtomicBool,
}

impl Block {
    /// What the other users pass to [`Segment::block`].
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

    /// A copy of it, up to the last page that has been touched.
    pub(crate) fn private_copy(&self) -> io::Result<Mapping> {
        let end = self.offset + self.len as u64;
        let mut touched = Vec::new();
        let mut position = self.offset;
        while let Ok(start) = seek(&self.segment.file, SeekFrom::Data(position))
            && start < end
        {
            position = seek(&self.segment.file, SeekFrom::Hole(start))?.min(end);
            touched.push(((start - self.offset) as usize, (position - start) as usize));
        }
        let copy = Mapping::private((position - self.offset) as usize)?;
        for (start, len) in touched {
            copy.span().slice(start, len).copy_from(self.span().view().slice(start, len));
        }
        Ok(copy)
    }

    /// In a forked child, puts a [`Block::private_copy`] in its place.
    pub(crate) fn make_private(&self, copy: Option<Mapping>) {
        self.is_private.store(true, Relaxed);
        self.mapping.make_private(&self.segment.file, self.offset, copy);
    }

    pub fn into_region(self) -> Region {
        let (start, len) = (self.span().as_ptr(), self.len);
        // SAFETY: the block keeps its bytes mapped.
        unsafe { Region::owned_by(Arc::new(self), start, len) }
    }

    /// Gives pages back to the system. If that fails, they go with the job.
    pub(crate) fn discard(&self, offset: usize, len: usize) {
        if self.is_private.load(Relaxed) {
            return;
        }
        let release = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let _ = fallocate(&self.segment.file, release, self.offset + offset as u64, len as u64);
    }

    fn users(&self) -> &AtomicU64 {
        let all = self.mapping.span();
        overlay(all.slice(all.len() - size_of::<u64>(), size_of::<u64>()))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.users().fetch_sub(1, AcqRel) == 1 {
            self.discard(0, self.mapping.span().len());
        }
    }
}
