//! Finds out where ranks are that have not said so. Each is stopped for a moment, as by a debugger, so no signal cuts its
//! system calls short, and a run that nobody asks about pays nothing.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tutti_boot::stack::{SCRIPT_SIGNAL, Stack};

use super::rank::Rank;
use super::unwinder::Unwinder;
use crate::protocol::{ProcessState, RankId, Report};
use crate::sys::processes::{self, Stat};
use crate::sys::signals;
use crate::sys::tracing::Tracee;

/// For so long, the threads are waited for. One that waits for a disk does not stop.
const STOP_TIME: Duration = Duration::from_secs(1);

pub fn survey(ranks: &BTreeMap<RankId, Rank>) -> Vec<Report> {
    let mut samples = Vec::new();
    for (id, rank) in ranks {
        // In a container, a rank's numbers for itself may be those of some other process here.
        let pid = rank.mpi_pid.filter(|pid| processes::descends_from(*pid, rank.pid)).unwrap_or(rank.pid);
        let own = |thread: Option<u32>| thread.filter(|thread| processes::has_thread(pid, *thread));
        let thread = own(rank.threads.main).unwrap_or(pid);
        let letter = Stat::of(thread).map_or('?', |thread| thread.state);
        let is_wanted = !rank.threads.is_blocked && rank.status.is_none();
        let tracee = if is_wanted { Tracee::interrupt(thread) } else { None };
        let script_thread = own(rank.threads.script).filter(|_| is_wanted && !matches!(letter, 'T' | 't'));
        let has_script = script_thread.is_some_and(|thread| signals::send_to_thread(pid, thread, SCRIPT_SIGNAL));
        samples.push((*id, ProcessState { pid, letter, stack: String::new(), has_script }, tracee));
    }
    let deadline = Instant::now() + STOP_TIME;
    let mut unwinder = Unwinder::default();
    let mut reports = Vec::new();
    for (id, mut state, mut tracee) in samples {
        if let Some(registers) = tracee.as_mut().and_then(|tracee| tracee.registers(deadline)) {
            state.stack = Stack { code: unwinder.unwind(state.pid, registers), ..Stack::default() }.encode();
        }
        reports.push(Report::Surveyed(id, state));
    }
    reports
}
