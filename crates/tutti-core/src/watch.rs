//! Tells the launcher about waits in which nothing moves, so that it can show them and prove a deadlock.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tutti_boot::stack::{Backtrace, Stack, has_uncaught_exception};
use tutti_boot::{Blocked, Native};
use tutti_engine::{Engine, Stall};
use tutti_sys::Lock;

const CONGESTION: &str = ", and makes senders wait, as its unexpected messages have reached pml_unexpected_limit";
/// The other threads are idle if they have run for less than one part in so many. A JVM's never rest wholly.
const IDLE_SHARE: u32 = 50;

#[derive(Default)]
pub(crate) struct Watch {
    waits: Lock<Waits>,
    pub releases: Lock<Releases>,
    /// Any thread of the program may call MPI.
    pub threaded: AtomicBool,
    /// A process that another launcher started may send to this one.
    pub open_to_outsiders: AtomicBool,
    /// The process would rather leave the job than be found in a deadlock.
    pub would_leave: AtomicBool,
}

impl Watch {
    /// Whether the launcher has been told of a wait that still lasts.
    pub fn is_stalled(&self) -> bool {
        !self.waits.lock().stalled.is_empty()
    }

    /// How many times a stall has begun or ended.
    pub fn stall_changes(&self) -> u64 {
        self.waits.lock().changes
    }
}

/// Under `--check`, the launcher lets the operations that are held back go whenever the job stands still.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Releases {
    pub count: u64,
    /// At how many of those times no thread could have gone on.
    pub proven: u64,
    /// [`Watch::stall_changes`] during the last of those standstills.
    pub stall_changes: u64,
}

#[derive(Default)]
struct Waits {
    stalled: Vec<StalledWait>,
    /// Counts the beginnings and ends of stalls.
    changes: u64,
}

struct StalledWait {
    number: u64,
    /// The engine's moves when it last stalled, and the launcher's round that it knew then.
    moves: u64,
    round: u64,
}

/// What the runtime knows at a stall.
pub(crate) struct Situation {
    /// How many threads the library has.
    pub own_threads: usize,
    /// Whether one is within a task, such as a write.
    pub is_working: bool,
    pub text: String,
    pub unmatched: String,
}

/// One wait that has stalled.
pub(crate) struct Stalled<'a> {
    watch: &'a Watch,
    launcher: &'a Native,
    number: u64,
    round: u64,
    /// The launcher's count at the last report.
    proofs: Option<u64>,
    stack: Stack,
    /// How long it had waited at its last report, and how long the other threads had run.
    last_times: (Duration, Duration),
}

impl<'a> Stalled<'a> {
    pub fn new(watch: &'a Watch, launcher: &'a Native) -> Stalled<'a> {
        let mut waits = watch.waits.lock();
        waits.changes += 1;
        let number = waits.changes;
        drop(waits);
        let stack = Backtrace::of_wait().locate();
        Stalled {
            watch,
            launcher,
            number,
            round: 0,
            proofs: None,
            stack,
            last_times: (Duration::ZERO, time_of_other_threads()),
        }
    }

    pub fn report(&mut self, stall: Stall, engine: &Engine, situation: Situation) {
        let statistics = engine.statistics();
        let mut waits = self.watch.waits.lock();
        waits.stalled.retain(|wait| wait.number != self.number);
        waits.stalled.push(StalledWait { number: self.number, moves: stall.moves, round: self.round });
        let rounds: Vec<u64> =
            waits.stalled.iter().filter(|wait| wait.moves == stall.moves).map(|wait| wait.round).collect();
        let stall_changes = waits.changes;
        drop(waits);
        let threads = || std::fs::read_dir("/proc/self/task").map(Iterator::count).ok();
        // The other threads of a process that is ending MPI will send nothing.
        let wants_release = self.watch.would_leave.load(Relaxed);
        let all_wait = wants_release
            || !self.watch.threaded.load(Relaxed)
            || threads() == Some(rounds.len() + situation.own_threads);
        let may_move = situation.is_working || statistics.is_backlogged || self.watch.open_to_outsiders.load(Relaxed);
        let is_stuck = !may_move && engine.moves() == stall.moves;
        let congestion = if statistics.is_congested { CONGESTION } else { "" };
        let is_busy = self.have_others_run(stall.waited);
        let search = self.launcher.report_blocked(Blocked {
            stamp: stall.moves.wrapping_add(stall_changes),
            round: rounds.into_iter().min().filter(|_| is_stuck),
            balance: statistics.balance(),
            wants_release,
            has_other_threads: !all_wait,
            is_busy,
            has_died: has_uncaught_exception(),
            text: &format!("{}{congestion}", situation.text),
            unmatched: &situation.unmatched,
            stack: &self.stack,
        });
        self.round = search.round;
        let proofs_before = self.proofs.replace(search.proofs);
        let mut releases = self.watch.releases.lock();
        if releases.count < search.releases {
            // A proof from before this stall says nothing about it.
            let is_proven = proofs_before.is_some_and(|before| before < search.proofs);
            *releases =
                Releases { count: search.releases, proven: releases.proven + u64::from(is_proven), stall_changes };
            engine.config().control.doorbell.ring();
        }
    }

    fn have_others_run(&mut self, waited: Duration) -> bool {
        let run = time_of_other_threads();
        let (waited_before, run_before) = std::mem::replace(&mut self.last_times, (waited, run));
        run.saturating_sub(run_before) > waited.saturating_sub(waited_before) / IDLE_SHARE
    }
}

fn time_of_other_threads() -> Duration {
    let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default();
    read(ClockId::ProcessCPUTime).saturating_sub(read(ClockId::ThreadCPUTime))
}

impl Drop for Stalled<'_> {
    fn drop(&mut self) {
        let mut waits = self.watch.waits.lock();
        waits.stalled.retain(|wait| wait.number != self.number);
        waits.changes += 1;
        drop(waits);
        self.launcher.report_unblocked();
    }
}
