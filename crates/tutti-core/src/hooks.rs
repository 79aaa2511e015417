//! Work that lies in shared memory, and that a notification in this process's control block announces.
//!
//! A notification stays set for many polls, in which its hooks keep running. So a peer with a stream of requests need
//! not write it again, which would cost each request another trip of a cache line.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_engine::Engine;
use tutti_shm::Notification;
use tutti_sys::Lock;

const POLLS_PER_CLEARING: u32 = 1024;

/// It runs within any call that waits or tests, and on the library's threads, so it must not wait itself.
pub trait ProgressHook: Send + Sync {
    /// Says whether it has done anything.
    fn run(&self) -> bool;
}

#[derive(Default)]
pub struct ProgressHooks {
    state: Lock<State>,
    notifications_given: AtomicU32,
}

#[derive(Default)]
struct State {
    by_notification: Vec<Vec<Arc<dyn ProgressHook>>>,
    polls: u32,
}

/// Once this has been dropped, its hook runs no more.
pub struct HookGuard {
    hooks: Arc<ProgressHooks>,
    notification: Notification,
    hook: Arc<dyn ProgressHook>,
}

impl ProgressHooks {
    /// A notification for a new hook. There are few, so hooks take them in turn.
    pub fn next_notification(&self) -> Notification {
        Notification::new(self.notifications_given.fetch_add(1, Relaxed))
    }

    pub fn add(self: &Arc<Self>, notification: Notification, hook: Arc<dyn ProgressHook>) -> HookGuard {
        let mut state = self.state.lock();
        state.by_notification.resize_with(Notification::COUNT, Vec::new);
        state.by_notification[notification.number() as usize].push(hook.clone());
        HookGuard { hooks: self.clone(), notification, hook }
    }

    #[inline(always)]
    pub fn run(&self, engine: &Engine) {
        if engine.config().control.has_notifications() {
            self.run_notified(engine);
        }
    }

    #[inline(never)]
    fn run_notified(&self, engine: &Engine) {
        let Some(mut state) = self.state.try_lock() else { return };
        state.polls = (state.polls + 1) % POLLS_PER_CLEARING;
        let mut has_worked = false;
        for notification in engine.config().control.notifications(state.polls == 0) {
            for hook in state.by_notification.get(notification.number() as usize).into_iter().flatten() {
                has_worked |= hook.run();
            }
        }
        if has_worked {
            engine.note_progress(0);
        }
    }
}

impl Drop for HookGuard {
    fn drop(&mut self) {
        let mut state = self.hooks.state.lock();
        state.by_notification[self.notification.number() as usize].retain(|hook| !Arc::ptr_eq(hook, &self.hook));
    }
}
