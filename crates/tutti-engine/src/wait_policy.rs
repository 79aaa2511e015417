//! What a process has learnt about waiting on this host.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use tutti_shm::ControlBlock;

use crate::config::Config;

/// A yield that takes this long gave the core to a process that does not give it back.
const SLOW_YIELD: Duration = Duration::from_millis(2);
/// For so long after a slow yield, waits sleep instead. A sleeper is woken ahead of such a process.
const YIELD_BAN: Duration = Duration::from_millis(20);

const STALL_TIME: Duration = Duration::from_millis(500);
/// Under `--check` a job may stand still until the launcher knows that. In a large one, it must not hear too much.
const CHECKED_STALL_TIME: Duration = Duration::from_millis(40);
const CHECKED_STALL_TIME_PER_RANK: Duration = Duration::from_millis(1);

pub(crate) struct WaitPolicy {
    /// A wait in which nothing has moved for so long has stalled. No sleep is longer.
    pub(crate) stall_time: Duration,
    /// Zero if others need the core.
    pub(crate) spin_time: Duration,
    /// Whether a call may spin for a moment.
    pub(crate) may_spin: bool,
    /// How many tests have found nothing since the last sweep.
    pub(crate) idle_tests: AtomicU32,
    /// There is a transport that cannot wake a sleeper.
    pub(crate) must_poll: AtomicBool,
    origin: Instant,
    /// In microseconds from `origin`.
    yields_banned_until: AtomicU64,
}

impl WaitPolicy {
    pub(crate) fn new(config: &Config) -> WaitPolicy {
        let may_spin = !config.settings.mpi_yield_when_idle && config.settings.mpi_spin_time > 0;
        let spin_micros = if may_spin && !config.is_oversubscribed { config.settings.mpi_spin_time } else { 0 };
        let checked_stall_time = CHECKED_STALL_TIME + CHECKED_STALL_TIME_PER_RANK * config.job_size;
        WaitPolicy {
            stall_time: if config.settings.mpi_check { checked_stall_time.min(STALL_TIME) } else { STALL_TIME },
            spin_time: Duration::from_micros(spin_micros),
            may_spin,
            idle_tests: 0.into(),
            must_poll: false.into(),
            origin: Instant::now(),
            yields_banned_until: 0.into(),
        }
    }

    /// Returns false, without yielding, if that has lately been costly.
    pub(crate) fn try_yield(&self, now: Instant, control: &ControlBlock) -> bool {
        let micros = |time: Instant| (time - self.origin).as_micros() as u64;
        if micros(now) < self.yields_banned_until.load(Relaxed) {
            return false;
        }
        control.rest(std::thread::yield_now);
        let after = Instant::now();
        if after - now > SLOW_YIELD {
            self.yields_banned_until.store(micros(after + YIELD_BAN), Relaxed);
        }
        true
    }
}

/// A core that polls without a pause takes the cache line back before its writer has stored to it, which costs one more
/// trip between the two.
#[inline(always)]
pub fn pause_between_polls() {
    std::hint::spin_loop();
}
