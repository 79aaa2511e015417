//! Tells the launcher about waits in which nothing moves, so that it can show them and prove a deadlock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tutti_boot::{Blocked, Native, backtrace};
use tutti_engine::{Engine, Stall};
use tutti_sys::Lock;

const CONGESTION: &str = ", and makes senders wait, as its unexpected messages have reached pml_unexpected_limit";

#[derive(Default)]
pub(crate) struct Watch {
    waits: Lock<Waits>,
    pub releases: AtomicU64,
    /// Any thread of the program may call MPI.
    pub threaded: AtomicBool,
    /// A process that another launcher started may send to this one.
    pub open_to_outsiders: AtomicBool,
    /// The process would rather leave the job than be found in a deadlock.
    pub would_leave: AtomicBool,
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

/// One wait that has stalled.
pub(crate) struct Stalled<'a> {
    watch: &'a Watch,
    launcher: &'a Native,
    number: u64,
    round: u64,
    frames: Vec<usize>,
}

impl<'a> Stalled<'a> {
    pub fn new(watch: &'a Watch, launcher: &'a Native) -> Stalled<'a> {
        let mut waits = watch.waits.lock();
        waits.changes += 1;
        let number = waits.changes;
        drop(waits);
        Stalled { watch, launcher, number, round: 0, frames: backtrace() }
    }

    /// `own_threads` is how many threads the library has. `is_working` says that one is within a task, such as a write.
    pub fn report(&mut self, stall: Stall, engine: &Engine, own_threads: usize, is_working: bool, text: &str) {
        let statistics = engine.statistics();
        let mut waits = self.watch.waits.lock();
        waits.stalled.retain(|wait| wait.number != self.number);
        waits.stalled.push(StalledWait { number: self.number, moves: stall.moves, round: self.round });
        let rounds: Vec<u64> =
            waits.stalled.iter().filter(|wait| wait.moves == stall.moves).map(|wait| wait.round).collect();
        let stamp = stall.moves.wrapping_add(waits.changes);
        drop(waits);
        let threads = || std::fs::read_dir("/proc/self/task").map(Iterator::count).ok();
        // The other threads of a process that is ending MPI will send nothing.
        let wants_release = self.watch.would_leave.load(Relaxed);
        let all_wait =
            wants_release || !self.watch.threaded.load(Relaxed) || threads() == Some(rounds.len() + own_threads);
        let may_move = is_working || statistics.is_backlogged || self.watch.open_to_outsiders.load(Relaxed);
        let is_stuck = all_wait && !may_move && engine.moves() == stall.moves;
        let congestion = if statistics.is_congested { CONGESTION } else { "" };
        let (round, releases) = self.launcher.report_blocked(Blocked {
            stamp,
            round: rounds.into_iter().min().filter(|_| is_stuck),
            balance: statistics.balance(),
            wants_release,
            text: &format!("{text}{congestion}"),
            frames: &self.frames,
        });
        self.round = round;
        if self.watch.releases.fetch_max(releases, Relaxed) < releases {
            engine.config().control.doorbell.ring();
        }
    }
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
