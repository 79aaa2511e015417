//! A thread that answers other ranks while the program computes, for objects that must not wait for its next call.
//!
//! Unlike the progress thread, it is not woken by messages, which would slow all of them. It polls now and then.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tutti_base::{Result, error};
use tutti_coll::ProcessContext;

use crate::tasks::Tasks;

/// After it has found work, the next request is probably on its way.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);
/// A transport need not look at all its connections in one sweep.
const SWEEPS_PER_POLL: u32 = 8;

/// It runs no user code, and is joined when its last owner drops it.
pub struct PollingThread {
    stop: Arc<AtomicBool>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

/// Lets all who need the thread share one.
#[derive(Default)]
pub(crate) struct PollingThreadSlot(Mutex<Weak<PollingThread>>);

impl PollingThreadSlot {
    pub fn get_or_start(&self, process: &Arc<ProcessContext>, tasks: &Arc<Tasks>) -> Result<Arc<PollingThread>> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(running) = slot.upgrade() {
            return Ok(running);
        }
        let started = Arc::new(PollingThread::start(process.clone(), tasks.clone())?);
        *slot = Arc::downgrade(&started);
        Ok(started)
    }

    pub fn is_running(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).strong_count() > 0
    }

    /// Ends the thread even if it still has owners.
    pub fn stop(&self) {
        let running = self.0.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
        if let Some(running) = running {
            running.stop();
        }
    }
}

impl PollingThread {
    fn start(process: Arc<ProcessContext>, tasks: Arc<Tasks>) -> Result<PollingThread> {
        let stop = Arc::<AtomicBool>::default();
        let its_stop = stop.clone();
        let thread = tutti_sys::spawn_without_signals("tutti-poll", move || poll_until(&its_stop, &process, &tasks))
            .map_err(|cause| error!(Other, "cannot start a thread to answer the other ranks: {cause}"))?;
        Ok(PollingThread { stop, thread: Mutex::new(Some(thread)) })
    }

    fn stop(&self) {
        self.stop.store(true, Relaxed);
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

fn poll_until(stop: &AtomicBool, process: &ProcessContext, tasks: &Tasks) {
    let engine = &process.engine;
    let mut pause = LONGEST_PAUSE;
    loop {
        let before_pause = engine.moves();
        thread::park_timeout(pause);
        if stop.load(Relaxed) {
            return;
        }
        let before_poll = engine.moves();
        for _ in 0..SWEEPS_PER_POLL {
            engine.sweep(true);
            tasks.advance(engine, false);
        }
        pause = if before_poll != before_pause {
            // The program is communicating, and should not be disturbed.
            LONGEST_PAUSE
        } else if engine.moves() != before_poll {
            SHORTEST_PAUSE
        } else {
            LONGEST_PAUSE.min(2 * pause)
        };
    }
}
