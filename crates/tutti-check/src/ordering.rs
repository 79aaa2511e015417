//! What may order an event of this rank before one of another.
//!
//! The blocking collectives of a group cut the run into phases, which are in order. Within a phase, A can come before
//! B only if A's rank lets something out after A (a release), or B's rank takes something in before B (an acquisition).
//! Any communication counts as such, whatever its peer. So this may see an order where there is none, but misses none.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use tutti_base::ProcessId;
use tutti_sys::Lock;

use crate::threads;

const MAX_PHASES: usize = 1 << 20;

static RELEASES: AtomicU64 = AtomicU64::new(0);
static ACQUISITIONS: AtomicU64 = AtomicU64::new(0);
static IS_UNKNOWN: AtomicBool = AtomicBool::new(false);
/// For the groups that have a window.
static HISTORIES: Lock<FxHashMap<Members, Weak<History>>> = Lock::new(FxHashMap::with_hasher(FxBuildHasher));

type History = Lock<Vec<Boundary>>;

/// The counts at a collective.
struct Boundary {
    releases_before: u64,
    acquisitions_after: u64,
}

/// Stands for a set of processes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Members(u64);

impl FromIterator<ProcessId> for Members {
    fn from_iter<I: IntoIterator<Item = ProcessId>>(processes: I) -> Members {
        Members(processes.into_iter().map(crate::hash::of).fold(0, u64::wrapping_add))
    }
}

pub fn note_release() {
    threads::note_communication();
    RELEASES.fetch_add(1, Relaxed);
}

pub fn note_acquisition() {
    threads::note_communication();
    ACQUISITIONS.fetch_add(1, Relaxed);
}

pub fn note_communication() {
    note_release();
    note_acquisition();
}

/// The program can learn of other ranks in ways that make no call, or a collective has not waited for them.
pub fn note_unseen_order() {
    IS_UNKNOWN.store(true, Relaxed);
}

/// Whether every order shows in this process's counts.
pub fn is_known() -> bool {
    !IS_UNKNOWN.load(Relaxed) && !threads::are_several()
}

/// Whether no other thread of this process has told another rank anything, or can have.
pub fn is_alone() -> bool {
    is_known() && !threads::may_overlap()
}

/// All members have entered a blocking collective.
pub fn note_collective(members: Members) {
    let releases_before = RELEASES.load(Relaxed);
    note_communication();
    let history = HISTORIES.lock().get(&members).and_then(Weak::upgrade);
    let Some(history) = history else { return };
    let mut boundaries = history.lock();
    if boundaries.len() < MAX_PHASES {
        boundaries.push(Boundary { releases_before, acquisitions_after: ACQUISITIONS.load(Relaxed) });
    } else {
        note_unseen_order();
    }
}

/// The phases of a group, counted from a collective call.
pub(crate) struct Phases {
    members: Members,
    history: Arc<History>,
    first: usize,
}

/// The start or the end of an event.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub phase: usize,
    /// Whether, within the phase, the rank has acquired before this start, or released after this end.
    pub has_communication: bool,
}

/// The end of an event, in a phase that may go on.
#[derive(Clone, Copy, Default)]
pub(crate) struct OpenEnd {
    phase: usize,
    releases: u64,
}

impl Moment {
    pub fn may_precede(self, start: Moment) -> bool {
        self.phase < start.phase || self.phase == start.phase && (self.has_communication || start.has_communication)
    }
}

impl Phases {
    pub fn begin(members: Members) -> Phases {
        let mut histories = HISTORIES.lock();
        let history = histories.get(&members).and_then(Weak::upgrade).unwrap_or_default();
        histories.insert(members, Arc::downgrade(&history));
        drop(histories);
        let first = history.lock().len();
        note_collective(members);
        Phases { members, history, first }
    }

    pub fn note_collective(&self) {
        note_collective(self.members);
    }

    pub fn start(&self) -> Moment {
        let boundaries = self.history.lock();
        let is_silent = boundaries.last().is_some_and(|last| last.acquisitions_after == ACQUISITIONS.load(Relaxed));
        Moment { phase: boundaries.len() - self.first, has_communication: !is_silent }
    }

    pub fn end(&self) -> OpenEnd {
        OpenEnd { phase: self.history.lock().len() - self.first, releases: RELEASES.load(Relaxed) }
    }

    /// For after the phase.
    pub fn close(&self, OpenEnd { phase, releases }: OpenEnd) -> Moment {
        let is_silent =
            self.history.lock().get(self.first + phase).is_some_and(|next| next.releases_before == releases);
        Moment { phase, has_communication: !is_silent }
    }
}

impl Drop for Phases {
    fn drop(&mut self) {
        let mut histories = HISTORIES.lock();
        if Arc::strong_count(&self.history) == 1 {
            histories.remove(&self.members);
        }
    }
}
