//! How a thread passes the time between polls: it spins, then yields, then sleeps.

use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::thread::yield_now;
use std::time::{Duration, Instant};

use tutti_shm::{Armed, ControlBlock};

use crate::{Config, Engine};

/// While spinning, the other lanes and the clock are looked at once in so many polls.
const POLLS_PER_SWEEP: u32 = 64;
/// They last about as long as a message takes to a distant core and back.
const EAGER_POLLS: u32 = 512;
/// Where others want the core, a peer that is about to send has done so within this many.
const CROWDED_POLLS: u32 = 96;
/// A core that has gone idle may come back slower, or in a virtual machine, beside a busy one.
const YIELD_TIME: Duration = Duration::from_millis(40);
/// Waking takes some 30 µs, which is lost in a wait this long.
const CROWDED_YIELD_TIME: Duration = Duration::from_millis(2);
const BACKGROUND_YIELD_TIME: Duration = Duration::from_micros(20);
/// A yield that takes this long gave the core to a process that does not give it back.
const SLOW_YIELD: Duration = Duration::from_millis(2);
/// For so long after a slow yield, waits sleep instead. A sleeper is woken ahead of such a process.
const YIELD_BAN: Duration = Duration::from_millis(20);
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);
const LONGEST_SLEEP: Duration = Duration::from_millis(500);
/// Nobody rings when a full ring gets room.
const LONGEST_BACKLOGGED_SLEEP: Duration = Duration::from_millis(2);
/// After so many tests that found nothing, the other lanes are looked at.
const TESTS_PER_SWEEP: u32 = 32;
/// On a crowded host it is after so many, and the core is given up too.
const TESTS_PER_YIELD: u32 = 8;

/// What a process has learnt about waiting on this host.
pub(crate) struct Patience {
    spin_time: Duration,
    /// Whether a call may spin for a moment.
    may_spin: bool,
    origin: Instant,
    /// In microseconds from `origin`.
    yields_banned_until: AtomicU64,
    idle_tests: AtomicU32,
    /// There is a link that cannot wake a sleeper.
    pub(crate) must_poll: AtomicBool,
}

impl Patience {
    pub(crate) fn new(config: &Config) -> Patience {
        let spins = !config.crowded && !config.settings.mpi_yield_when_idle;
        let spin_time = Duration::from_micros(if spins { config.settings.mpi_spin_time } else { 0 });
        Patience {
            spin_time,
            may_spin: !config.settings.mpi_yield_when_idle && config.settings.mpi_spin_time > 0,
            origin: Instant::now(),
            yields_banned_until: 0.into(),
            idle_tests: 0.into(),
            must_poll: false.into(),
        }
    }

    /// Returns false, without yielding, if that has lately been costly.
    fn try_yield(&self, now: Instant, station: &ControlBlock) -> bool {
        let micros = |time: Instant| (time - self.origin).as_micros() as u64;
        if micros(now) < self.yields_banned_until.load(Relaxed) {
            return false;
        }
        station.rest(yield_now);
        let after = Instant::now();
        if after - now > SLOW_YIELD {
            self.yields_banned_until.store(micros(after + YIELD_BAN), Relaxed);
        }
        true
    }
}

impl Engine {
    /// How often a blocking call may look for what it wants before it starts a proper wait. On a crowded host, more
    /// than once pays only if the peer that it needs has a core.
    #[inline(always)]
    pub fn eager_polls(&self, peer_is_running: impl FnOnce() -> bool) -> u32 {
        match (self.patience.may_spin, self.config().crowded) {
            (true, false) => EAGER_POLLS,
            (true, true) if peer_is_running() => CROWDED_POLLS,
            _ => 1,
        }
    }

    /// Follows a test that found nothing. The program may be waiting in a loop of its own, so now and then this says
    /// that it is time for [`Engine::make_way`], and goes on saying so until then.
    #[inline]
    pub fn count_idle_test(&self) -> bool {
        let tests = self.patience.idle_tests.load(Relaxed);
        self.patience.idle_tests.store(tests.wrapping_add(1), Relaxed); // a lost count is harmless
        tests >= TESTS_PER_SWEEP
    }

    pub fn make_way(&self) {
        let yields = self.patience.spin_time.is_zero();
        self.patience.idle_tests.store(if yields { TESTS_PER_SWEEP - TESTS_PER_YIELD } else { 0 }, Relaxed);
        self.progress();
        if yields {
            self.config().station.rest(yield_now);
        }
    }
}

/// A wait in which nothing has happened for a while.
#[derive(Clone, Copy)]
pub struct Stall {
    /// [`Engine::moves`], as it has been all that time.
    pub moves: u64,
    pub waited: Duration,
}

/// The state of one wait. The caller polls for what it wants, and pauses between polls.
pub struct Waiter<'a> {
    engine: &'a Engine,
    spin_time: Duration,
    yield_time: Duration,
    next_report: Duration,
    spins_left: u32,
    has_rested: bool,
    /// The engine's count of moves, and since when it has stood there.
    idle: Option<(u64, Instant)>,
    armed: Option<Armed>,
}

impl<'a> Waiter<'a> {
    #[inline]
    pub fn new(engine: &'a Engine) -> Waiter<'a> {
        let spin_time = engine.patience.spin_time;
        let spins_left = if spin_time.is_zero() { 0 } else { POLLS_PER_SWEEP };
        Waiter {
            engine,
            spin_time,
            yield_time: if spin_time.is_zero() { CROWDED_YIELD_TIME } else { YIELD_TIME },
            next_report: LONGEST_SLEEP,
            spins_left,
            has_rested: false,
            idle: None,
            armed: None,
        }
    }

    /// A wait that never spins, for a thread that should leave the cores to others.
    pub fn drowsy(engine: &'a Engine) -> Waiter<'a> {
        Waiter { spin_time: Duration::ZERO, yield_time: BACKGROUND_YIELD_TIME, spins_left: 0, ..Waiter::new(engine) }
    }

    /// `background` advances whatever else the process has under way above the engine. `stalled` is called before
    /// each long sleep, when everything has been polled and nothing has moved.
    #[inline(always)]
    pub fn pause(&mut self, background: impl FnOnce(), stalled: &mut dyn FnMut(Stall)) {
        if self.spins_left > 0 {
            self.spins_left -= 1;
        } else if !std::mem::replace(&mut self.has_rested, true) {
            // The caller polls before the sweep, which would move later messages out of their ring with an extra copy.
            self.rest(stalled);
        } else {
            self.has_rested = false;
            self.engine.sweep(self.armed.is_some());
            background();
        }
    }

    #[inline(never)]
    fn rest(&mut self, stalled: &mut dyn FnMut(Stall)) {
        let (engine, now, moves) = (self.engine, Instant::now(), self.engine.moves());
        let since = self.idle.filter(|idle| idle.0 == moves).map(|idle| idle.1);
        self.idle = Some((moves, since.unwrap_or(now)));
        self.next_report = if since.is_some() { self.next_report } else { LONGEST_SLEEP };
        let waited = now - since.unwrap_or(now);
        let (station, bell) = (&engine.config().station, &engine.config().station.bell);
        if let (Some(armed), Some(_)) = (self.armed.take(), since) {
            // Everything has been polled since the bell was armed, and nothing moved.
            if waited >= self.next_report {
                self.next_report = waited + (waited / 8).clamp(LONGEST_SLEEP / 2, 4 * LONGEST_SLEEP);
                stalled(Stall { moves, waited });
            }
            let must_poll = engine.is_backlogged() || engine.patience.must_poll.load(Relaxed);
            let longest = if must_poll { LONGEST_BACKLOGGED_SLEEP } else { LONGEST_SLEEP };
            let limit = waited.clamp(SHORTEST_SLEEP, longest);
            station.rest(|| match engine.sockets.get() {
                Some(sockets) => bell.sleep_at(&sockets.door, sockets.epoll.as_fd(), armed, limit),
                None => bell.sleep(armed, limit),
            });
        } else if waited < self.spin_time {
            std::hint::spin_loop();
            self.spins_left = POLLS_PER_SWEEP;
        } else if waited > self.spin_time + self.yield_time || !engine.patience.try_yield(now, station) {
            self.armed = Some(bell.arm());
        }
    }
}
