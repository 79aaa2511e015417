//! The rules on when a target may be accessed. Nothing here communicates.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure, error};
use tutti_sys::Lock;

/// This rank's access epochs on one window.
#[derive(Default)]
pub(crate) struct Epochs {
    state: Lock<State>,
    /// It changes with the state, and is zero until the first epoch.
    serial: AtomicU64,
}

#[derive(Default)]
struct State {
    kind: Kind,
    /// The targets of `MPI_Win_start`, or of each `MPI_Win_lock`.
    targets: BTreeSet<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    None,
    /// A fence begins an epoch only if an access follows it.
    Fence {
        is_used: bool,
    },
    Start,
    Locks,
    LockAll {
        needs_locks: bool,
    },
}

/// A target may be accessed for as long as [`Epochs::serial`] stays the same.
pub(crate) struct Admission {
    pub serial: u64,
    /// `MPI_Win_lock_all` has left it to the first access to take a shared lock.
    pub needs_lock: bool,
}

impl Epochs {
    #[inline(always)]
    pub fn serial(&self) -> u64 {
        self.serial.load(Relaxed)
    }

    /// Fails unless an epoch is open for an access to this rank, which then counts as made.
    pub fn admit(&self, rank: u32) -> Result<Admission> {
        let mut state = self.state.lock();
        let is_open = match state.kind {
            Kind::None => false,
            Kind::Fence { .. } => {
                state.kind = Kind::Fence { is_used: true };
                true
            }
            Kind::Start | Kind::Locks => state.targets.contains(&rank),
            Kind::LockAll { .. } => true,
        };
        ensure!(is_open, RmaSync, "no epoch is open for rank {rank}; call MPI_Win_fence, _start or _lock first");
        Ok(Admission { serial: self.serial(), needs_lock: state.kind == Kind::LockAll { needs_locks: true } })
    }

    pub fn is_locking_on_access(&self) -> bool {
        self.state.lock().kind == Kind::LockAll { needs_locks: true }
    }

    /// `None` stands for all targets.
    #[inline(always)]
    pub fn check_locked(&self, rank: Option<u32>) -> Result {
        let state = self.state.lock();
        let is_locked = match state.kind {
            Kind::LockAll { .. } => true,
            Kind::Locks => rank.is_none_or(|rank| state.targets.contains(&rank)),
            _ => false,
        };
        ensure!(is_locked, RmaSync, "a flush needs a lock on its target");
        Ok(())
    }

    /// Ends a fence's epoch, and fails if one of another kind is open.
    pub fn fence(&self, begins_epoch: bool) -> Result {
        self.change(|state| {
            let is_locked = matches!(state.kind, Kind::Locks | Kind::LockAll { .. });
            ensure!(!is_locked, RmaSync, "the window is still locked");
            ensure!(state.kind != Kind::Start, RmaSync, "an epoch of MPI_Win_start is still open");
            state.kind = if begins_epoch { Kind::Fence { is_used: false } } else { Kind::None };
            Ok(())
        })
    }

    pub fn start(&self, targets: &[u32]) -> Result {
        self.change(|state| {
            state.begin(Kind::Start)?;
            state.targets.extend(targets);
            Ok(())
        })
    }

    /// Gives the epoch's targets.
    pub fn complete(&self) -> Result<BTreeSet<u32>> {
        self.change(|state| {
            ensure!(state.kind == Kind::Start, RmaSync, "MPI_Win_start has not been called");
            state.kind = Kind::None;
            Ok(std::mem::take(&mut state.targets))
        })
    }

    pub fn lock(&self, rank: u32) -> Result {
        self.change(|state| {
            if state.kind != Kind::Locks {
                state.begin(Kind::Locks)?;
            }
            ensure!(state.targets.insert(rank), RmaSync, "rank {rank} is locked already");
            Ok(())
        })
    }

    pub fn unlock(&self, rank: u32) -> Result {
        self.change(|state| {
            ensure!(state.kind == Kind::Locks && state.targets.remove(&rank), RmaSync, "rank {rank} is not locked");
            if state.targets.is_empty() {
                state.kind = Kind::None;
            }
            Ok(())
        })
    }

    pub fn lock_all(&self, needs_locks: bool) -> Result {
        self.change(|state| state.begin(Kind::LockAll { needs_locks }))
    }

    pub fn unlock_all(&self) -> Result {
        self.change(|state| {
            ensure!(matches!(state.kind, Kind::LockAll { .. }), RmaSync, "MPI_Win_lock_all has not been called");
            state.kind = Kind::None;
            Ok(())
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        self.serial.store(self.serial() + 1, Relaxed);
        change(&mut state)
    }
}

impl State {
    fn begin(&mut self, kind: Kind) -> Result {
        match self.kind {
            Kind::None | Kind::Fence { is_used: false } => {
                self.kind = kind;
                Ok(())
            }
            _ => Err(error!(RmaSync, "another access epoch is open on this window")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANKS: usize = 3;

    /// The standard's rules, with a flag for each fact.
    #[derive(Default)]
    struct Model {
        is_fenced: bool,
        has_accessed_since_fence: bool,
        started: Option<usize>,
        locked: [bool; RANKS],
        has_locked_all: bool,
    }

    impl Model {
        fn has_locks(&self) -> bool {
            self.has_locked_all || self.locked.contains(&true)
        }

        fn has_active_epoch(&self) -> bool {
            self.has_accessed_since_fence || self.started.is_some()
        }

        fn admits(&self, rank: usize) -> bool {
            self.is_fenced || self.has_locked_all || self.locked[rank] || self.started == Some(rank)
        }
    }

    #[test]
    fn calls_succeed_and_admissions_last_only_as_the_standard_says() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let epochs = Epochs::default();
            let mut model = Model::default();
            let mut admitted_in = [None; RANKS];
            for _ in 0..200 {
                let rank = random.usize(..RANKS);
                let is_idle = !model.has_locks() && !model.has_active_epoch();
                let agrees = |result: Result, expected: bool| {
                    assert_eq!(result.is_ok(), expected, "seed {seed}");
                    expected
                };
                match random.u8(..8) {
                    0 => {
                        let begins = random.bool();
                        if agrees(epochs.fence(begins), !model.has_locks() && model.started.is_none()) {
                            model = Model { is_fenced: begins, ..Model::default() };
                        }
                    }
                    1 if agrees(epochs.start(&[rank as u32]), is_idle) => {
                        model = Model { started: Some(rank), ..Model::default() };
                    }
                    2 if agrees(epochs.complete().map(drop), model.started.is_some()) => model.started = None,
                    3 => {
                        let may_lock = !model.has_active_epoch() && !model.has_locked_all && !model.locked[rank];
                        if agrees(epochs.lock(rank as u32), may_lock) {
                            model.is_fenced = false;
                            model.locked[rank] = true;
                        }
                    }
                    4 if agrees(epochs.unlock(rank as u32), model.locked[rank]) => model.locked[rank] = false,
                    5 if agrees(epochs.lock_all(true), is_idle) => {
                        model = Model { has_locked_all: true, ..Model::default() };
                    }
                    6 if agrees(epochs.unlock_all(), model.has_locked_all) => model.has_locked_all = false,
                    7 => {
                        admitted_in[rank] = epochs.admit(rank as u32).ok().map(|admission| admission.serial);
                        assert_eq!(admitted_in[rank].is_some(), model.admits(rank), "seed {seed}");
                        model.has_accessed_since_fence |= model.is_fenced;
                    }
                    _ => {}
                }
                agrees(epochs.check_locked(Some(rank as u32)), model.has_locked_all || model.locked[rank]);
                assert!(admitted_in[rank] != Some(epochs.serial()) || model.admits(rank), "seed {seed}");
            }
        }
    }
}
