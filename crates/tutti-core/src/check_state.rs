//! What `--check` keeps for a process and for a communicator, and how it holds a call back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use rustix::time::{ClockId, Timespec, clock_gettime};
use tutti_check::Site;
use tutti_check::findings::{Mistake, report_once};
use tutti_check::ordering::Members;
use tutti_coll::CollectiveGroup;
use tutti_engine::{Engine, OperationHandle};
use tutti_settings::Settings;
use tutti_sys::Lock;

use crate::watch::{Releases, Watch};

/// The launcher cannot see every standstill: a rank may poll, or wait outside MPI. So a hold also ends after this time,
/// which halves whenever it has run out.
const LONGEST_HOLD: Duration = Duration::from_secs(4);
/// In a wait that the launcher knows of, that first gets its time: for a proof, or beside other threads for a warning.
const PROOF_TIME: Duration = Duration::from_secs(6);
/// Each release stops a job for a while.
const MAX_RELEASES: u64 = 4;

#[derive(Default)]
pub(crate) struct CheckState {
    hang_time: Duration,
    timeouts: AtomicU32,
    /// The sends at which the job stood still. Each is a mistake of its sender's once it has found a receive.
    released_sends: Lock<Vec<ReleasedSend>>,
    has_released_sends: AtomicBool,
    /// Each comparison of a collective call holds a clone while it is under way.
    pub comparisons: Arc<()>,
}

pub(crate) struct ReleasedSend {
    pub handle: OperationHandle,
    pub site: Arc<Site>,
    pub description: String,
}

/// All members of a communicator as one group, in which they compare their collective calls of all forms in one order.
pub(crate) struct Shadow {
    pub group: CollectiveGroup,
    pub members: Members,
    /// Where this process's group and that of its peers begin in it.
    pub first_own: u32,
    pub first_peer: u32,
    pub calls: AtomicU64,
    pub threads_in_calls: AtomicU32,
    /// What a report calls the communicator. Where that was made would take too long to find for each.
    pub title: String,
}

/// Keeps a call from returning before the standard says that it must, for as long as the job goes on.
pub(crate) struct Hold {
    pub site: Arc<Site>,
    polls: Option<Polls>,
}

struct Polls {
    /// By the coarse clock.
    first: Timespec,
    last: Timespec,
    /// The watch's, at the last poll.
    releases: Releases,
    stall_changes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Release {
    /// No rank could go on while the program waited for this call.
    Standstill,
    /// Nothing is known against the call.
    Harmless,
}

impl Hold {
    pub fn new(site: Arc<Site>) -> Hold {
        Hold { site, polls: None }
    }

    /// Follows a look that found the call still held.
    pub fn poll(&mut self, state: &CheckState, watch: &Watch) -> Option<Release> {
        let releases = *watch.releases.lock();
        let longest = || match (watch.is_stalled(), watch.threaded.load(Relaxed)) {
            (false, _) => LONGEST_HOLD,
            (true, false) => LONGEST_HOLD + PROOF_TIME,
            (true, true) => LONGEST_HOLD + 2 * state.hang_time,
        };
        let now = clock_gettime(ClockId::MonotonicCoarse);
        let polls = self.polls.get_or_insert(Polls { first: now, last: now, releases, stall_changes: 0 });
        if polls.last == now && polls.releases == releases && releases.count < MAX_RELEASES && !self.site.is_released()
        {
            return None;
        }
        polls.last = now;
        let held = Duration::try_from(now - polls.first).unwrap_or_default();
        // Only a call that waits for an operation polls it during a standstill.
        let is_awaited = std::mem::replace(&mut polls.stall_changes, watch.stall_changes()) >= releases.stall_changes;
        let before = std::mem::replace(&mut polls.releases, releases);
        let release = if is_awaited && before.proven != releases.proven {
            Release::Standstill
        } else if is_awaited && before != releases || self.site.is_released() || releases.count >= MAX_RELEASES {
            Release::Harmless
        } else if held >= longest() / (1 << state.timeouts.load(Relaxed).min(31)) {
            state.timeouts.fetch_add(1, Relaxed);
            Release::Harmless
        } else {
            return None;
        };
        self.site.release();
        Some(release)
    }
}

impl CheckState {
    pub fn new(settings: &Settings) -> CheckState {
        CheckState { hang_time: Duration::from_secs(settings.mpi_hang_time), ..CheckState::default() }
    }

    pub fn add_released_send(&self, send: ReleasedSend) {
        self.released_sends.lock().push(send);
        self.has_released_sends.store(true, Relaxed);
    }

    /// Reports the released sends that have been received by now.
    #[inline]
    pub fn poll_released_sends(&self, engine: &Engine) {
        if !self.has_released_sends.load(Relaxed) {
            return;
        }
        let received =
            Vec::from_iter(self.released_sends.lock().extract_if(.., |send| engine.poll(send.handle).is_some()));
        for ReleasedSend { site, description, .. } in received {
            let message =
                || format!("the program goes on only if the send {description} is buffered; post the receive earlier");
            report_once(&site, Mistake::ReliesOnBuffering, message);
        }
    }

    /// The receivers of those that are left report them.
    pub fn forget_released_sends(&self, engine: &Engine) {
        self.poll_released_sends(engine);
        for send in std::mem::take(&mut *self.released_sends.lock()) {
            engine.detach(send.handle);
        }
    }
}
