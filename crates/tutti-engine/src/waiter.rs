//! How a thread passes the time between polls: it spins, then yields, then sleeps.

use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tutti_base::Instrument;
use tutti_shm::Armed;

use crate::engine::Engine;
use crate::idle_clock;
use crate::wait_policy::pause_between_polls;

/// While spinning, the other lanes and the clock are looked at once in so many polls.
const POLLS_PER_SWEEP: u32 = 32;
/// They last somewhat longer than a message takes to a distant core and back.
const EAGER_POLLS: u32 = 64;
/// Where others want the core, a peer that is about to send has done so within this many.
const OVERSUBSCRIBED_POLLS: u32 = 8;
/// A core that has gone idle may come back slower, or in a virtual machine, beside a busy one.
const YIELD_TIME: Duration = Duration::from_millis(40);
/// Waking takes some 30 µs, which is lost in a wait this long.
const OVERSUBSCRIBED_YIELD_TIME: Duration = Duration::from_millis(2);
const BACKGROUND_YIELD_TIME: Duration = Duration::from_micros(20);
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);
const LONGEST_TIME_BETWEEN_REPORTS: Duration = Duration::from_secs(2);
/// Nobody rings when a full ring gets room.
const LONGEST_BACKLOGGED_SLEEP: Duration = Duration::from_millis(2);
/// After so many tests that found nothing, the other lanes are looked at.
const TESTS_PER_SWEEP: u32 = 32;
/// On an oversubscribed host it is after so many, and the core is given up too.
const TESTS_PER_YIELD: u32 = 8;

impl Engine {
    /// How often a blocking call may look for what it wants before it starts a proper wait. On an oversubscribed host,
    /// more than once pays only if the peer that it needs has a core.
    #[inline(always)]
    pub fn eager_polls(&self, is_peer_running: impl FnOnce() -> bool) -> u32 {
        if !self.wait_policy.may_spin {
            1
        } else if !self.config().is_oversubscribed {
            EAGER_POLLS
        } else if is_peer_running() {
            OVERSUBSCRIBED_POLLS
        } else {
            1
        }
    }

    /// Follows a test that found nothing. The program may be waiting in a loop of its own, so now and then this says
    /// that it is time for [`Engine::make_way`], and goes on saying so until then.
    #[inline]
    pub fn count_idle_test(&self) -> bool {
        let tests = self.wait_policy.idle_tests.load(Relaxed);
        self.wait_policy.idle_tests.store(tests.wrapping_add(1), Relaxed); // a lost count is harmless
        tests >= TESTS_PER_SWEEP
    }

    pub fn make_way_at_next_test(&self) {
        self.wait_policy.idle_tests.store(TESTS_PER_SWEEP, Relaxed);
    }

    pub fn make_way(&self) {
        let yields = self.wait_policy.spin_time.is_zero();
        self.wait_policy.idle_tests.store(if yields { TESTS_PER_SWEEP - TESTS_PER_YIELD } else { 0 }, Relaxed);
        self.progress();
        if yields {
            self.config().control.rest(std::thread::yield_now);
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
        let spin_time = engine.wait_policy.spin_time;
        Waiter {
            engine,
            spin_time,
            yield_time: if spin_time.is_zero() { OVERSUBSCRIBED_YIELD_TIME } else { YIELD_TIME },
            next_report: Duration::ZERO,
            spins_left: if spin_time.is_zero() { 0 } else { POLLS_PER_SWEEP },
            has_rested: false,
            idle: None,
            armed: None,
        }
    }

    /// A wait that never spins, for a thread that should leave the cores to others.
    pub fn in_background(engine: &'a Engine) -> Waiter<'a> {
        Waiter { spin_time: Duration::ZERO, yield_time: BACKGROUND_YIELD_TIME, spins_left: 0, ..Waiter::new(engine) }
    }

    /// `background` advances whatever else the process has under way above the engine. `on_stall` is called before
    /// each long sleep, when everything has been polled and nothing has moved.
    #[inline(always)]
    pub fn pause(&mut self, background: impl FnOnce(), on_stall: &mut dyn FnMut(Stall)) {
        if self.spins_left > 0 {
            self.spins_left -= 1;
            pause_between_polls();
        } else if self.has_rested {
            self.has_rested = false;
            self.engine.sweep(self.armed.is_some());
            background();
        } else {
            // The caller polls before the sweep, which would move later messages out of their ring with an extra copy.
            self.has_rested = true;
            self.rest(on_stall);
        }
    }

    #[inline(never)]
    fn rest(&mut self, on_stall: &mut dyn FnMut(Stall)) {
        let now = Instant::now();
        let moves = self.engine.moves();
        let stall_time = self.engine.wait_policy.stall_time;
        let armed = self.armed.take();
        let since = match self.idle {
            Some((known, since)) if known == moves => Some(since),
            _ => None,
        };
        if since.is_none() {
            self.idle = Some((moves, now));
            self.next_report = stall_time;
        }
        let waited = now - since.unwrap_or(now);
        let control = &self.engine.config().control;
        if let Some(armed) = armed.filter(|_| since.is_some()) {
            // Everything has been polled since the doorbell was armed, and nothing moved.
            if waited >= self.next_report {
                self.next_report = waited + (waited / 8).clamp(stall_time / 2, LONGEST_TIME_BETWEEN_REPORTS);
                on_stall(Stall { moves, waited });
            }
            self.sleep(armed, waited);
        } else if waited < self.spin_time {
            self.spins_left = POLLS_PER_SWEEP;
        } else if waited > self.spin_time + self.yield_time || !self.engine.wait_policy.try_yield(now, control) {
            self.armed = Some(control.doorbell.arm());
        }
        if Instrument::Profile.is_on() {
            idle_clock::count_rest(now, since.is_some());
        }
    }

    fn sleep(&self, armed: Armed, waited: Duration) {
        let engine = self.engine;
        let must_poll = engine.is_backlogged() || engine.wait_policy.must_poll.load(Relaxed);
        let limit = waited
            .clamp(SHORTEST_SLEEP, if must_poll { LONGEST_BACKLOGGED_SLEEP } else { engine.wait_policy.stall_time });
        let control = &engine.config().control;
        control.rest(|| match engine.listening.get() {
            Some(sockets) => control.doorbell.sleep_or_poll(&sockets.wake_socket, sockets.epoll.as_fd(), armed, limit),
            None => control.doorbell.sleep(armed, limit),
        });
    }
}
