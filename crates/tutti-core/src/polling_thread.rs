//! A thread that answers other ranks while the program computes, for objects that must not wait for its next call.
//!
//! Unlike the progress thread, it is not woken by messages, which would slow all of them. It polls now and then.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tutti_base::{Result, error};
use tutti_coll::ProcessContext;

use crate::hooks::ProgressHooks;
use crate::tasks::Tasks;

/// After it has found work, the next request is probably on its way.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);
/// A transport need not look at all its connections in one sweep.
const SWEEPS_PER_POLL: u32 = 8;
/// A program that is communicating mostly answers by itself, and a poll would take its lanes' locks from it. But calls
/// that never wait look only at their own lane, so one poll in so many is made all the same.
const PAUSES_PER_POLL_WHILE_BUSY: u32 = 20;

/// The thread starts when it is asked for, and ends when it finds after a pause that nobody needs it. So objects that
/// follow each other closely share one. It runs no user code.
#[derive(Default)]
pub(crate) struct PollingThread {
    demand: Arc<Demand>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Demand {
    /// One for each guard, and one for the thread until it has decided to end.
    users: AtomicUsize,
    must_stop: AtomicBool,
}

/// While it lives, tasks and hooks advance even if the program makes no call.
pub struct PollingGuard(Arc<Demand>);

/// What the thread advances.
pub(crate) struct Polled {
    pub process: Arc<ProcessContext>,
    pub tasks: Arc<Tasks>,
    pub hooks: Arc<ProgressHooks>,
}

impl PollingThread {
    pub fn require(&self, polled: impl FnOnce() -> Polled) -> Result<PollingGuard> {
        let mut slot = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if self.demand.users.fetch_add(1, Relaxed) == 0 {
            if let Some(ended) = slot.take() {
                let _ = ended.join();
            }
            self.demand.users.store(2, Relaxed);
            let demand = self.demand.clone();
            let polled = polled();
            match tutti_sys::spawn_without_signals("tutti-poll", move || polled.poll_on(&demand)) {
                Ok(thread) => *slot = Some(thread),
                Err(cause) => {
                    self.demand.users.store(0, Relaxed);
                    return Err(error!(Other, "cannot start a thread: {cause}"));
                }
            }
        }
        Ok(PollingGuard(self.demand.clone()))
    }

    pub fn is_running(&self) -> bool {
        self.thread.lock().unwrap_or_else(PoisonError::into_inner).as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Ends the thread even if it still has guards.
    pub fn stop(&self) {
        self.demand.must_stop.store(true, Relaxed);
        if let Some(thread) = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

impl Drop for PollingThread {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Drop for PollingGuard {
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, Relaxed);
    }
}

impl Demand {
    /// Says whether the thread goes on.
    fn sleep(&self, pause: Duration) -> bool {
        thread::park_timeout(pause);
        !self.must_stop.load(Relaxed) && self.users.compare_exchange(1, 0, Relaxed, Relaxed).is_err()
    }
}

impl Polled {
    fn poll_on(&self, demand: &Demand) {
        let engine = &self.process.engine;
        let mut pause = LONGEST_PAUSE;
        let mut busy_pauses = 0;
        let mut moves = engine.moves();
        while demand.sleep(pause) {
            let is_busy = engine.moves() != moves;
            busy_pauses = if is_busy { (busy_pauses + 1) % PAUSES_PER_POLL_WHILE_BUSY } else { 0 };
            let has_worked = busy_pauses == 0 && self.poll();
            pause = match (is_busy, has_worked) {
                (true, _) => LONGEST_PAUSE,
                (false, true) => SHORTEST_PAUSE,
                (false, false) => LONGEST_PAUSE.min(2 * pause),
            };
            moves = engine.moves();
        }
    }

    /// Says whether anything has moved.
    fn poll(&self) -> bool {
        let engine = &self.process.engine;
        let moves = engine.moves();
        for _ in 0..SWEEPS_PER_POLL {
            self.hooks.run(engine);
            engine.sweep(true);
            self.tasks.advance(engine, false);
        }
        engine.moves() != moves
    }
}
