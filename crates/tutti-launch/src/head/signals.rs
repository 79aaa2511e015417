//! What the launcher does when it gets a signal.

use std::time::{Duration, Instant};

use super::ending::Cause;
use super::state::Head;
use crate::protocol::{LeftoverTimes, Order};
use crate::sys::guard::Arrival;
use crate::sys::signals::{self, INTERRUPTS, SignalSet};

/// A second SIGINT that comes sooner is the same one: `timeout` signals its child and then its whole group.
const ECHO_TIME: Duration = Duration::from_millis(100);
/// Ranks that take longer to handle an interrupt are said to be waited for.
const REMINDER_TIME: Duration = Duration::from_secs(2);
/// For so long, ranks may handle SIGTSTP before they are stopped.
const SUSPEND_TIME: Duration = Duration::from_millis(500);

impl Head {
    pub(super) fn handle_signal(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::ChildEnded => {}
            Arrival::Relayed(libc::SIGKILL) => self.force_end(libc::SIGKILL),
            Arrival::Relayed(libc::SIGINT) => {
                if self.signals.first_sigint.get_or_insert_with(Instant::now).elapsed() > ECHO_TIME {
                    self.force_end(libc::SIGINT);
                } else {
                    self.interrupt(libc::SIGINT);
                }
            }
            Arrival::Direct(signal) => self.interrupt(signal),
            Arrival::Relayed(signal) if INTERRUPTS.contains(signal) => self.interrupt(signal),
            Arrival::Relayed(signal) => {
                if [libc::SIGTSTP, libc::SIGCONT].contains(&signal) {
                    self.signals.is_suspended = signal == libc::SIGTSTP;
                    self.signals.stop_at = self.signals.is_suspended.then(|| self.node.now() + SUSPEND_TIME);
                }
                self.node.obey(Order::Signal(signal));
            }
        }
    }

    /// Passes on a signal that asks the job to end. It may come by several ways, and is passed on once.
    pub(super) fn interrupt(&mut self, signal: i32) {
        if self.signals.interrupts.contains(signal) {
            return;
        }
        self.signals.interrupts = self.signals.interrupts.with(SignalSet::of(&[signal]));
        if self.is_finishing {
            return self.force_end(signal);
        }
        self.node.obey(Order::Interrupt(signal));
        if !self.ending.has_begun() {
            let grace_end = self.now() + Duration::from_secs(self.settings.plm_grace_time);
            self.signals.grace_end = Some(grace_end);
            self.signals.remind_at = Some(self.now() + REMINDER_TIME);
            self.ending.schedule(grace_end, cause_of(signal));
        }
    }

    fn force_end(&mut self, signal: i32) {
        self.signals.is_forced = true;
        self.signals.is_suspended = false;
        self.ending.schedule(self.now(), cause_of(signal));
        if self.is_finishing {
            self.node.obey(Order::Finish(LeftoverTimes::default()));
        }
    }

    pub(super) fn keep_signal_time(&mut self) {
        if self.signals.stop_at.take_if(|time| *time <= self.node.now()).is_some() {
            self.node.obey(Order::Signal(libc::SIGSTOP));
        }
        let now = self.now();
        if self.jobs.ranks.is_empty() || self.is_finishing {
            return;
        }
        let grace = self.settings.plm_grace_time;
        if self.signals.grace_end.take_if(|time| *time <= now).is_some() {
            let first_job = self.jobs.ranks.keys().next().map(|rank| rank.job);
            let late: Vec<_> = self.jobs.ranks.keys().copied().filter(|rank| Some(rank.job) == first_job).collect();
            self.signals.remind_at = None;
            self.terminal
                .say(&format!("killing {}, still running after {grace} s (plm_grace_time)", self.jobs.name(&late)));
        } else if self.signals.remind_at.take_if(|time| *time <= now).is_some() {
            let advice = if self.signals.first_sigint.is_some() { "; another Ctrl-C ends the job at once" } else { "" };
            self.terminal.say(&format!("waiting up to {grace} s for the ranks to end{advice}"));
        }
    }
}

fn cause_of(signal: i32) -> Cause {
    Cause::new(128 + signal as u8, format!("the job was ended by {}", signals::name(signal)))
}
