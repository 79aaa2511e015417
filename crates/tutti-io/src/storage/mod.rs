//! One rank's access to a file. Nothing here talks to other ranks.
//!
//! A write changes no byte but its own, whoever else is writing. [`FileSystem`] says what that takes.

mod descriptor;
mod error;
mod file_system;
mod lock;
mod noncontiguous;
mod path;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{Advice, FallocateFlags, OFlags};
use rustix::io::{Errno, retry_on_intr};
use tutti_base::{Error, Result};
use tutti_mem::{MappedWriter, Span, View};
use tutti_sys::lustre::{self, Striping};

use self::descriptor::Descriptor;
use self::error::failure;
use self::file_system::{FileSystem, nfs_locks_reach_server};
use self::lock::{RangeGuard, RangeLocks};
use self::noncontiguous::{Batching, read_sieved, span_of, write_each, write_mapped, write_sieved};
pub use self::path::delete;
pub(crate) use self::path::{create_striped, without_driver_prefix};
use crate::mode::Mode;
use crate::run::{Run, total_len};

/// A preallocation that must be written is written in pieces of this size.
const ZEROES_PER_WRITE: u64 = 4 << 20;

pub(crate) struct Storage {
    descriptor: Descriptor,
    is_writable: bool,
    may_map: bool,
    mapped_writer: MappedWriter,
    /// Where they exist, every write takes one, since any other open of the file may be sieving.
    locks: Option<RangeLocks>,
    sieves_writes: AtomicBool,
    /// The system reports a lost write only once, but the data stays lost.
    lost_write: OnceLock<Error>,
    /// The unit of I/O that the file system prefers.
    pub block_size: u64,
    /// On Lustre.
    pub striping: Option<Striping>,
}

impl Storage {
    /// `may_map` allows the system call that mapped writes need.
    pub fn open(path: &Path, mode: Mode, may_map: bool) -> Result<Storage> {
        Storage::try_open(path, mode, may_map).map_err(|cause| failure("open", path, cause))
    }

    fn try_open(path: &Path, mode: Mode, may_map: bool) -> io::Result<Storage> {
        let file = path::open(path, mode)?;
        let metadata = file.metadata()?;
        let magic = if metadata.is_file() { tutti_sys::file_system_type(file.as_fd())? } else { 0 };
        let mut file_system = FileSystem::from_type(magic);
        if file_system.needs_direct_io() && bypass_cache(&file).is_err() {
            file_system = FileSystem::Buffered;
        }
        let mut locks = None;
        if mode.write && file_system == FileSystem::Nfs {
            let mountinfo = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
            if nfs_locks_reach_server(&String::from_utf8_lossy(&mountinfo), metadata.dev()) {
                locks = RangeLocks::probe(&file);
            }
        }
        let striping = if magic == lustre::LL_SUPER_MAGIC { lustre::striping(file.as_fd()).ok() } else { None };
        Ok(Storage {
            // The program may change its working directory before the file is deleted on close.
            descriptor: Descriptor {
                file,
                path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
                file_system,
            },
            is_writable: mode.write,
            may_map: may_map && file_system == FileSystem::Local,
            mapped_writer: MappedWriter::default(),
            locks,
            sieves_writes: false.into(),
            lost_write: OnceLock::new(),
            block_size: metadata.blksize(),
            striping: striping.filter(|striping| striping.size > 0),
        })
    }

    pub fn close(self) -> Result {
        // A server may refuse a write long after the call has returned, and only a sync is sure to tell.
        let synced = if self.is_remote() { self.sync() } else { self.check_no_write_lost() };
        let Descriptor { file, path, .. } = self.descriptor;
        let closed = tutti_sys::close(file.into()).map_err(|cause| failure("close", &path, cause));
        synced.and(closed)
    }

    pub fn path(&self) -> &Path {
        &self.descriptor.path
    }

    pub fn is_remote(&self) -> bool {
        self.descriptor.file_system.is_remote()
    }

    /// Whether this rank locks what it writes, and can read the gaps.
    pub fn can_sieve_writes(&self) -> bool {
        let is_readable = |flags: OFlags| !flags.contains(OFlags::WRONLY);
        self.locks.is_some() && rustix::fs::fcntl_getfl(&self.descriptor.file).is_ok_and(is_readable)
    }

    pub fn sieves_writes(&self) -> bool {
        self.sieves_writes.load(Relaxed)
    }

    /// Sieving is safe only if [`Storage::can_sieve_writes`] holds on all ranks.
    pub fn set_sieves_writes(&self, sieves: bool) {
        self.sieves_writes.store(sieves, Relaxed);
    }

    /// Gives the number of bytes before the end of the file.
    pub fn read(&self, runs: impl Iterator<Item = Run>, into: Span) -> Result<usize> {
        let batching = if self.is_remote() { Batching::REMOTE_SIEVE } else { Batching::LOCAL_SIEVE };
        let mut runs = runs.peekable();
        let mut batch = Vec::new();
        let mut done = 0;
        while batching.next_batch(&mut runs, &mut batch) {
            let part = into.slice(done, total_len(&batch));
            let found = match batch[..] {
                [run] => self.descriptor.read_at(run.offset, part)?,
                _ => read_sieved(&self.descriptor, &batch, part)?,
            };
            done += found;
            if found < part.len() {
                break;
            }
        }
        Ok(done)
    }

    pub fn write(&self, runs: impl Iterator<Item = Run>, data: View) -> Result {
        let sieves = self.sieves_writes();
        let batching = match (sieves, self.may_map) {
            (true, _) => Batching::REMOTE_SIEVE,
            (false, true) => Batching::MAPPING,
            (false, false) => Batching::NONE,
        };
        let mut runs = runs.peekable();
        let mut batch = Vec::new();
        let mut done = 0;
        while batching.next_batch(&mut runs, &mut batch) {
            let part = data.slice(done, total_len(&batch));
            let _guard = self.lock(span_of(&batch))?;
            if batch.len() == 1 {
                write_each(&self.descriptor, &batch, part)?;
            } else if sieves {
                write_sieved(&self.descriptor, &batch, part)?;
            } else {
                write_mapped(&self.descriptor, &self.mapped_writer, &batch, part)?;
            }
            done += part.len();
        }
        Ok(())
    }

    fn lock(&self, span: Run) -> Result<Option<RangeGuard<'_>>> {
        let Some(locks) = self.locks.as_ref().filter(|_| span.len > 0) else { return Ok(None) };
        let guard = locks.lock(&self.descriptor.file, span.offset..span.end());
        guard.map(Some).map_err(|cause| self.descriptor.failure("lock a range of", cause))
    }

    /// Brings this rank's writes to the disk, and lets it see those that others have brought there.
    pub fn sync(&self) -> Result {
        let file = &self.descriptor.file;
        if self.is_writable
            && let Err(cause) = file.sync_data()
            // A device such as /dev/null has nothing to sync.
            && cause.kind() != ErrorKind::InvalidInput
        {
            let _ = self.lost_write.set(self.descriptor.failure("complete the writes to", cause));
        }
        self.check_no_write_lost()?;
        if self.descriptor.file_system == FileSystem::Buffered {
            rustix::fs::fadvise(file, 0, None, Advice::DontNeed)
                .map_err(|cause| self.descriptor.failure("drop the cache of", cause))?;
            self.size()?;
        }
        Ok(())
    }

    /// Syncs, if hosts see each other's writes only then.
    pub fn make_coherent(&self) -> Result {
        if self.descriptor.file_system == FileSystem::Buffered { self.sync() } else { Ok(()) }
    }

    fn check_no_write_lost(&self) -> Result {
        self.lost_write.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    pub fn size(&self) -> Result<u64> {
        self.descriptor.size()
    }

    pub fn set_size(&self, size: u64) -> Result {
        // The NFS client drops a request for the size that it has cached, so that must be the true one.
        self.size()?;
        self.descriptor.file.set_len(size).map_err(|cause| self.descriptor.failure("resize", cause))
    }

    pub fn preallocate(&self, size: u64) -> Result {
        if size == 0 {
            return Ok(());
        }
        match retry_on_intr(|| rustix::fs::fallocate(&self.descriptor.file, FallocateFlags::empty(), 0, size)) {
            Err(Errno::OPNOTSUPP) => self.extend_with_zeroes(size),
            result => result.map_err(|cause| self.descriptor.failure("allocate space for", cause)),
        }
    }

    /// Only setting the size would reserve nothing.
    fn extend_with_zeroes(&self, size: u64) -> Result {
        let zeroes = vec![0; ZEROES_PER_WRITE as usize];
        for offset in (self.size()?..size).step_by(zeroes.len()) {
            let len = ZEROES_PER_WRITE.min(size - offset) as usize;
            self.write([Run { offset, len }].into_iter(), zeroes[..len].into())?;
        }
        self.sync()
    }
}

fn bypass_cache(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fcntl_setfl(file, rustix::fs::fcntl_getfl(file)? | OFlags::DIRECT)?)
}
