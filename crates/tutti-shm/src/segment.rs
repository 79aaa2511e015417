//! The shared memory of one job on one host.
//!
//! It is one sparse, nameless file, so that nothing is left however the job ends: a header, each rank's locality and
//! [`ControlBlock`], and then rings and blocks as they are needed. A process maps only the ones that it uses. All zeroes
//! is the valid start state, so the ranks need no handshake.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use rustix::fs::{FallocateFlags, MemfdFlags, fallocate, memfd_create};
use rustix::process::{Resource, getrlimit};
use tutti_mem::{Mapping, Shareable, Shared};
use tutti_sys::Padded;

use crate::control_block::ControlBlock;
use crate::failed_processes::FailedProcesses;
use crate::published_word::PublishedWord;
use crate::ring::Ring;

/// A multiple of the page size on every machine.
pub(crate) const GRAIN: usize = 64 << 10;

pub struct Segment {
    file: OwnedFd,
    mapping: Arc<Mapping>,
    header: Shared<Header>,
    local_size: u32,
    /// Where the control blocks start, and how far apart they are.
    first_control_block: usize,
    control_block_stride: usize,
}

#[repr(C)]
struct Header {
    /// The bytes of all rings and blocks. Offsets are never reused: the file is sparse, and 63 bits do not run out.
    allocated: Padded<AtomicU64>,
    failed: FailedProcesses,
}

// SAFETY: all fields, at every depth, are integer atomics.
unsafe impl Shareable for Header {}

/// Where on its host a process runs, as far as that matters and is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Locality {
    /// `None` on a host with only one.
    pub numa_node: Option<u16>,
    /// The first CPU of the last-level cache that the process is bound within.
    pub cache: Option<u16>,
}

impl Segment {
    /// Maps `file`, which every process that shares it opens with the same `local_size`.
    pub fn open(file: OwnedFd, local_size: u32) -> io::Result<Arc<Segment>> {
        let page = rustix::param::page_size();
        let first_control_block = (size_of::<Header>() + local_size as usize * size_of::<u64>()).next_multiple_of(page);
        let control_block_stride = size_of::<ControlBlock>().next_multiple_of(page);
        let len = (first_control_block + local_size as usize * control_block_stride + 1).next_multiple_of(GRAIN);
        grow(&file, len as u64)?;
        let mapping = Arc::new(Mapping::new(&file, 0, len)?);
        mapping.keep_out_of_dumps();
        let header = Shared::at(&mapping, 0);
        Ok(Arc::new(Segment { file, mapping, header, local_size, first_control_block, control_block_stride }))
    }

    /// A segment in a new file.
    pub fn create(local_size: u32) -> io::Result<Arc<Segment>> {
        Segment::open(memfd_create("tutti", MemfdFlags::CLOEXEC)?, local_size)
    }

    /// The number of the job's ranks on this host.
    pub fn local_size(&self) -> u32 {
        self.local_size
    }

    pub fn control_block(&self, index: u32) -> Shared<ControlBlock> {
        Shared::at(&self.mapping, self.control_block_offset(index))
    }

    pub fn deaths(&self) -> Shared<FailedProcesses> {
        self.header.part(|header| &header.failed)
    }

    /// Says where the process with this index runs, and has its control block lie there. Only the first call counts, so
    /// that all ranks agree on it.
    pub fn publish_locality(&self, index: u32, locality: Locality) {
        if self.locality(index).is_some() {
            return;
        }
        if let Some(node) = locality.numa_node {
            self.mapping.prefer_node(self.control_block_offset(index), self.control_block_stride, node);
        }
        let field = |value: Option<u16>| value.map_or(0, |value| u64::from(value) + 1);
        let word = 1 << 63 | field(locality.cache) << 20 | field(locality.numa_node);
        self.locality_word(index).publish(word);
    }

    /// `None` until that process has started MPI.
    pub fn locality(&self, index: u32) -> Option<Locality> {
        let word = self.locality_word(index).read();
        let field = |shift: u32| (word >> shift & 0xf_ffff).checked_sub(1).map(|value| value as u16);
        (word != 0).then(|| Locality { numa_node: field(0), cache: field(20) })
    }

    /// Maps a ring of the process with index `reader`. If the ring is new, it is put in the reader's NUMA domain.
    pub fn ring(&self, reader: u32, lane: usize, ring: usize) -> io::Result<Shared<Ring>> {
        let control = self.control_block(reader);
        let place = &control.queues(lane).offsets[ring];
        let len = size_of::<Ring>().next_multiple_of(rustix::param::page_size());
        if place.load(Acquire) == 0 {
            let offset = self.reserve(len)?;
            if let Some(node) = self.locality(reader).and_then(|locality| locality.numa_node) {
                // The wish stays with the range of the file, and must precede its first page.
                self.map(offset, len)?.prefer_node(0, len, node);
            }
            grow(&self.file, offset + len as u64)?;
            // Of two writers that make the same shared ring, one wastes a range of the file.
            let _ = place.compare_exchange(0, offset, AcqRel, Acquire);
        }
        Ok(Shared::at(&Arc::new(self.map(place.load(Acquire), len)?), 0))
    }

    /// Gives the offset of a new range of the file, which the file may not reach yet.
    pub(crate) fn reserve(&self, len: usize) -> io::Result<u64> {
        let size = len.next_multiple_of(GRAIN) as u64;
        check_file_size(self.end() + size)?;
        Ok(self.mapping.span().len() as u64 + self.header.allocated.fetch_add(size, Relaxed))
    }

    /// The end of all that has been reserved.
    pub(crate) fn end(&self) -> u64 {
        self.mapping.span().len() as u64 + self.header.allocated.load(Relaxed)
    }

    pub(crate) fn extend_to(&self, end: u64) -> io::Result<()> {
        grow(&self.file, end)
    }

    pub(crate) fn map(&self, offset: u64, len: usize) -> io::Result<Mapping> {
        let mapping = Mapping::new(&self.file, offset, len)?;
        mapping.keep_out_of_dumps();
        Ok(mapping)
    }

    fn control_block_offset(&self, index: u32) -> usize {
        assert!(index < self.local_size);
        self.first_control_block + index as usize * self.control_block_stride
    }

    fn locality_word(&self, index: u32) -> &PublishedWord {
        assert!(index < self.local_size);
        let offset = size_of::<Header>() + index as usize * size_of::<u64>();
        tutti_mem::overlay(self.mapping.span().slice(offset, size_of::<u64>()))
    }
}

impl AsFd for Segment {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// The limit of `ulimit -f`, past which the kernel would answer with a signal.
pub(crate) fn file_size_limit() -> u64 {
    getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
}

fn check_file_size(len: u64) -> io::Result<()> {
    if len > file_size_limit() {
        return Err(io::Error::other(format!("it needs a sparse file of {len} bytes, past the limit of `ulimit -f`")));
    }
    Ok(())
}

/// Unlike `ftruncate`, this cannot undo another process's growth.
fn grow(file: &OwnedFd, len: u64) -> io::Result<()> {
    check_file_size(len)?;
    Ok(rustix::io::retry_on_intr(|| fallocate(file, FallocateFlags::empty(), len - 1, 1))?)
}
