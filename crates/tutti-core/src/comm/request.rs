//! Operations that are under way.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::Poll;

use tutti_base::{Class, Error, Result};
use tutti_engine::{OperationHandle, Outcome, poll_once};

use super::state::{Comm, Concern};
use crate::tasks::{Task, TaskKind, failed};

/// Dropping an unfinished request aborts it, and frees its buffers.
pub struct Request(State);

enum State {
    Done(Outcome),
    Active(Arc<Comm>, Concern, Work),
}

enum Work {
    Transfer(OperationHandle),
    Task(Arc<Task>),
    Custom(Box<dyn CustomOperation>),
}

/// A request that a crate above makes of others, as the instruments do. Each method is as that of a [`Request`].
pub trait CustomOperation: Send + Sync {
    /// It is dropped once it has given an outcome, unless that has [`Class::ProcFailedPending`].
    fn test(&mut self) -> Option<Outcome>;
    fn describe(&self) -> Option<String>;
    fn cancel(&self);
    fn detach(self: Box<Self>);

    fn is_idle_poll(&self) -> bool {
        false
    }
}

impl Request {
    #[inline]
    pub fn done(outcome: Outcome) -> Request {
        Request(State::Done(outcome))
    }

    #[inline]
    pub(crate) fn transfer(comm: Arc<Comm>, concern: Concern, handle: OperationHandle) -> Request {
        Request(State::Active(comm, concern, Work::Transfer(handle)))
    }

    pub fn custom(comm: &Arc<Comm>, operation: impl CustomOperation + 'static) -> Request {
        Request(State::Active(comm.clone(), Concern::Nobody, Work::Custom(Box::new(operation))))
    }

    /// Runs a future in the background. It must not hold a communicator.
    #[inline]
    pub(crate) fn task(
        comm: &Arc<Comm>,
        concern: Concern,
        kind: TaskKind,
        future: impl Future<Output = Result<Outcome>> + Send + 'static,
    ) -> Request {
        let mut work = Box::pin(future);
        match poll_once(work.as_mut()) {
            Some(result) => Request::done(result.unwrap_or_else(failed)),
            None => {
                let task = comm.runtime().tasks.add(work, kind);
                comm.runtime().engine().note_progress(0);
                Request(State::Active(comm.clone(), concern, Work::Task(task)))
            }
        }
    }

    /// Works on this request alone, and gives its outcome once it has one.
    ///
    /// A receive from any source stays active when a process fails, and until that is acknowledged it gives an outcome
    /// with [`Class::ProcFailedPending`].
    #[inline(always)]
    pub fn test(&mut self) -> Option<Outcome> {
        let (comm, concern, work) = match &self.0 {
            State::Done(outcome) => return Some(outcome.clone()),
            State::Active(comm, concern, work) => (comm, *concern, work),
        };
        let engine = comm.runtime().engine();
        let outcome = match work {
            Work::Transfer(handle) => engine.poll(*handle),
            Work::Task(task) => task.poll(engine),
            Work::Custom(_) => return self.test_custom(),
        };
        let Some(outcome) = outcome else { return comm.check(concern).err().map(|error| self.fail(error)) };
        comm.note_completion(&concern, outcome.source);
        self.0 = State::Done(outcome.clone());
        Some(outcome)
    }

    #[cold]
    fn test_custom(&mut self) -> Option<Outcome> {
        let State::Active(_, _, Work::Custom(operation)) = &mut self.0 else { return None };
        let outcome = operation.test()?;
        if outcome.error.as_ref().is_none_or(|error| error.class() != Class::ProcFailedPending) {
            self.0 = State::Done(outcome.clone());
        }
        Some(outcome)
    }

    /// As [`Request::is_idle_poll`], which knows no custom operation.
    #[inline]
    pub fn is_idle_custom_poll(&self) -> bool {
        matches!(&self.0, State::Active(_, _, Work::Custom(operation)) if operation.is_idle_poll())
    }

    /// Stands for a whole test, if it says that the test and the [`crate::Runtime::idle`] after it would do nothing.
    #[inline(always)]
    pub fn is_idle_poll(&self) -> bool {
        let State::Active(comm, _, Work::Transfer(handle)) = &self.0 else { return false };
        let runtime = comm.runtime();
        let is_calm = !runtime.faults.needs_look() && !runtime.tasks.any_woken();
        is_calm && runtime.engine().is_idle_poll(*handle) && !runtime.engine().count_idle_test()
    }

    /// The fast path to end a send or a receive, whose outcome is given only once. `None` asks for [`Request::test`]
    /// instead.
    #[inline(always)]
    pub fn conclude(&mut self) -> Option<Poll<Outcome>> {
        let State::Active(comm, concern, Work::Transfer(handle)) = &self.0 else { return None };
        let Some(outcome) = comm.runtime().engine().poll(*handle) else {
            return (!comm.runtime().faults.needs_look()).then_some(Poll::Pending);
        };
        comm.note_completion(concern, outcome.source);
        if let State::Active(comm, _, work) = std::mem::replace(&mut self.0, State::Done(Outcome::default())) {
            std::mem::forget(work); // a handle holds nothing
            drop(comm);
        }
        Some(Poll::Ready(outcome))
    }

    #[cold]
    fn fail(&mut self, error: Error) -> Outcome {
        if error.class() != Class::ProcFailedPending {
            *self = Request::done(failed(error.clone()));
        }
        failed(error)
    }

    #[inline(always)]
    pub fn wait(&mut self) -> Outcome {
        self.test().unwrap_or_else(|| self.wait_long())
    }

    #[inline(never)]
    fn wait_long(&mut self) -> Outcome {
        let State::Active(comm, ..) = &self.0 else { return self.wait() };
        let comm = comm.clone();
        let request = RefCell::new(self);
        comm.runtime().wait(|| request.borrow().describe().unwrap_or_default(), || request.borrow_mut().test())
    }

    /// What it waits for, unless it is complete.
    pub fn describe(&self) -> Option<String> {
        match &self.0 {
            State::Done(_) => None,
            State::Active(_, _, Work::Custom(operation)) => operation.describe(),
            State::Active(comm, concern, _) => Some(comm.describe(*concern)),
        }
    }

    /// Asks for a send or a receive to end soon. Its outcome says whether it was cancelled.
    pub fn cancel(&self) {
        match &self.0 {
            State::Active(comm, _, Work::Transfer(handle)) => {
                let so_far = comm.runtime().engine().cancel(*handle);
                comm.runtime().tickets.note_cancel(*handle, &so_far);
            }
            State::Active(_, _, Work::Custom(operation)) => operation.cancel(),
            _ => {}
        }
    }

    /// `None` for any other than a send or a receive that is under way.
    pub(crate) fn transfer_handle(&self) -> Option<OperationHandle> {
        if let State::Active(_, _, Work::Transfer(handle)) = self.0 { Some(handle) } else { None }
    }

    /// Leaves a send or a receive that is under way to the caller.
    pub(crate) fn take_transfer(&mut self) -> Option<OperationHandle> {
        let handle = self.transfer_handle()?;
        self.0 = State::Done(Outcome::default());
        Some(handle)
    }

    /// Lets the operation finish with nobody watching.
    pub fn detach(mut self) {
        match std::mem::replace(&mut self.0, State::Done(Outcome::default())) {
            State::Active(comm, _, Work::Transfer(handle)) => comm.runtime().engine().detach(handle),
            State::Active(_, _, Work::Custom(operation)) => operation.detach(),
            _ => {}
        }
    }
}

impl Drop for Request {
    #[inline]
    fn drop(&mut self) {
        match &self.0 {
            State::Done(_) | State::Active(_, _, Work::Custom(_)) => {}
            State::Active(comm, _, Work::Transfer(handle)) => comm.runtime().engine().abort(*handle),
            State::Active(_, _, Work::Task(task)) => task.abandon(),
        }
    }
}
