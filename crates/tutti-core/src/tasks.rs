//! Work that goes on between calls, such as a nonblocking collective.
//!
//! Whoever waits or tests polls the tasks that have been woken. The others cost nothing, however many there are.

use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use rustc_hash::FxHashMap;
use tutti_base::{Error, Result};
use tutti_engine::{Engine, Outcome};
use tutti_shm::Flag;
use tutti_sys::Lock;

pub(crate) type Work = Pin<Box<dyn Future<Output = Result<Outcome>> + Send>>;

#[derive(Default)]
pub(crate) struct Tasks {
    /// Wakers run under a lane's lock, so nothing else happens under this one.
    lists: Lock<Lists>,
    unfinished: AtomicUsize,
    woken: AtomicUsize,
}

#[derive(Default)]
struct Lists {
    /// By their addresses.
    unfinished: FxHashMap<usize, Arc<Task>>,
    /// How many of those are services.
    services: usize,
    woken: VecDeque<Arc<Task>>,
}

pub(crate) struct Task {
    state: Lock<State>,
    is_woken: Flag,
    kind: TaskKind,
    tasks: Weak<Tasks>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TaskKind {
    Operation,
    /// Only the program's own threads may poll it.
    WithUserCode,
    /// It waits for requests that may never come, so it is no reason to poll the lanes more often.
    Service,
}

enum State {
    Running(Work),
    Finished(Outcome),
    Gone,
}

impl Tasks {
    pub fn add(self: &Arc<Self>, work: Work, kind: TaskKind) -> Arc<Task> {
        let state = Lock::short_lived(State::Running(work));
        let task = Arc::new(Task { state, is_woken: Flag::new(true), kind, tasks: Arc::downgrade(self) });
        self.change(|lists| {
            lists.unfinished.insert(task.address(), task.clone());
            lists.services += usize::from(kind == TaskKind::Service);
            lists.woken.push_back(task.clone());
        });
        task
    }

    /// Whether an operation is under way.
    #[inline(always)]
    pub fn any(&self) -> bool {
        self.unfinished.load(Relaxed) > 0
    }

    #[inline(always)]
    pub fn any_woken(&self) -> bool {
        self.woken.load(Relaxed) > 0
    }

    #[inline(always)]
    pub fn advance(&self, engine: &Engine, may_run_user_code: bool) {
        if self.any_woken() {
            self.poll_woken(engine, may_run_user_code);
        }
    }

    /// A task that wakes itself is polled again only in the next round.
    #[inline(never)]
    fn poll_woken(&self, engine: &Engine, may_run_user_code: bool) {
        for _ in 0..self.woken.load(Relaxed) {
            let Some(task) = self.change(|lists| lists.woken.pop_front()) else { return };
            task.is_woken.clear();
            let may_run = may_run_user_code || task.kind != TaskKind::WithUserCode;
            if !(may_run && task.try_poll(engine, &Waker::from(task.clone()))) {
                task.wake();
            }
        }
    }

    /// Whether a thread is polling a task right now, which may take long.
    pub fn is_any_running(&self) -> bool {
        self.lists.lock().unfinished.values().any(|task| task.state.try_lock().is_none())
    }

    pub fn abandon_all(&self) {
        for task in self.change(mem::take).unfinished.into_values() {
            task.abandon();
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Lists) -> T) -> T {
        let mut lists = self.lists.lock();
        let result = change(&mut lists);
        self.unfinished.store(lists.unfinished.len() - lists.services, Relaxed);
        self.woken.store(lists.woken.len(), Relaxed);
        result
    }
}

impl Task {
    /// Works on this task alone, and gives its outcome once.
    pub fn poll(self: &Arc<Self>, engine: &Engine) -> Option<Outcome> {
        // Its owner is about to ask again, so registering a waker is left to the time when it does not.
        self.try_poll(engine, Waker::noop());
        let state = self.state.try_lock().filter(|state| !matches!(**state, State::Running(_)));
        match state.map(|mut state| mem::replace(&mut *state, State::Gone)) {
            Some(State::Finished(outcome)) => return Some(outcome),
            _ if self.is_woken.is_set() => {}
            _ => self.wake_by_ref(),
        }
        None
    }

    /// Drops the work, and with it all use of its buffers.
    pub fn abandon(&self) {
        *self.state.lock() = State::Gone;
        self.forget();
    }

    /// Gives false if it is being polled already.
    fn try_poll(&self, engine: &Engine, waker: &Waker) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        if let State::Running(work) = &mut *state
            && let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(waker))
        {
            *state = State::Finished(result.unwrap_or_else(failed));
            drop(state);
            self.forget();
            engine.note_progress(0);
        }
        true
    }

    fn forget(&self) {
        let Some(tasks) = self.tasks.upgrade() else { return };
        tasks.change(|lists| {
            if lists.unfinished.remove(&self.address()).is_some() && self.kind == TaskKind::Service {
                lists.services -= 1;
            }
            // Most tasks are finished by their own request, before anything else looks at them.
            if lists.woken.back().is_some_and(|last| last.address() == self.address()) {
                lists.woken.pop_back();
            }
        });
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.is_woken.set()
            && let Some(tasks) = self.tasks.upgrade()
        {
            tasks.change(|lists| lists.woken.push_back(self.clone()));
        }
    }
}

#[cold]
pub(crate) fn failed(error: Error) -> Outcome {
    Outcome { error: Some(error), ..Outcome::default() }
}
