//! Work that goes on between calls, such as a nonblocking collective. Whoever waits or tests advances all of it.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tutti_coll::poll_once;
use tutti_engine::{Engine, Outcome};
use tutti_sys::Lock;

pub(crate) type Work = Pin<Box<dyn Future<Output = Outcome> + Send>>;

#[derive(Default)]
pub(crate) struct Tasks {
    /// Oldest first.
    list: Lock<Vec<Arc<Task>>>,
    len: AtomicUsize,
}

pub(crate) struct Task {
    state: Lock<State>,
    runs_user_code: bool,
}

enum State {
    Running(Work),
    Finished(Outcome),
    Gone,
}

impl Tasks {
    #[inline]
    pub fn add(&self, work: Work, runs_user_code: bool) -> Arc<Task> {
        let task = Arc::new(Task { state: Lock::short_lived(State::Running(work)), runs_user_code });
        let mut list = self.list.lock();
        // Most tasks are finished by their own request, before the next one starts.
        while list.pop_if(|last| last.is_over()).is_some() {}
        list.push(task.clone());
        self.len.store(list.len(), Relaxed);
        task
    }

    #[inline(always)]
    pub fn advance(&self, engine: &Engine, may_run_user_code: bool) {
        if self.any() {
            self.advance_all(engine, may_run_user_code);
        }
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.len.load(Relaxed) > 0
    }

    /// The list is not locked while a task runs, since that may run user code.
    #[inline(never)]
    fn advance_all(&self, engine: &Engine, may_run_user_code: bool) {
        let (mut index, mut any_over) = (0, false);
        while let Some(task) = self.nth(index) {
            if may_run_user_code || !task.runs_user_code {
                task.advance(engine);
            }
            any_over |= task.is_over();
            index += 1;
        }
        if any_over {
            let mut list = self.list.lock();
            list.retain(|task| !task.is_over());
            self.len.store(list.len(), Relaxed);
        }
    }

    fn nth(&self, index: usize) -> Option<Arc<Task>> {
        self.list.lock().get(index).cloned()
    }

    /// Whether a thread is polling a task right now, which may take long.
    pub fn is_any_running(&self) -> bool {
        self.list.lock().iter().any(|task| task.state.try_lock().is_none())
    }

    pub fn abandon_all(&self) {
        let list = std::mem::take(&mut *self.list.lock());
        list.iter().for_each(|task| task.abandon());
    }
}

impl Task {
    #[inline]
    fn advance(&self, engine: &Engine) {
        if let Some(mut state) = self.state.try_lock()
            && let State::Running(work) = &mut *state
            && let Some(outcome) = poll_once(work.as_mut())
        {
            *state = State::Finished(outcome);
            drop(state);
            engine.note_progress(0);
        }
    }

    /// The outcome, once.
    #[inline]
    pub fn poll(&self, engine: &Engine) -> Option<Outcome> {
        self.advance(engine);
        let mut state = self.state.try_lock().filter(|state| matches!(**state, State::Finished(_)))?;
        if let State::Finished(outcome) = std::mem::replace(&mut *state, State::Gone) { Some(outcome) } else { None }
    }

    #[inline]
    fn is_over(&self) -> bool {
        self.state.try_lock().is_some_and(|state| !matches!(*state, State::Running(_)))
    }

    /// Drops the work, and with it all use of its buffers.
    pub fn abandon(&self) {
        *self.state.lock() = State::Gone;
    }
}
