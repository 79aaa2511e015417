//! What this process knows of dead peers and revoked communicators.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;
use tutti_base::{Error, ProcessId, error};
use tutti_engine::{ContextId, Engine};
use tutti_mem::Shared;
use tutti_shm::FailedProcesses;
use tutti_sys::Lock;

pub(crate) struct Faults {
    any: AtomicBool,
    /// Until this is set, no wait looks any further. A profile sets it too, and so costs the fast paths no branch of its own.
    needs_look: AtomicBool,
    announcements: Shared<FailedProcesses>,
    known: Lock<Known>,
}

#[derive(Default)]
struct Known {
    /// In the order in which they became known.
    failed: Vec<ProcessId>,
    /// How many of the launcher's announcements have been read.
    announced: usize,
    revoked: FxHashSet<ContextId>,
}

impl Faults {
    pub fn new(announcements: Shared<FailedProcesses>) -> Faults {
        Faults { any: false.into(), needs_look: false.into(), announcements, known: Lock::default() }
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    #[inline(always)]
    pub fn needs_look(&self) -> bool {
        self.needs_look.load(Relaxed)
    }

    pub fn ask_for_looks(&self) {
        self.needs_look.store(true, Relaxed);
    }

    /// Reads the launcher's announcements.
    #[inline(always)]
    pub fn update(&self, engine: &Engine) {
        if self.announcements.any() {
            self.read_announcements(engine);
        }
    }

    #[cold]
    fn read_announcements(&self, engine: &Engine) {
        while let Some(process) = self.next_announcement() {
            self.add(process, engine);
        }
    }

    fn next_announcement(&self) -> Option<ProcessId> {
        let mut known = self.known.lock();
        self.announcements.after(known.announced).next().inspect(|_| known.announced += 1)
    }

    pub fn add(&self, process: ProcessId, engine: &Engine) {
        self.record(process);
        engine.fail_peer(process, &failure(process));
    }

    /// As [`Faults::add`], for a failure that the engine has found itself.
    pub fn record(&self, process: ProcessId) {
        let mut known = self.known.lock();
        if !known.failed.contains(&process) {
            known.failed.push(process);
        }
        drop(known);
        self.any.store(true, Relaxed);
        self.ask_for_looks();
    }

    pub fn failed(&self) -> Vec<ProcessId> {
        self.known.lock().failed.clone()
    }

    pub fn has_failed(&self, process: ProcessId) -> bool {
        self.any() && self.known.lock().failed.contains(&process)
    }

    pub fn revoke(&self, context: ContextId) {
        self.known.lock().revoked.insert(context);
        self.any.store(true, Relaxed);
        self.ask_for_looks();
    }

    pub fn is_revoked(&self, context: ContextId) -> bool {
        self.any() && self.known.lock().revoked.contains(&context)
    }
}

pub(crate) fn failure(process: ProcessId) -> Error {
    error!(ProcFailed, "rank {} of its job has failed", process.rank())
}
