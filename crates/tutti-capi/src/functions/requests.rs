//! Completing, starting, cancelling and freeing requests, and those that the program completes itself.
//!
//! An array of requests knows its length. The count beside it is a parameter only so that it is checked.

use tutti_base::{Instrument, Result, ensure, error};

use crate::argument::callback::{CancelRequest, FreeRequest, QueryRequest};
use crate::argument::{Count, HandleVariable, Out, OutArray, Pointer, Status, Statuses};
use crate::completion::{self, Completion, Requests, free_generalized};
use crate::failure::{Failure, Owner};
use crate::handle::{Handle, kind};
use crate::objects::{COMPLETED_SEND, Generalized, GeneralizedFlags, RequestKind, RequestObject, idle, runtime};
use crate::slow_path::slow_path;

// Their arrays are constant, so they complete nothing.
pub use self::{
    testall as request_get_status_all, testany as request_get_status_any, testsome as request_get_status_some,
};

#[inline(always)]
pub fn wait(request: Requests, status: Option<Status>) -> Result<(), Failure> {
    Completion::wait(request).one(status)?.unwrap_or(Ok(()))
}

#[inline(always)]
pub fn test(request: Requests, flag: Out<bool>, status: Option<Status>) -> Result<(), Failure> {
    if Completion::test(request).is_idle() {
        return Ok(flag.set(false)?);
    }
    slow_path(move || finish_test(Completion::test(request).one(status), flag))
}

pub unsafe fn request_get_status(
    request: Handle<kind::Request>,
    flag: Out<bool>,
    status: Option<Status>,
) -> Result<(), Failure> {
    if Instrument::Journal.is_on() {
        let is_done = || request.object::<RequestObject>().ok().and_then(RequestObject::is_complete) != Some(false);
        if !runtime()?.journaled_test(|| "for a request".into(), is_done) {
            return Ok(flag.set(false)?);
        }
    }
    let found = completion::query(request, status).map(|state| state.into_result(status));
    if let Ok(None) = found {
        idle(|| "for a request".into());
    }
    finish_test(found, flag)
}

/// The flag is also set after an error, so that a loop of tests ends.
fn finish_test(found: Result<Option<Result<(), Failure>>>, flag: Out<bool>) -> Result<(), Failure> {
    let is_pending = matches!(found, Ok(None));
    flag.set(!is_pending)?;
    found?.unwrap_or(Ok(()))
}

#[inline(always)]
pub fn waitall(_: Count, requests: Requests, statuses: Statuses) -> Result<(), Failure> {
    Completion::wait(requests).all(None, statuses)
}

#[inline(always)]
pub fn testall(_: Count, requests: Requests, flag: Out<bool>, statuses: Statuses) -> Result<(), Failure> {
    Completion::test(requests).all(Some(flag), statuses)
}

#[inline(always)]
pub fn waitany(_: Count, requests: Requests, index: Out<Option<usize>>, status: Option<Status>) -> Result<(), Failure> {
    Completion::wait(requests).any(None, index, status)
}

#[inline(always)]
pub fn testany(
    _: Count,
    requests: Requests,
    index: Out<Option<usize>>,
    flag: Out<bool>,
    status: Option<Status>,
) -> Result<(), Failure> {
    if Completion::test(requests).is_idle() {
        flag.set(false)?;
        return Ok(index.set(None)?);
    }
    slow_path(move || Completion::test(requests).any(Some(flag), index, status))
}

pub fn waitsome(
    _: Count,
    requests: Requests,
    completed: Out<Option<usize>>,
    indices: OutArray<usize>,
    statuses: Statuses,
) -> Result<(), Failure> {
    Completion::wait(requests).some(completed, indices, statuses)
}

#[inline(always)]
pub fn testsome(
    _: Count,
    requests: Requests,
    completed: Out<Option<usize>>,
    indices: OutArray<usize>,
    statuses: Statuses,
) -> Result<(), Failure> {
    if Completion::test(requests).is_idle() {
        return Ok(completed.set(Some(0))?);
    }
    Completion::test(requests).some(completed, indices, statuses)
}

#[inline(always)]
pub fn start(request: Requests) -> Result<(), Failure> {
    startall(Count(1), request)
}

#[inline(always)]
pub fn startall(_: Count, requests: Requests) -> Result<(), Failure> {
    for index in 0..requests.len() {
        let request: &RequestObject = requests.object(index)?;
        activate(request).map_err(|error| request.owner.failure(error))?;
    }
    Ok(())
}

fn activate(request: &RequestObject) -> Result {
    let start = request.starter().ok_or_else(|| error!(Request, "the request is not persistent"))?;
    ensure!(request.operation.lock().is_none(), Request, "the request is active already; complete it first");
    let operation = start()?;
    *request.operation.lock() = Some(operation);
    Ok(())
}

pub fn cancel(variable: Requests) -> Result<(), Failure> {
    if variable.get(0)? == COMPLETED_SEND {
        return Ok(());
    }
    let request: &RequestObject = variable.object(0)?;
    if let Some(generalized) = request.generalized() {
        let Some(cancel) = generalized.cancel else { return Ok(()) };
        return Failure::check_callback(cancel.call(generalized.state, generalized.flags.is_complete()), "cancel");
    }
    if !request.is_cancellable {
        return Err(request.owner.failure(error!(Request, "a collective or one-sided request cannot be cancelled")));
    }
    if let Some(operation) = &*request.operation.lock() {
        operation.cancel();
    }
    Ok(())
}

pub unsafe fn request_free(variable: HandleVariable<RequestObject>) -> Result<(), Failure> {
    let handle = variable.handle();
    if handle == COMPLETED_SEND {
        return Ok(variable.clear()?);
    }
    if let Some(generalized) = handle.object::<RequestObject>()?.generalized() {
        variable.clear()?;
        return if generalized.flags.mark_freed()? { free_generalized(handle) } else { Ok(()) };
    }
    if let Some(operation) = variable.take()?.operation.get_mut().take() {
        operation.detach();
    }
    Ok(())
}

pub fn grequest_start(
    query: Option<QueryRequest>,
    free: Option<FreeRequest>,
    cancel: Option<CancelRequest>,
    state: Pointer,
    request: Out<RequestObject>,
) -> Result {
    // Programs complete these from threads of their own, whatever level of thread support they asked for.
    runtime()?.expect_other_threads();
    let generalized = Generalized { query, free, cancel, state, flags: GeneralizedFlags::default() };
    request.set(RequestObject::inactive(RequestKind::Generalized(generalized), Owner::Process))
}

/// Whichever of this and `MPI_Request_free` comes second frees the request.
pub unsafe fn grequest_complete(handle: Handle<kind::Request>) -> Result<(), Failure> {
    let generalized = handle.object::<RequestObject>()?.generalized();
    let generalized = generalized.ok_or_else(|| error!(Request, "the request is not from MPI_Grequest_start"))?;
    // Once the request is complete, another thread may free it, and even finalize.
    let runtime = runtime()?;
    if generalized.flags.mark_complete()? {
        return free_generalized(handle);
    }
    runtime.engine().note_progress(0);
    Ok(())
}
