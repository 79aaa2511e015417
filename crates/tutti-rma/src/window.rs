//! A window: its making and its end, its memory, and accesses to it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use tutti_base::{Result, ensure};
use tutti_check::{Site, ordering};
use tutti_core::{Comm, HookGuard, Outcome, PollingGuard, Request};
use tutti_datatype::{Buffer, Op};
use tutti_engine::say;
use tutti_mem::{Region, Span, View};
use tutti_sys::Lock;

use crate::check::Check;
use crate::epoch::Epochs;
use crate::lock::LockKind;
use crate::memory::{Directory, Memory, Part, create};
use crate::op::{Access, Action, Operation, Target};
use crate::path::{Paths, Peer, serve};

pub struct Window {
    /// `None` if all ranks do their own work, as in a shared window.
    pub(crate) services: Option<Services>,
    pub(crate) paths: Arc<Paths>,
    pub(crate) epochs: Epochs,
    /// The receives that end the epoch of `MPI_Win_post`.
    pub(crate) exposure: Lock<Option<Vec<Request>>>,
    /// The program can load from and store to other ranks' memory, so a lock cannot wait for the first access.
    pub(crate) is_addressed: AtomicBool,
    /// Counts the calls that a program may be waiting in.
    pub(crate) polls: AtomicU32,
    pub(crate) is_closed: AtomicBool,
    pub(crate) check: Option<Arc<Check>>,
    pub(crate) comm: Arc<Comm>,
}

/// What answers other ranks.
pub(crate) struct Services {
    _hook: HookGuard,
    _requests: Request,
    /// It is set once some origin is known to need messages.
    polling: OnceLock<Option<PollingGuard>>,
}

impl Services {
    pub fn is_polling(&self) -> bool {
        self.polling.get().is_some_and(Option::is_some)
    }
}

impl Window {
    /// It is collective.
    pub fn new(parent: &Arc<Comm>, memory: Memory, unit: usize) -> Result<Window> {
        ensure!(!parent.is_inter(), Comm, "a window needs an intracommunicator");
        parent.check_call("a constructor of a window", Vec::new);
        let comm = parent.duplicate_locally()?;
        comm.set_purpose("a window", parent);
        let notification = comm.runtime().hooks.next_notification();
        let directory = Arc::new(create(parent, comm.collectives().clone(), memory, unit, notification)?);
        let paths = Arc::new(Paths::new(directory.clone()));
        let mut services = None;
        if comm.size() > 1 && !directory.is_shared() {
            services = Some(Services {
                _hook: comm.runtime().hooks.add(notification, paths.clone()),
                _requests: comm.start_service(serve(directory.clone())),
                polling: if directory.expects_messages() { poll_in_background(&comm).into() } else { OnceLock::new() },
            });
        }
        if directory.is_shared() {
            ordering::note_unseen_order();
        }
        Ok(Window {
            services,
            paths,
            epochs: Epochs::default(),
            exposure: Lock::default(),
            is_addressed: directory.is_shared().into(),
            polls: 0.into(),
            is_closed: false.into(),
            check: Check::new(parent),
            comm,
        })
    }

    #[inline]
    pub fn comm(&self) -> &Arc<Comm> {
        &self.comm
    }

    #[inline]
    pub fn part(&self, rank: u32) -> Part {
        self.directory().parts[rank as usize]
    }

    /// Where this process's memory starts, or 0 in a dynamic window.
    pub fn base(&self) -> usize {
        let in_part = || self.part(self.comm.rank()).address as usize;
        self.own_memory().map_or_else(in_part, |memory| memory.view().as_ptr().expose_provenance())
    }

    /// `None` in a dynamic window, and on a device.
    pub fn own_memory(&self) -> Option<&Region> {
        self.directory().exposed.fixed()
    }

    /// A rank's memory, if this process can address it.
    pub fn memory_of(&self, rank: u32) -> Result<Option<&Region>> {
        let memory = self.paths.peer(rank).memory();
        if memory.is_some() && rank != self.comm.rank() {
            ordering::note_unseen_order();
        }
        if memory.is_some()
            && rank != self.comm.rank()
            && !self.is_addressed.swap(true, Relaxed)
            && self.epochs.is_locking_on_access()
        {
            self.lock_addressable()?;
        }
        Ok(memory)
    }

    /// `region` is one run.
    pub fn attach(&self, region: Buffer) -> Result {
        let Directory { exposed, control, .. } = self.directory();
        let attachments = exposed.attachments()?;
        if let Some(services) = self.services.as_ref().filter(|_| region.is_on_device()) {
            services.polling.get_or_init(|| poll_in_background(&self.comm));
        }
        let _atomics = control.locks.lock_atomics(&self.comm)?;
        attachments.lock().attach(region, control)
    }

    pub fn detach(&self, address: usize) -> Result {
        let Directory { exposed, control, .. } = self.directory();
        let attachments = exposed.attachments()?;
        let _atomics = control.locks.lock_atomics(&self.comm)?;
        attachments.lock().detach(address, control)
    }

    /// The fast path to the target of a put or a get: `len` bytes that are mapped here, and that may be accessed now.
    #[inline(always)]
    pub fn mapped_bytes(&self, rank: u32, displacement: isize, len: usize) -> Option<Span<'_>> {
        let memory = self.admitted(rank)?.memory()?.span();
        let offset = usize::try_from(displacement).ok()?.checked_mul(self.part(rank).unit)?;
        (len > 0 && offset.checked_add(len)? <= memory.len()).then(|| memory.slice(offset, len))
    }

    /// The fast path of an accumulate of plain items: `operands` and `result` are each empty or as long as the target.
    /// It gives `None`, having done nothing, unless the target is as for [`Window::mapped_bytes`].
    #[inline(always)]
    pub fn accumulate_mapped(&self, op: Op, operands: View, result: Span, target: Target) -> Option<()> {
        let bytes = self.mapped_bytes(target.rank, target.displacement, operands.len().max(result.len()))?;
        let action = Action::Accumulate(op);
        let reducer = action.reducer(target.datatype).ok()?;
        let _atomics = self.paths.known_peer(target.rank)?.control()?.locks.try_lock_atomics()?;
        if !result.is_empty() {
            result.copy_from(bytes.view());
        }
        action.apply(operands, bytes, reducer.as_ref());
        Some(())
    }

    /// Starts an operation, whose buffers are in use until it has been flushed or its epoch has ended.
    #[inline(always)]
    pub fn access(&self, access: &Access, target: Target) -> Result {
        if access.origin.is_on_device() || access.result.is_on_device() || self.check.is_some() {
            return self.access_slowly(access, target);
        }
        self.start_access(access, target)
    }

    #[cold]
    fn access_slowly(&self, access: &Access, target: Target) -> Result {
        let Some(check) = &self.check else { return self.access_from_device(access, target) };
        let site = Site::here();
        self.access_from_device(access, target)?;
        // A lock on another host is taken only at the first flush, and an earlier one might wait for ever.
        let may_flush =
            self.directory().local_index(target.rank).is_some() || self.epochs.check_locked(Some(target.rank)).is_err();
        if may_flush && !access.result.is_empty() {
            self.paths.flush_locally(&self.comm, target.rank..target.rank + 1)?;
        }
        let unit = if self.directory().is_dynamic() { 1 } else { self.part(target.rank).unit };
        check.add(site, access, target, target.displacement.wrapping_mul(unit as isize), may_flush)
    }

    /// The paths take the operands piece by piece.
    #[cold]
    fn access_from_device(&self, access: &Access, target: Target) -> Result {
        let mut access = Access { action: access.action, origin: access.origin.clone(), result: access.result.clone() };
        access.origin.start_pipeline();
        self.start_access(&access, target).and(access.origin.device_status()).and(access.result.device_status())
    }

    #[inline(always)]
    fn start_access(&self, access: &Access, target: Target) -> Result {
        let peer = match self.admitted(target.rank) {
            Some(peer) => peer,
            None => self.admit(target.rank)?,
        };
        let mut operation = Operation::new(access, target)?;
        if !self.directory().is_dynamic() {
            operation.offset = self.directory().parts[target.rank as usize].locate(target)?;
        }
        if operation.len == 0 { Ok(()) } else { self.paths.access(&self.comm, peer, &operation) }
    }

    /// A request that is complete once the buffers of all operations on `rank` so far are free.
    pub fn start_local_flush(&self, rank: u32) -> Result<Request> {
        let request = self.paths.start_local_flush(&self.comm, rank)?;
        let request = request.unwrap_or_else(|| Request::done(Outcome::default()));
        Ok(if let Some(check) = &self.check { check.watch(&self.comm, rank, request) } else { request })
    }

    #[inline(always)]
    pub(crate) fn directory(&self) -> &Directory {
        &self.paths.directory
    }

    /// Takes a shared lock on each rank whose memory the program may load from or store to.
    pub(crate) fn lock_addressable(&self) -> Result {
        let own = self.comm.rank();
        let ranks = if self.is_addressed.load(Relaxed) { 0..self.comm.size() } else { own..own + 1 };
        for rank in ranks {
            let is_near = self.directory().is_shared() || self.directory().local_index(rank).is_some();
            if rank == own || is_near && self.paths.peer(rank).memory().is_some() {
                self.paths.lock(&self.comm, rank, LockKind::Shared)?;
            }
        }
        Ok(())
    }

    /// A rank that has been admitted since the epochs last changed.
    #[inline(always)]
    fn admitted(&self, rank: u32) -> Option<&Peer> {
        self.paths.known_peer(rank).filter(|peer| peer.admitted_in.load(Acquire) == self.epochs.serial())
    }

    #[inline(never)]
    fn admit(&self, rank: u32) -> Result<&Peer> {
        let admission = self.epochs.admit(rank)?;
        if admission.needs_lock {
            self.paths.lock(&self.comm, rank, LockKind::Shared)?;
        }
        let peer = self.paths.peer(rank);
        peer.admitted_in.store(admission.serial, Release); // pairs with the acquire in `admitted`
        Ok(peer)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.services = None;
        self.paths.abort();
        if !*self.is_closed.get_mut() {
            self.directory().retire();
        }
    }
}

/// Without the thread a window still works, so its lack is no error.
fn poll_in_background(comm: &Comm) -> Option<PollingGuard> {
    let warn = |cause: &str| say(&format!("warning: one-sided calls wait while their target computes: {cause}"));
    comm.runtime().poll_in_background().inspect_err(|error| warn(error.message())).ok()
}
