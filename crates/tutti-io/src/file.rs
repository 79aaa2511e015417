//! Open files, and all that is done with them besides moving data.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tutti_base::{Result, ensure, error};
use tutti_core::{Comm, Info, internal_messages, until};
use tutti_datatype::{Datatype, Op};
use tutti_sys::Lock;
use tutti_sys::lustre::LOV_MAX_STRIPE_COUNT;

use crate::hints::{self, Hints, Toggle};
use crate::mode::{Direction, Mode};
use crate::representation::Representation;
use crate::shared::SharedState;
use crate::storage::{self, Storage};
use crate::two_phase::{Geometry, Layout, Plan};
use crate::view::View;

pub struct File {
    /// Collective writes that are under way share it.
    pub(crate) storage: Arc<Storage>,
    pub(crate) mode: Mode,
    view: Lock<Arc<View>>,
    /// The individual file pointer.
    pub(crate) pointer: AtomicU64,
    is_atomic: AtomicBool,
    pub(crate) shared: SharedState,
    layout: Layout,
    all_can_sieve_writes: bool,
    hints: Lock<Hints>,
    pub(crate) plan: Lock<Arc<Plan>>,
    pub(crate) comm: Arc<Comm>,
}

#[derive(Clone, Copy)]
pub enum Whence {
    Start,
    Current,
    End,
}

impl File {
    /// It is collective, and no rank returns before all have opened the file.
    pub fn open(parent: &Comm, name: &Path, mode: Mode, info: &Info) -> Result<File> {
        ensure!(!parent.is_inter(), Comm, "a file needs an intracommunicator");
        let path = storage::without_driver_prefix(name);
        parent.check_call("MPI_File_open", Vec::new);
        let comm = parent.duplicate_locally()?;
        comm.set_purpose(&format!("the file {}", path.display()), parent);
        check_same(&comm, mode.to_bits(), "access mode")?;
        mode.check_valid()?;
        let storage = open_on_all_ranks(&comm, path, mode, info)?;
        let (layout, all_can_sieve_writes) = gather_layout(&comm, &storage)?;
        let file = File {
            storage: Arc::new(storage),
            mode,
            view: Lock::new(Arc::new(View::of_all_bytes()?)),
            pointer: 0.into(),
            is_atomic: false.into(),
            shared: SharedState::new(&comm)?,
            plan: Lock::new(Arc::new(layout.plan(&Hints::default()))),
            layout,
            all_can_sieve_writes,
            hints: Lock::default(),
            comm,
        };
        file.set_hints(info)?;
        let start = if mode.append { all_succeed(&file.comm, file.size())? } else { 0 };
        file.reset_pointers(start)?;
        Ok(file)
    }

    /// It is collective, and fails on all ranks if any has lost a write.
    pub fn close(self) -> Result {
        let File { storage, shared, comm, mode, .. } = self;
        // The program should have waited for its nonblocking writes. If it has not, they must not be cut off.
        comm.block_on(until(|| (Arc::strong_count(&storage) == 1).then_some(Ok(()))))?;
        let path = storage.path().to_owned();
        let closed = Arc::into_inner(storage).expect("no write is under way").close();
        shared.close()?;
        let closed = all_succeed(&comm, closed);
        // All descriptors are closed by now. Otherwise NFS would keep the file under another name.
        let deleted = if mode.delete_on_close { on_first_rank(&comm, || storage::delete(&path)) } else { Ok(()) };
        closed.and(deleted)
    }

    pub fn comm(&self) -> &Arc<Comm> {
        &self.comm
    }

    /// It is collective. The hints of rank 0 count for all.
    pub fn set_hints(&self, info: &Info) -> Result {
        let mut words = [0; _];
        if self.comm.rank() == 0 {
            let mut hints = *self.hints.lock();
            hints.update(info);
            words = hints.to_words();
        }
        let hints = Hints::from_words(self.comm.block_on(internal_messages::allreduce(
            self.comm.collectives(),
            Op::Max,
            words,
        ))?);
        let plan = Arc::new(self.layout.plan(&hints));
        *self.hints.lock() = hints;
        *self.plan.lock() = plan;
        self.storage.set_sieves_writes(self.all_can_sieve_writes && hints.write_sieving != Toggle::Disable);
        Ok(())
    }

    /// The hints that are in force, which may differ from those that were asked for.
    pub fn hints(&self) -> Info {
        let plan = self.plan.lock().clone();
        let mut info = Info::default();
        info.set("collective_buffering", plan.toggle != Toggle::Disable);
        info.set("cb_nodes", plan.aggregators.len());
        info.set("cb_buffer_size", plan.buffer_size);
        info.set("romio_cb_write", plan.toggle.name());
        info.set("romio_cb_read", Toggle::Disable.name());
        let write_sieving = if self.storage.sieves_writes() { Toggle::Automatic } else { Toggle::Disable };
        info.set("romio_ds_write", write_sieving.name());
        if let Some(striping) = self.storage.striping {
            info.set("striping_unit", striping.size);
            // As in `lfs getstripe`, -1 stands for all storage targets.
            info.set("striping_factor", striping.count as i16);
        }
        info
    }

    pub fn size(&self) -> Result<u64> {
        self.atomically(|| self.storage.size())
    }

    pub fn set_size(&self, size: u64) -> Result {
        self.resize(size, Storage::set_size)
    }

    pub fn preallocate(&self, size: u64) -> Result {
        self.resize(size, Storage::preallocate)
    }

    fn resize(&self, size: u64, resize: fn(&Storage, u64) -> Result) -> Result {
        self.mode.check_allows(Direction::Write)?;
        self.mode.check_random_access()?;
        check_same(&self.comm, size, "size")?;
        // A write that still lay in some host's cache would arrive afterwards.
        all_succeed(&self.comm, self.storage.make_coherent())?;
        on_first_rank(&self.comm, || resize(&self.storage, size))
    }

    /// It waits for no other rank.
    pub fn sync(&self) -> Result {
        self.storage.sync()
    }

    pub fn is_atomic(&self) -> bool {
        self.is_atomic.load(Relaxed)
    }

    pub fn set_atomic(&self, is_atomic: bool) -> Result {
        check_same(&self.comm, is_atomic.into(), "flag")?;
        self.is_atomic.store(is_atomic, Relaxed);
        Ok(())
    }

    /// In atomic mode, no other access of this open overlaps `access` in time, and later ones see all that it has done.
    pub(crate) fn atomically<T>(&self, access: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.is_atomic() {
            return access();
        }
        self.shared.exclusively(|| {
            self.storage.make_coherent()?;
            let value = access()?;
            self.storage.make_coherent()?;
            Ok(value)
        })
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
        if self.mode.sequential {
            // The shared pointer must have stopped moving.
            self.comm.barrier()?;
        }
        let make_view = || {
            let displacement = displacement.map_or_else(|| self.current_displacement(), Ok)?;
            let view = View::new(displacement, etype, filetype, representation)?;
            if self.mode.write {
                view.check_writable()?;
            }
            Ok(view)
        };
        let view = Arc::new(all_succeed(&self.comm, make_view())?);
        *self.view.lock() = view;
        self.reset_pointers(0)
    }

    fn current_displacement(&self) -> Result<u64> {
        ensure!(self.mode.sequential, Arg, "MPI_DISPLACEMENT_CURRENT needs MPI_MODE_SEQUENTIAL");
        self.view().byte_offset(self.shared.pointer()?)
    }

    /// No rank may be using the shared pointer.
    fn reset_pointers(&self, offset: u64) -> Result {
        self.pointer.store(offset, Relaxed);
        on_first_rank(&self.comm, || self.shared.set_pointer(offset))
    }

    pub fn position(&self) -> Result<u64> {
        self.mode.check_random_access()?;
        Ok(self.pointer.load(Relaxed))
    }

    pub fn shared_position(&self) -> Result<u64> {
        self.shared.pointer()
    }

    pub fn seek(&self, by: i64, whence: Whence) -> Result {
        let offset = self.seek_target(self.position()?, by, whence)?;
        self.pointer.store(offset, Relaxed);
        Ok(())
    }

    pub fn seek_shared(&self, by: i64, whence: Whence) -> Result {
        self.mode.check_random_access()?;
        self.comm.barrier()?;
        on_first_rank(&self.comm, || self.shared.set_pointer(self.seek_target(self.shared.pointer()?, by, whence)?))
    }

    fn seek_target(&self, current: u64, by: i64, whence: Whence) -> Result<u64> {
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => current,
            Whence::End => self.view().offset_at(self.size()?),
        };
        base.checked_add_signed(by).ok_or_else(|| error!(Arg, "the new position would be before the start of the view"))
    }
}

/// Rank 0 opens the file first, and so is the one that creates it.
fn open_on_all_ranks(comm: &Comm, path: &Path, mode: Mode, info: &Info) -> Result<Storage> {
    let may_map = comm.runtime().process.settings().btl_sm_single_copy;
    let open_existing = || Storage::open(path, Mode { exclusive: false, ..mode }, may_map);
    let open_first = || {
        let striping = hints::requested_striping(info).filter(|_| mode.create);
        let Some(striped) = striping.and_then(|striping| storage::create_striped(path, striping)) else {
            return Storage::open(path, mode, may_map);
        };
        if let Err(cause) = striped {
            hints::warn(format_args!(
                "{} has the default striping, as Lustre refused the hints: {cause}",
                path.display()
            ));
        }
        open_existing()
    };
    let first = all_succeed(comm, if comm.rank() == 0 { open_first().map(Some) } else { Ok(None) })?;
    all_succeed(comm, first.map_or_else(open_existing, Ok))
}

/// Also gives whether all ranks can sieve writes. They may reach the file in different ways: one may be on its server.
fn gather_layout(comm: &Comm, storage: &Storage) -> Result<(Layout, bool)> {
    let striping = storage.striping.unwrap_or_default();
    let block_size = if storage.is_remote() { storage.block_size.max(1) } else { 0 };
    let mine = [striping.size.into(), striping.count.into(), block_size, u64::from(!storage.can_sieve_writes())];
    let [stripe_size, stripe_count, block_size, any_cannot_sieve] =
        comm.block_on(internal_messages::allreduce(comm.collectives(), Op::Max, mine))?;
    let geometry = if stripe_size > 0 {
        // A component that is not yet in use may have no true count.
        let is_count_known = (1..=LOV_MAX_STRIPE_COUNT.into()).contains(&stripe_count);
        Geometry::Striped { size: stripe_size, count: if is_count_known { stripe_count as usize } else { 1 } }
    } else if block_size > 0 {
        Geometry::Remote { block_size }
    } else {
        Geometry::Local
    };

    let site = &comm.runtime().process;
    let host = [site.me().job().to_bits(), site.map.node_of(site.me().rank()).into()];
    let host_of_rank = comm.block_on(internal_messages::allgather(comm.collectives(), host))?;
    Ok((Layout::new(&host_of_rank, geometry), any_cannot_sieve == 0))
}

/// Waits for all ranks, and fails on all if it has on any.
pub(crate) fn all_succeed<T>(comm: &Comm, result: Result<T>) -> Result<T> {
    comm.block_on(internal_messages::all_succeed(comm.collectives(), result))
}

/// Runs `work` on rank 0, and tells all ranks how it went.
fn on_first_rank(comm: &Comm, work: impl FnOnce() -> Result) -> Result {
    all_succeed(comm, if comm.rank() == 0 { work() } else { Ok(()) })
}

fn check_same(comm: &Comm, value: u64, what: &str) -> Result {
    let [greatest, complement_of_least] =
        comm.block_on(internal_messages::allreduce(comm.collectives(), Op::Max, [value, !value]))?;
    ensure!(greatest == !complement_of_least, NotSame, "the ranks have not all passed the same {what}");
    Ok(())
}
