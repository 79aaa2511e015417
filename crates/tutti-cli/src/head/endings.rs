//! What the end of a rank means for the job, and how a failed job is explained.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use tutti_boot::abort_status;
use tutti_os::Deaths;

use super::symbols::Symbols;
use super::{Head, RankState};
use crate::node::job_of;
use crate::protocol::{Frame, HostId, Order};
use crate::sys::signal_name;

/// For so long, ranks may handle an interrupt.
const GRACE: Duration = Duration::from_millis(500);
/// For so long after a rank has finalized and failed, the others may write their results.
const LATE_GRACE: Duration = Duration::from_secs(2);
/// A process that SIGKILL has not ended by now is stuck in the kernel.
const LAST_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Ending {
    /// The status and the first cause, which is the only one that is told.
    verdict: Option<(u8, String)>,
    /// The backtrace of that cause, and the other ranks that have the same.
    crash: (Vec<Frame>, Vec<u64>),
    kill_at: Option<Instant>,
    give_up_at: Option<Instant>,
    pub is_out_of_time: bool,
    deaths: usize,
    has_survivor: bool,
}

impl Ending {
    pub fn is_pending(&self) -> bool {
        self.verdict.is_some()
    }

    /// Says once that it is time to kill the ranks.
    pub fn is_overdue(&mut self) -> bool {
        self.kill_at.take_if(|time| *time <= Instant::now()).is_some()
    }

    pub fn give_up_within(&mut self, time: Duration) {
        self.give_up_at = self.give_up_at.into_iter().chain([Instant::now() + time]).min();
    }

    pub fn has_given_up(&self) -> bool {
        self.give_up_at.is_some_and(|time| time <= Instant::now())
    }
}

impl Head {
    pub(super) fn end(&mut self, status: u8, cause: String) {
        self.end_after(Duration::ZERO, status, cause);
    }

    fn end_after(&mut self, grace: Duration, status: u8, cause: String) {
        self.ending.verdict.get_or_insert((status, cause));
        self.ending.kill_at = self.ending.kill_at.into_iter().chain([Instant::now() + grace]).min();
        self.ending.give_up_within(grace + LAST_WAIT);
    }

    pub(super) fn interrupt(&mut self, signal: i32) {
        self.node.obey(Order::Signal(None, signal));
        self.end_after(GRACE, 128 + signal as u8, format!("the job was ended by {}", signal_name(signal)));
    }

    fn who(&self, process: u64, host: HostId) -> String {
        format!("{} on host {}", self.name_ranks(&[process]), self.hosts.names[host as usize])
    }

    pub(super) fn aborted(&mut self, process: u64, code: i32, message: &str, frames: &[Frame]) {
        if !self.ending.is_pending() {
            let place =
                Symbols::default().call_site(frames).1.map(|place| format!("\n  in {place}")).unwrap_or_default();
            self.end(
                abort_status(code),
                format!("{} aborted the job: {message}{place}", self.who(process, self.ranks[&process].host)),
            );
        }
    }

    pub(super) fn exited(&mut self, process: u64, status: ExitStatus) {
        let Some(rank) = self.ranks.remove(&process) else { return };
        let id = job_of(process);
        if self.ending.is_pending() {
            self.ending.crash.1.extend(Some(process).filter(|_| same_place(&rank.crash, &self.ending.crash.0)));
        } else if let Some((code, what)) = failure(&rank, status) {
            self.failed(process, rank, code, &what);
        } else if !rank.has_called_init {
            self.jobs.entry(id).or_default().absentee = Some((process, rank.host));
            self.check_attendance(id);
        } else {
            self.ending.has_survivor = true;
        }
        if self.ranks.range(process >> 24 << 24..).next().is_none_or(|(other, _)| job_of(*other) != id) {
            self.jobs.retain(|job, state| *job != id || state.spawner.is_some());
        }
    }

    fn failed(&mut self, process: u64, rank: RankState, status: u8, what: &str) {
        let cause = format!("{} {what}", self.who(process, rank.host));
        let can_go_on = self.ending.deaths < Deaths::MOST && (self.ending.has_survivor || !self.ranks.is_empty());
        if self.settings.mpi_ft_enable && can_go_on && (!rank.has_left || status > 128) {
            self.ending.deaths += 1;
            self.terminal.say(&format!("{cause}; the job goes on without it"));
            return self.node.obey(Order::Death(process));
        }
        self.ending.crash = (rank.crash, Vec::new());
        self.end_after(if rank.has_left { LATE_GRACE } else { Duration::ZERO }, status, cause);
    }

    /// Fails the job if some rank will wait for one that has ended without starting MPI.
    pub(super) fn check_attendance(&mut self, id: u64) {
        let awaited = self.jobs.get(&id).filter(|job| (job.has_called_init || job.is_spawned) && !job.is_cancelled);
        if let Some((process, host)) = awaited.and_then(|job| job.absentee) {
            self.end(1, format!("{} exited without calling MPI_Init, which others wait for", self.who(process, host)));
        }
    }

    /// Gives the exit status.
    pub(super) fn explain_ending(&mut self) -> u8 {
        let Some((status, cause)) = self.ending.verdict.take() else { return 0 };
        let (frames, mut others) = std::mem::take(&mut self.ending.crash);
        others.sort_unstable();
        let others = if others.is_empty() {
            String::new()
        } else {
            format!("; the same happened to {}", self.name_ranks(&others))
        };
        if !cause.is_empty() {
            self.terminal.say(&format!("{cause}{others}\n{}", Symbols::default().backtrace(&frames)));
        }
        status
    }
}

fn same_place(ours: &[Frame], theirs: &[Frame]) -> bool {
    let place = |frames: &[Frame]| frames.first().map(|frame| (frame.file.clone(), frame.address - frame.base));
    place(ours).is_some() && place(ours) == place(theirs)
}

/// The status that a rank's end gives the job, and what happened, unless all is well.
fn failure(rank: &RankState, status: ExitStatus) -> Option<(u8, String)> {
    let when = if rank.has_left { " after MPI_Finalize" } else { "" };
    Some(match (status.signal(), status.code().unwrap_or(0)) {
        (Some(libc::SIGKILL), _) => {
            (137, format!("was killed by SIGKILL (signal 9){when}; if nobody sent that, the host is out of memory"))
        }
        (Some(signal), _) => {
            let when =
                if rank.has_left { " after MPI_Finalize, in the rest of the program or during its exit" } else { "" };
            (128 + signal as u8, format!("died of {}{when}", signal_name(signal)))
        }
        (None, code) if rank.is_inside => {
            (code.max(1) as u8, format!("exited with status {code} without calling MPI_Finalize"))
        }
        (None, 0) => return None,
        (None, code) => (code as u8, format!("exited with status {code}{when}")),
    })
}
