//! Completing, starting, cancelling and freeing requests, and those that the program completes itself.

use std::sync::Arc;

use tutti_core::{Comm, Outcome};

use crate::completion::{List, Requests, are_still, free_generalized};
use crate::prelude::callback::{CancelRequest, FreeRequest, QueryRequest};
use crate::prelude::*;

// Their arrays are constant, so they complete nothing.
pub use self::{
    testall as request_get_status_all, testany as request_get_status_any, testsome as request_get_status_some,
};

type RequestHandle = Handle<kind::Request>;

/// Waits for an operation that has no handle.
#[inline(never)]
pub(crate) fn wait_for(mut active: Active, comm: &Arc<Comm>) -> Outcome {
    if active.1.is_none() {
        return active.0.wait();
    }
    let text = active.0.describe().unwrap_or_default();
    comm.runtime().clone().wait(|| text.clone(), || active.test())
}

#[inline(always)]
pub fn wait(request: Requests, status: Option<Status>) -> Result<(), Failure> {
    List::new(Count(1), request, true).one(status).map(drop)
}

#[inline(always)]
pub fn test(request: Requests, flag: Out<bool>, status: Option<Status>) -> Result<(), Failure> {
    if are_still(Count(1), request) {
        return Ok(flag.set(false)?);
    }
    let result = apart(move || List::new(Count(1), request, false).one(status));
    flag.set(*result.as_ref().unwrap_or(&true))?;
    result.map(drop)
}

pub fn request_get_status(request: RequestHandle, flag: Out<bool>, status: Option<Status>) -> Result<(), Failure> {
    let result = HandleArray::with(request, |handles| List::new(Count(1), handles, false).one(status));
    flag.set(*result.as_ref().unwrap_or(&true))?;
    result.map(drop)
}

#[inline(always)]
pub fn waitall(count: Count, requests: Requests, statuses: Statuses) -> Result<(), Failure> {
    List::new(count, requests, true).all(None, statuses)
}

pub fn testall(count: Count, requests: Requests, flag: Out<bool>, statuses: Statuses) -> Result<(), Failure> {
    List::new(count, requests, false).all(Some(flag), statuses)
}

#[inline(always)]
pub fn waitany(
    count: Count,
    requests: Requests,
    index: Out<Option<usize>>,
    status: Option<Status>,
) -> Result<(), Failure> {
    List::new(count, requests, true).any(None, index, status)
}

#[inline(always)]
pub fn testany(
    count: Count,
    requests: Requests,
    index: Out<Option<usize>>,
    flag: Out<bool>,
    status: Option<Status>,
) -> Result<(), Failure> {
    if are_still(count, requests) {
        return Ok(flag.set(false).and_then(|()| index.set(None))?);
    }
    apart(move || List::new(count, requests, false).any(Some(flag), index, status))
}

pub fn waitsome(
    count: Count,
    requests: Requests,
    found: Out<Option<usize>>,
    indices: OutArray<usize>,
    statuses: Statuses,
) -> Result<(), Failure> {
    List::new(count, requests, true).some(found, indices, statuses)
}

pub fn testsome(
    count: Count,
    requests: Requests,
    found: Out<Option<usize>>,
    indices: OutArray<usize>,
    statuses: Statuses,
) -> Result<(), Failure> {
    if are_still(count, requests) {
        return Ok(found.set(Some(0))?);
    }
    List::new(count, requests, false).some(found, indices, statuses)
}

pub fn start(request: Requests) -> Result<(), Failure> {
    startall(Count(1), request)
}

pub fn startall(Count(count): Count, requests: Requests) -> Result<(), Failure> {
    for index in 0..count {
        let request: &RequestObject = requests.get(index)?.object()?;
        let start = || {
            let start = request.starter().ok_or_else(|| error!(Request, "the request is not persistent"))?;
            ensure!(request.active.lock().is_none(), Request, "the request is active already; complete it first");
            start()
        };
        let active = start().map_err(|error| Failure::from(error).with_owner(request.owner))?;
        *request.active.lock() = Some(active);
    }
    Ok(())
}

pub fn cancel(request: Requests) -> Result<(), Failure> {
    let Some(request) =
        Some(request.get(0)?).filter(|it| *it != DONE).map(Handle::object::<RequestObject>).transpose()?
    else {
        return Ok(());
    };
    if let Some(it) = request.generalized() {
        return Failure::check_callback(
            it.cancel.map_or(0, |cancel| cancel.call(it.state, it.milestones.is_complete().into())),
            "cancel",
        );
    }
    if request.is_collective {
        return Err(Failure::from(error!(Request, "a collective or one-sided request cannot be cancelled"))
            .with_owner(request.owner));
    }
    request.active.lock().iter().for_each(|active| active.0.cancel());
    Ok(())
}

pub fn request_free(variable: InOut<RequestHandle>) -> Result<(), Failure> {
    let handle = variable.get()?;
    if handle != DONE {
        let request: &RequestObject = handle.object()?;
        if let Some(it) = request.generalized() {
            variable.set(Handle::NULL)?;
            return if it.milestones.free()? { free_generalized(handle) } else { Ok(()) };
        }
        handle.remove::<RequestObject>()?.active.get_mut().take().into_iter().for_each(|active| active.0.detach());
    }
    Ok(variable.set(Handle::NULL)?)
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
    let it = Generalized { query, free, cancel, state, milestones: Milestones::default() };
    request.set(RequestObject::inactive(Nature::Generalized(it), Owner::Process))
}

/// Whichever of this and `MPI_Request_free` comes second frees the request.
pub fn grequest_complete(request: Live<RequestObject>) -> Result<(), Failure> {
    let it = request.generalized().ok_or_else(|| error!(Request, "the request is not from MPI_Grequest_start"))?;
    // Once the request is complete, another thread may free it, and even finalize.
    let runtime = runtime()?;
    if it.milestones.complete()? {
        return free_generalized(request.handle);
    }
    runtime.engine().note_progress(0);
    Ok(())
}
