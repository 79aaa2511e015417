//! Open files, and all that is done with them besides moving data.

use std::fs::{self, OpenOptions};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

use tutti_core::{Comm, post};
use tutti_datatype::{Basic, Buffer, Datatype, Op};
use tutti_error::{Result, ensure, error};
use tutti_os::{Lock, Region};
use tutti_rma::{Access, Action, LockKind, Memory, Target, Window};

use crate::disk::{Disk, failure};
use crate::{Representation, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub delete_on_close: bool,
    pub append: bool,
    pub sequential: bool,
}

#[derive(Clone, Copy)]
pub enum Whence {
    Start,
    Current,
    End,
}

pub struct File {
    pub(crate) disk: Arc<Disk>,
    pub(crate) mode: Mode,
    view: Lock<Arc<View>>,
    pub(crate) pointer: AtomicU64,
    pub(crate) atomic: AtomicBool,
    /// Rank 0 holds the shared pointer. Its lock also makes accesses atomic.
    shared: Mutex<Window>,
    pub(crate) comm: Arc<Comm>,
}

/// The name without a prefix such as `ufs:`, by which other libraries choose a driver.
fn path_of(name: &Path) -> &Path {
    let parts = name.to_str().and_then(|name| name.split_once(':'));
    parts
        .filter(|(prefix, _)| ["ufs", "nfs", "lustre", "gpfs", "xfs", "panfs"].contains(prefix))
        .map_or(name, |(_, rest)| rest.as_ref())
}

pub fn delete(name: &Path) -> Result {
    fs::remove_file(path_of(name)).map_err(|cause| failure("delete", path_of(name), cause))
}

impl File {
    pub fn open(comm: &Comm, name: &Path, mode: Mode) -> Result<File> {
        ensure!(!comm.team().is_inter(), Comm, "a file needs an intracommunicator");
        ensure!(mode.write || !mode.create && !mode.exclusive, Amode, "a file cannot be created to be only read");
        ensure!(
            !(mode.read && mode.write && mode.sequential),
            Amode,
            "a sequential file cannot be both read and written"
        );
        let (comm, path) = (comm.duplicate_locally()?, path_of(name));
        comm.set_name(&format!("the file {}", path.display()));
        let flags =
            [mode.read, mode.write, mode.create, mode.exclusive, mode.delete_on_close, mode.append, mode.sequential];
        check_same(&comm, flags.iter().fold(0, |bits, flag| bits << 1 | u64::from(*flag)), "access mode")?;
        let open = |first: bool| {
            let mut options = OpenOptions::new();
            options.write(mode.write).create(mode.create).create_new(first && mode.create && mode.exclusive);
            // Even a mapping that is only written needs a descriptor that can be read.
            let file = options.read(true).open(path).or_else(|_| options.read(mode.read).open(path));
            let file = file.and_then(|file| match file.metadata()?.is_dir() {
                true => Err(std::io::ErrorKind::IsADirectory.into()),
                false => Ok(file),
            });
            file.map_err(|cause| failure("open", path, cause))
        };
        let first =
            comm.block_on(post::all_succeed(comm.team(), (comm.rank() == 0).then(|| open(true)).transpose()))?;
        let file = comm.block_on(post::all_succeed(comm.team(), first.map_or_else(|| open(false), Ok)))?;
        let may_map = comm.team().site().settings().btl_sm_single_copy && tutti_os::is_on_local_disk(file.as_fd());
        let disk = Arc::new(Disk { file, may_map, path: std::path::absolute(path).unwrap_or_else(|_| path.into()) });
        let view = Lock::new(Arc::new(View::new(0, Basic::Byte.into(), Basic::Byte.into(), Representation::Native)?));
        let shared =
            Mutex::new(Window::new(&comm, Memory::Allocated { len: if comm.rank() == 0 { 8 } else { 0 } }, 8)?);
        let file = File { disk, mode, view, pointer: 0.into(), atomic: false.into(), shared, comm };
        file.reset_pointers(if mode.append { file.size()? } else { 0 })?;
        Ok(file)
    }

    /// The file may be dropped after this.
    pub fn close(&self) -> Result {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner).close()?;
        // Some file systems report a failed write only when a descriptor is closed.
        let closed = self.disk.attempt("close", |file| tutti_os::close(file.try_clone()?.into()));
        let remove = || fs::remove_file(&self.disk.path).map_err(|cause| failure("delete", &self.disk.path, cause));
        if self.mode.delete_on_close { self.on_first_rank(remove).and(closed) } else { closed }
    }

    pub fn comm(&self) -> &Arc<Comm> {
        &self.comm
    }

    /// Runs `work` once all ranks have come, and tells them all how it went.
    fn on_first_rank(&self, work: impl FnOnce() -> Result) -> Result {
        self.comm.barrier()?;
        let result = if self.comm.rank() == 0 { work() } else { Ok(()) };
        self.comm.block_on(post::share(self.comm.team(), 0, result.map(|()| Vec::new()))).map(drop)
    }

    pub fn size(&self) -> Result<u64> {
        self.disk.attempt("measure", |file| Ok(file.metadata()?.len()))
    }

    fn check_resize(&self, size: u64) -> Result {
        self.check_direction(true)?;
        self.check_random_access()?;
        check_same(&self.comm, size, "size")
    }

    pub fn set_size(&self, size: u64) -> Result {
        self.check_resize(size)?;
        self.on_first_rank(|| self.disk.attempt("resize", |file| file.set_len(size)))
    }

    pub fn preallocate(&self, size: u64) -> Result {
        self.check_resize(size)?;
        let allocate = |file: &fs::File| match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, size)
        {
            Err(rustix::io::Errno::OPNOTSUPP) => file.set_len(size.max(file.metadata()?.len())),
            result => Ok(result?),
        };
        self.on_first_rank(|| if size == 0 { Ok(()) } else { self.disk.attempt("allocate", allocate) })
    }

    pub fn sync(&self) -> Result {
        if self.mode.write { self.disk.attempt("write to", fs::File::sync_data) } else { Ok(()) }
    }

    pub fn is_atomic(&self) -> bool {
        self.atomic.load(Relaxed)
    }

    pub fn set_atomic(&self, atomic: bool) -> Result {
        check_same(&self.comm, atomic.into(), "flag").map(|()| self.atomic.store(atomic, Relaxed))
    }

    pub fn view(&self) -> Arc<View> {
        self.view.lock().clone()
    }

    /// With no displacement, the view starts at the shared pointer.
    pub fn set_view(
        &self,
        displacement: Option<u64>,
        etype: Datatype,
        filetype: Datatype,
        representation: Representation,
    ) -> Result {
        ensure!(
            displacement.is_some() || self.mode.sequential,
            Arg,
            "MPI_DISPLACEMENT_CURRENT needs MPI_MODE_SEQUENTIAL"
        );
        let current = || self.comm.barrier().and_then(|()| self.view().byte_offset(self.shared_position()?));
        let view = View::new(displacement.map_or_else(current, Ok)?, etype, filetype, representation);
        let view = view.and_then(|view| match self.mode.write && view.overlaps() {
            true => Err(error!(Io, "the filetype has overlapping parts, but the file is open for writing")),
            false => Ok(view),
        });
        *self.view.lock() = Arc::new(self.comm.block_on(post::all_succeed(self.comm.team(), view))?);
        self.reset_pointers(0)
    }

    fn reset_pointers(&self, offset: u64) -> Result {
        self.pointer.store(offset, Relaxed);
        self.on_first_rank(|| self.update_shared(Op::Replace, offset).map(drop))
    }

    pub(crate) fn check_direction(&self, writing: bool) -> Result {
        ensure!(!writing || self.mode.write, ReadOnly, "the file was opened with MPI_MODE_RDONLY");
        ensure!(writing || self.mode.read, Access, "the file was opened with MPI_MODE_WRONLY");
        Ok(())
    }

    pub(crate) fn check_random_access(&self) -> Result {
        ensure!(!self.mode.sequential, UnsupportedOperation, "a sequential file has only its shared pointer");
        Ok(())
    }

    pub fn position(&self) -> Result<u64> {
        self.check_random_access().map(|()| self.pointer.load(Relaxed))
    }

    pub fn shared_position(&self) -> Result<u64> {
        self.update_shared(Op::Sum, 0)
    }

    fn destination(&self, by: i64, whence: Whence, current: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => current()?,
            Whence::End => self.view().offset_at(self.size()?),
        };
        base.checked_add_signed(by).ok_or_else(|| error!(Arg, "the new position would be before the start of the view"))
    }

    pub fn seek(&self, by: i64, whence: Whence) -> Result {
        self.check_random_access()?;
        self.destination(by, whence, || self.position()).map(|offset| self.pointer.store(offset, Relaxed))
    }

    pub fn seek_shared(&self, by: i64, whence: Whence) -> Result {
        self.check_random_access()?;
        self.on_first_rank(|| {
            self.update_shared(Op::Replace, self.destination(by, whence, || self.shared_position())?).map(drop)
        })
    }

    /// Runs `work` while no other rank can.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce(&Window) -> Result<T>) -> Result<T> {
        let window = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        window.lock(0, Some(LockKind::Exclusive))?;
        let result = work(&window);
        window.unlock(0).and(result)
    }

    /// Gives the shared pointer as it was.
    pub(crate) fn update_shared(&self, op: Op, operand: u64) -> Result<u64> {
        let (before, datatype) = (Region::scratch(8), Basic::Uint64.into());
        let origin = Buffer::from(Region::copy_of(&post::to_bytes(&[operand])[..]));
        let access = Access { action: Action::Accumulate(op), origin, result: before.clone().into() };
        self.exclusively(|window| {
            window.access(&access, Target { rank: 0, displacement: 0, count: 1, datatype: &datatype }, false)
        })?;
        Ok(post::to_words(&before.view().to_vec())[0])
    }
}

fn check_same(comm: &Comm, value: u64, what: &str) -> Result {
    let [most, least] = comm.block_on(post::allreduce(comm.team(), Op::Max, [value, !value]))?;
    ensure!(most == !least, NotSame, "the ranks have not all passed the same {what}");
    Ok(())
}
