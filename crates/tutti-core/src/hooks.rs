//! Work that processes of this host leave for this one in shared memory, and announce with a notification.

use std::sync::Arc;

use tutti_engine::Engine;
use tutti_shm::Notifications;
use tutti_sys::Lock;

/// It runs within any call that waits or tests, so it must not wait itself.
pub trait ProgressHook: Send + Sync {
    fn run(&self, notifications: Notifications);
}

#[derive(Default)]
pub struct ProgressHooks(Lock<Vec<Arc<dyn ProgressHook>>>);

/// Once this has been dropped, its hook runs no more.
pub struct HookGuard {
    hooks: Arc<ProgressHooks>,
    hook: Arc<dyn ProgressHook>,
}

impl ProgressHooks {
    pub fn add(self: &Arc<Self>, hook: Arc<dyn ProgressHook>) -> HookGuard {
        self.0.lock().push(hook.clone());
        HookGuard { hooks: self.clone(), hook }
    }

    #[inline(always)]
    pub fn run(&self, engine: &Engine) {
        if engine.config().control.has_notifications() {
            self.run_all(engine);
        }
    }

    #[inline(never)]
    fn run_all(&self, engine: &Engine) {
        let Some(hooks) = self.0.try_lock() else { return };
        let notifications = engine.config().control.take_notifications();
        for hook in hooks.iter() {
            hook.run(notifications);
        }
        engine.note_progress(0);
    }
}

impl Drop for HookGuard {
    fn drop(&mut self) {
        self.hooks.0.lock().retain(|hook| !Arc::ptr_eq(hook, &self.hook));
    }
}
