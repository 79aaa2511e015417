//! What the end of a rank or the loss of a host means for the launch.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use tutti_boot::abort_status;
use tutti_boot::stack::Stack;
use tutti_shm::FailedProcesses;

use super::ending::Cause;
use super::jobs::{Phase, RankState};
use super::state::Head;
use crate::diagnosis::Symbols;
use crate::protocol::{HostId, JobKey, Order, RankId};
use crate::sys::signals;

/// For so long after a failure that does not hold them up, the other ranks may go on: to write their results, to print
/// why none of them starts MPI, or to finish disconnecting.
const LATE_GRACE: Duration = Duration::from_secs(2);
/// For so long after the loss of a host, the ranks of the others are waited for.
const LOST_HOST_WAIT: Duration = Duration::from_millis(200);

impl Head {
    fn who(&self, rank: RankId, host: HostId) -> String {
        format!("{} on host {}", self.jobs.name(&[rank]), self.planner.hosts.name(host))
    }

    pub(super) fn aborted(&mut self, id: RankId, code: i32, message: &str, stack: &Stack) {
        if self.ending.has_begun() {
            // After an interrupt, an error may only be about a peer that has ended. A call is the program's own wish.
            if self.is_interrupted() && message.starts_with("MPI_Abort") {
                self.end(abort_status(code), String::new());
            }
            return;
        }
        let rank = &self.jobs.ranks[&id];
        let mut symbols = Symbols::default();
        let message = symbols.render_with_sites(message, &self.jobs.sites, id.job);
        let text =
            format!("{} aborted the job: {message}{}", self.who(id, rank.host), symbols.call_site(stack).lines());
        self.fail(id, &rank.connections.clone(), Duration::ZERO, Cause::new(abort_status(code), text));
    }

    pub(super) fn exited(&mut self, id: RankId, status: ExitStatus) {
        self.terminal.rank_has_ended(id);
        let Some(rank) = self.jobs.ranks.remove(&id) else { return };
        if self.options.shows.exit_codes {
            let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
            self.exit_codes.entry(rank.host).or_default().insert(id, code);
        }
        if let Some(cause) = &mut self.ending.cause {
            if is_same_place(&rank.crash, &cause.stack) {
                cause.alike.push(id);
            }
        } else if let Some((code, what)) = failure(rank.phase, status) {
            let text = format!("{} {what}", self.who(id, rank.host));
            self.rank_failed(id, rank, status, Cause::new(code, text));
        } else if rank.has_called_init {
            self.failures.has_survivor = true;
        } else {
            self.jobs.state(id.job).absentee = Some((id, rank.host));
            self.check_attendance(id.job);
        }
        self.announce_address(id);
        self.jobs.forget_if_ended(id.job);
        if id.job != self.jobs.first && self.jobs.ranks_of(id.job).next().is_none() {
            self.watched.retain(|rank| rank.job != id.job);
            self.node.obey(Order::ForgetAddresses(id.job));
        }
    }

    fn rank_failed(&mut self, id: RankId, rank: RankState, status: ExitStatus, cause: Cause) {
        let is_signal = cause.status > 128;
        let is_survivable = self.settings.mpi_ft_enable
            && self.failures.announced < FailedProcesses::MOST
            && (self.failures.has_survivor || !self.jobs.ranks.is_empty())
            && (rank.phase != Phase::Finalized || is_signal)
            && !self.jobs.state(id.job).has_failed;
        if is_survivable {
            self.failures.announced += 1;
            self.terminal.say(&format!("{}; the job goes on without it", cause.text));
            return self.node.obey(Order::AnnounceFailure(id));
        }
        let grace = match rank.phase {
            Phase::Finalized => LATE_GRACE,
            Phase::Starting if !is_signal && !self.jobs.state(id.job).has_called_init => LATE_GRACE,
            // A program that leaves out `MPI_Finalize` does so on all ranks.
            Phase::Initialized if status.success() => LATE_GRACE,
            _ => Duration::ZERO,
        };
        self.fail(id, &rank.connections, grace, Cause { stack: rank.crash, ..cause });
    }

    /// Ends a rank's job and those that the rank is connected to. The end of the first job is that of the launch.
    fn fail(&mut self, id: RankId, connections: &[JobKey], grace: Duration, mut cause: Cause) {
        let is_consequence = self.jobs.state(id.job).has_failed;
        if id.job == self.jobs.first || connections.contains(&self.jobs.first) {
            if is_consequence {
                let text = format!("{} was still connected when its job failed", self.jobs.name(&[id]));
                cause = Cause::new(self.failures.spawned_status.unwrap_or(cause.status), text);
            }
            return self.ending.schedule(self.now() + grace, cause);
        }
        if !is_consequence {
            self.failures.spawned_status.get_or_insert(cause.status);
            let backtrace = Symbols::default().backtrace(&cause.stack);
            self.terminal.say(&format!("{}\n{backtrace}  the jobs that it is not connected to go on", cause.text));
        }
        for &job in connections.iter().chain([&id.job]) {
            let is_disconnecting = self.jobs.ranks_of(job).any(|rank| rank.connections.contains(&self.jobs.first));
            let kill_at = self.now() + if is_disconnecting { LATE_GRACE } else { grace };
            if let Some(state) = self.jobs.states.get_mut(&job).filter(|state| !state.has_failed) {
                state.has_failed = true;
                state.kill_at = Some(kill_at);
            }
        }
    }

    /// Fails the launch if some rank will wait for one that has ended without starting MPI.
    pub(super) fn check_attendance(&mut self, job: JobKey) {
        let state = self.jobs.state(job);
        let is_awaited = (state.has_called_init || state.is_spawned) && !state.is_cancelled && !state.has_failed;
        if let Some((rank, host)) = state.absentee.filter(|_| is_awaited)
            && !self.ending.has_begun()
        {
            self.end(1, format!("{} exited without calling MPI_Init, which others wait for", self.who(rank, host)));
        }
    }

    pub(super) fn lost(&mut self, hosts: &[HostId], problem: String) {
        self.jobs.ranks.retain(|_, rank| !hosts.contains(&rank.host));
        if self.is_interrupted() {
            return self.terminal.say(&problem);
        }
        self.end(1, problem);
        self.ending.give_up_by(self.now() + LOST_HOST_WAIT);
    }

    /// Kills the ranks whose time is up.
    pub(super) fn kill_overdue(&mut self) {
        let now = self.now();
        if self.ending.is_due(now) {
            self.node.obey(Order::Kill(None));
        }
        for (job, state) in &mut self.jobs.states {
            if state.kill_at.take_if(|time| *time <= now).is_some() {
                self.node.obey(Order::Kill(Some(*job)));
            }
        }
    }

    /// Gives the exit status.
    pub(super) fn explain_ending(&mut self) -> u8 {
        let Some(Cause { status, mut text, stack, mut alike }) = self.ending.cause.take() else {
            return self.failures.spawned_status.unwrap_or(0);
        };
        if !alike.is_empty() {
            alike.sort_unstable();
            text += &format!("; the same happened to {}", self.jobs.name(&alike));
        }
        if !text.is_empty() {
            self.terminal.say(&format!("{text}\n{}", Symbols::default().backtrace(&stack)));
        }
        status
    }
}

fn is_same_place(ours: &Stack, theirs: &Stack) -> bool {
    !ours.code.is_empty() && ours.code.first() == theirs.code.first()
}

/// The status that a rank's end gives the launch, and what happened, unless all is well.
fn failure(phase: Phase, status: ExitStatus) -> Option<(u8, String)> {
    let when = if phase == Phase::Finalized { " after MPI_Finalize" } else { "" };
    Some(match (status.signal(), status.code().unwrap_or(0)) {
        (Some(libc::SIGKILL), _) => {
            (137, format!("was killed by SIGKILL (signal 9){when}; if nobody sent that, the host is out of memory"))
        }
        (Some(signal), _) => {
            let place = if when.is_empty() { "" } else { ", in the rest of the program or during its exit" };
            (128 + signal as u8, format!("died of {}{when}{place}", signals::name(signal)))
        }
        (None, code) if phase == Phase::Initialized => {
            (code.max(1) as u8, format!("exited with status {code} without calling MPI_Finalize"))
        }
        (None, 0) => return None,
        (None, code) => (code as u8, format!("exited with status {code}{when}")),
    })
}
