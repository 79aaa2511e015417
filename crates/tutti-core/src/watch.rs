//! Tells the launcher about waits in which nothing moves, so that it can show them and prove a deadlock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tutti_boot::{Blocked, Native, backtrace};
use tutti_engine::{Engine, Stall, Statistics};
use tutti_sys::Lock;

#[derive(Default)]
pub(crate) struct Watch {
    waits: Lock<Waits>,
    pub releases: AtomicU64,
    /// Any thread of the program may call MPI.
    pub threaded: AtomicBool,
    /// A process that another launcher started may send to this one.
    pub open_to_outsiders: AtomicBool,
}

#[derive(Default)]
struct Waits {
    /// For each stalled wait: its number, the engine's moves when it last stalled, and the round that it knew then.
    stalled: Vec<(u64, u64, u64)>,
    /// Counts the beginnings and ends of stalls.
    changes: u64,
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
        let (statistics, mut waits) = (engine.statistics(), self.watch.waits.lock());
        waits.stalled.retain(|wait| wait.0 != self.number);
        waits.stalled.push((self.number, stall.moves, self.round));
        let rounds: Vec<u64> = waits.stalled.iter().filter(|wait| wait.1 == stall.moves).map(|wait| wait.2).collect();
        let stamp = stall.moves.wrapping_add(waits.changes);
        drop(waits);
        let threads = || std::fs::read_dir("/proc/self/task").map(Iterator::count).ok();
        let all_wait = !self.watch.threaded.load(Relaxed) || threads() == Some(rounds.len() + own_threads);
        let is_stuck = all_wait && !is_working && !statistics.backlogged && !self.watch.open_to_outsiders.load(Relaxed);
        let round = rounds.into_iter().min().filter(|_| is_stuck && engine.moves() == stall.moves);
        let releases;
        (self.round, releases) = self.launcher.report_blocked(Blocked {
            stamp,
            round,
            balance: balance(statistics),
            text,
            frames: &self.frames,
        });
        if self.watch.releases.fetch_max(releases, Relaxed) < releases {
            engine.config().station.bell.ring();
        }
    }
}

impl Drop for Stalled<'_> {
    fn drop(&mut self) {
        let mut waits = self.watch.waits.lock();
        waits.stalled.retain(|wait| wait.0 != self.number);
        waits.changes += 1;
        drop(waits);
        self.launcher.report_unblocked();
    }
}

pub(crate) fn balance(statistics: Statistics) -> i64 {
    [statistics.tcp_bytes, statistics.fabric_bytes]
        .iter()
        .map(|[written, read]| written.wrapping_sub(*read) as i64)
        .sum()
}
