//! Notices a program that tests or probes again and again, while nothing moves.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tutti_engine::Engine;
use tutti_sys::Lock;

const FIRST_REPORT: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A loop whose rounds take so long has each of its tests looked at.
const SLOW_ROUND: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct IdleTests {
    /// The nanoseconds of the coarse clock at the last look.
    tick: AtomicU64,
    series: Lock<Series>,
}

#[derive(Default)]
struct Series {
    /// The engine's count, as it has been all the time.
    moves: Option<u64>,
    began: Duration,
    last_look: Duration,
    next_report: Duration,
}

pub(crate) struct Report {
    pub moves: u64,
    /// If the loop goes on, the next report comes within this time.
    pub holds: Duration,
}

impl IdleTests {
    /// Follows one in some tests that have found nothing.
    #[inline]
    pub fn look(&self, engine: &Engine) -> Option<Report> {
        let now = clock_gettime(ClockId::MonotonicCoarse);
        if self.tick.load(Relaxed) == now.tv_nsec as u64 {
            return None;
        }
        self.tick.store(now.tv_nsec as u64, Relaxed);
        self.look_closely(engine, now.try_into().ok()?)
    }

    #[cold]
    fn look_closely(&self, engine: &Engine, now: Duration) -> Option<Report> {
        let moves = engine.moves();
        let mut series = self.series.lock();
        let gap = now.saturating_sub(std::mem::replace(&mut series.last_look, now));
        if gap >= SLOW_ROUND {
            engine.make_way_at_next_test();
        }
        if series.moves.replace(moves) != Some(moves) {
            series.began = now;
            series.next_report = now + FIRST_REPORT;
        }
        if now < series.next_report {
            return None;
        }
        let pause = ((now - series.began) / 8).clamp(FIRST_REPORT, LONGEST_PAUSE);
        series.next_report = now + pause;
        Some(Report { moves, holds: 2 * (pause + gap.min(LONGEST_PAUSE)) })
    }
}
