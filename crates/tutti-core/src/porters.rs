//! Work that processes of this host leave for this one in shared memory, and announce with a knock at its station.

use std::sync::Arc;

use tutti_engine::Engine;
use tutti_shm::Notifications;
use tutti_sys::Lock;

/// It runs within any call that waits or tests, so it must not wait itself.
pub trait Porter: Send + Sync {
    fn answer(&self, knocks: Notifications);
}

#[derive(Default)]
pub struct Porters(Lock<Vec<Arc<dyn Porter>>>);

/// Once this has been dropped, its porter runs no more.
pub struct Duty {
    porters: Arc<Porters>,
    porter: Arc<dyn Porter>,
}

impl Porters {
    pub fn add(self: &Arc<Self>, porter: Arc<dyn Porter>) -> Duty {
        self.0.lock().push(porter.clone());
        Duty { porters: self.clone(), porter }
    }

    #[inline(always)]
    pub fn answer(&self, engine: &Engine) {
        if engine.config().station.has_knocks() {
            self.answer_all(engine);
        }
    }

    #[inline(never)]
    fn answer_all(&self, engine: &Engine) {
        let Some(porters) = self.0.try_lock() else { return };
        let knocks = engine.config().station.take_knocks();
        porters.iter().for_each(|porter| porter.answer(knocks));
        engine.note_progress(0);
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        self.porters.0.lock().retain(|porter| !Arc::ptr_eq(porter, &self.porter));
    }
}
