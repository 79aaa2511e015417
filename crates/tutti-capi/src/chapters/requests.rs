//! Completing, starting, cancelling and freeing requests, and those that the program completes itself.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use tutti_core::{Comm, Outcome};

use crate::codes;
use crate::prelude::callback::{CancelRequest, FreeRequest, QueryRequest};
use crate::prelude::*;

// Their arrays are constant, so they complete nothing.
pub use self::{
    testall as request_get_status_all, testany as request_get_status_any, testsome as request_get_status_some,
};

type RequestHandle = Handle<kind::Request>;
type Requests = HandleArray<kind::Request>;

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
fn progress(handle: RequestHandle) -> Result<Progress> {
    match handle {
        DONE => Ok(Progress::Complete(Outcome::default())),
        Handle::NULL => Ok(Progress::Inactive),
        _ => Ok(handle.object::<RequestObject>()?.progress()),
    }
}

/// The program's array of requests.
struct List {
    count: usize,
    handles: Requests,
}

impl List {
    #[inline(always)]
    fn new(Count(count): Count, handles: Requests) -> List {
        List { count, handles }
    }

    #[inline(always)]
    fn progress(&self, index: usize) -> Result<Progress> {
        progress(self.handles.get(index)?)
    }

    /// Polls once, or else until there is a result.
    #[inline(always)]
    fn poll<T>(&self, blocks: bool, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        match poll()? {
            Some(result) => Ok(Some(result)),
            None if blocks => runtime()?.wait(|| self.describe(), || poll().transpose()).map(Some),
            None => {
                idle();
                Ok(None)
            }
        }
    }

    #[cold]
    fn describe(&self) -> String {
        let describe =
            |index| self.handles.get(index).ok()?.object::<RequestObject>().ok()?.active.lock().as_ref()?.0.describe();
        let waits: Vec<String> = (0..self.count).filter_map(describe).take(3).collect();
        if waits.is_empty() { "for a generalized request".into() } else { waits.join(", and ") }
    }

    /// Reports on a request that is not pending, and makes it inactive or frees it.
    #[inline(always)]
    fn finish(&self, index: usize, progress: Progress, status: Option<Status>) -> Result<(), Failure> {
        let Progress::Complete(outcome) = progress else {
            status.inspect(|status| status.clear());
            status.inspect(|status| status.set_field(constant::F_ERROR, 0));
            return Ok(());
        };
        let handle = self.handles.get(index)?;
        let (clear, completes) = (|| self.handles.clear(index), self.handles.is_writable());
        if handle == DONE {
            status.inspect(|status| status.clear());
            clear();
            return Ok(());
        }
        let request: &RequestObject = handle.object()?;
        let (owner, stays) =
            (request.owner, outcome.error.as_ref().is_some_and(|it| it.class() == Class::ProcFailedPending));
        match request.nature.as_deref() {
            Some(Nature::Generalized(it)) => {
                return finish_generalized(it, handle, status, completes.then_some(clear));
            }
            _ if stays || !completes => {}
            Some(Nature::PartitionedReceive(..)) => {
                // Programs that were written for MPICH read this field.
                status.inspect(|status| status.set_field(constant::F_ERROR, 0));
                *request.active.lock() = None;
            }
            Some(_) => *request.active.lock() = None,
            None => {
                RequestObject::table().delete(handle.id());
                clear();
            }
        }
        report(outcome, status).map_err(|error| Failure::from(error).with_owner(owner))
    }

    fn one(&self, blocks: bool, status: Option<Status>) -> Result<bool, Failure> {
        let settled =
            self.poll(blocks, || Ok(Some(self.progress(0)?).filter(|it| !matches!(it, Progress::Pending))))?;
        settled.map_or(Ok(false), |progress| self.finish(0, progress, status).map(|()| true))
    }

    /// Gives whether the call has its answer, and which request has completed if any was active.
    #[inline(always)]
    fn any(
        &self,
        blocks: bool,
        flag: Option<Out<bool>>,
        found: Out<Option<usize>>,
        status: Option<Status>,
    ) -> Result<(), Failure> {
        let settled = self.poll(
            blocks,
            #[inline(always)]
            || {
                let mut idle = true;
                for index in self.handles.occupied(self.count) {
                    match self.progress(index)? {
                        Progress::Inactive => {}
                        Progress::Pending => idle = false,
                        complete => return Ok(Some((Some(index), complete))),
                    }
                }
                Ok(idle.then_some((None, Progress::Inactive)))
            },
        )?;
        flag.map_or(Ok(()), |flag| flag.set(settled.is_some()))?;
        found.set(settled.as_ref().and_then(|it| it.0))?;
        settled.map_or(Ok(()), |(index, progress)| self.finish(index.unwrap_or(0), progress, status))
    }

    fn some(
        &self,
        blocks: bool,
        count: Out<Option<usize>>,
        indices: OutArray<usize>,
        statuses: Statuses,
    ) -> Result<(), Failure> {
        let settled = self.poll(blocks, || {
            let (mut idle, mut complete) = (true, Vec::new());
            for index in self.handles.occupied(self.count) {
                match self.progress(index)? {
                    Progress::Inactive => {}
                    Progress::Pending => idle = false,
                    progress => complete.push((index, progress)),
                }
            }
            Ok((idle || !complete.is_empty()).then_some(complete))
        })?;
        count.set(settled.as_ref().map_or(Some(0), |complete| Some(complete.len()).filter(|len| *len > 0)))?;
        let mut errors = Errors::new(statuses);
        for (place, (index, progress)) in settled.into_iter().flatten().enumerate() {
            indices.set(place, index)?;
            errors.note(place, self.finish(index, progress, statuses.at(place)));
        }
        errors.result()
    }

    #[inline(always)]
    fn all(&self, blocks: bool, flag: Option<Out<bool>>, statuses: Statuses) -> Result<(), Failure> {
        let (mut next, mut errors) = (0, Errors::new(statuses));
        // A wait finishes each request as it completes. A test must leave all alone unless all are complete.
        let settled = self.poll(
            blocks,
            #[inline(always)]
            || {
                while next < self.count {
                    match self.progress(next)? {
                        Progress::Pending => return Ok(None),
                        progress if blocks => errors.note(next, self.finish(next, progress, statuses.at(next))),
                        _ => {}
                    }
                    next += 1;
                }
                Ok(Some(()))
            },
        )?;
        flag.map_or(Ok(()), |flag| flag.set(settled.is_some()))?;
        for index in (0..self.count).filter(|_| !blocks && settled.is_some()) {
            errors.note(index, self.finish(index, self.progress(index)?, statuses.at(index)));
        }
        errors.result()
    }
}

/// Fills in the error fields of statuses, which only a call that fails may do.
struct Errors {
    statuses: Statuses,
    first: Option<Failure>,
}

impl Errors {
    fn new(statuses: Statuses) -> Errors {
        Errors { statuses, first: None }
    }

    #[inline(always)]
    fn note(&mut self, place: usize, result: Result<(), Failure>) {
        if result.is_err() || self.first.is_some() {
            let set = |place, code| self.statuses.at(place).inspect(|status| status.set_field(constant::F_ERROR, code));
            (0..if self.first.is_none() { place } else { 0 }).for_each(|earlier| _ = set(earlier, 0));
            set(place, result.as_ref().err().map_or(0, Failure::code));
            self.first = self.first.take().or(result.err());
        }
    }

    fn result(self) -> Result<(), Failure> {
        self.first.map_or(Ok(()), |failure| Err(failure.with_code(codes::of(Class::InStatus))))
    }
}

#[cold]
fn finish_generalized(
    it: &Generalized,
    handle: RequestHandle,
    status: Option<Status>,
    clear: Option<impl FnOnce()>,
) -> Result<(), Failure> {
    let code = Status::or_scratch(status, |status| {
        status.clear();
        it.query.map_or(0, |query| query.call(it.state, status))
    });
    let freed = clear.map_or(Ok(()), |clear| {
        clear();
        free_generalized(handle)
    });
    Failure::check_callback(code, "query").and(freed)
}

fn free_generalized(handle: RequestHandle) -> Result<(), Failure> {
    let request = handle.remove::<RequestObject>()?;
    Failure::check_callback(request.generalized().and_then(|it| Some(it.free?.call(it.state))).unwrap_or(0), "free")
}

pub fn wait(request: Requests, status: Option<Status>) -> Result<(), Failure> {
    List::new(Count(1), request).one(true, status).map(drop)
}

pub fn test(request: Requests, flag: Out<bool>, status: Option<Status>) -> Result<(), Failure> {
    let result = List::new(Count(1), request).one(false, status);
    flag.set(*result.as_ref().unwrap_or(&true))?;
    result.map(drop)
}

pub fn request_get_status(request: RequestHandle, flag: Out<bool>, status: Option<Status>) -> Result<(), Failure> {
    let result = HandleArray::with(request, |handles| List::new(Count(1), handles).one(false, status));
    flag.set(*result.as_ref().unwrap_or(&true))?;
    result.map(drop)
}

pub fn waitall(count: Count, requests: Requests, statuses: Statuses) -> Result<(), Failure> {
    List::new(count, requests).all(true, None, statuses)
}

pub fn testall(count: Count, requests: Requests, flag: Out<bool>, statuses: Statuses) -> Result<(), Failure> {
    List::new(count, requests).all(false, Some(flag), statuses)
}

pub fn waitany(
    count: Count,
    requests: Requests,
    index: Out<Option<usize>>,
    status: Option<Status>,
) -> Result<(), Failure> {
    List::new(count, requests).any(true, None, index, status)
}

pub fn testany(
    count: Count,
    requests: Requests,
    index: Out<Option<usize>>,
    flag: Out<bool>,
    status: Option<Status>,
) -> Result<(), Failure> {
    List::new(count, requests).any(false, Some(flag), index, status)
}

pub fn waitsome(
    count: Count,
    requests: Requests,
    found: Out<Option<usize>>,
    indices: OutArray<usize>,
    statuses: Statuses,
) -> Result<(), Failure> {
    List::new(count, requests).some(true, found, indices, statuses)
}

pub fn testsome(
    count: Count,
    requests: Requests,
    found: Out<Option<usize>>,
    indices: OutArray<usize>,
    statuses: Statuses,
) -> Result<(), Failure> {
    List::new(count, requests).some(false, found, indices, statuses)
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
            it.cancel.map_or(0, |cancel| cancel.call(it.state, it.complete.load(SeqCst).into())),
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
            return if it.abandoned.swap(true, SeqCst) { free_generalized(handle) } else { Ok(()) };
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
    let it = Generalized { query, free, cancel, state, complete: false.into(), abandoned: false.into() };
    request.set(RequestObject::inactive(Nature::Generalized(it), Owner::Process))
}

/// Whichever of this and `MPI_Request_free` comes second frees the request.
pub fn grequest_complete(request: Live<RequestObject>) -> Result<(), Failure> {
    let it = request.generalized().ok_or_else(|| error!(Request, "the request is not from MPI_Grequest_start"))?;
    ensure!(!it.complete.load(SeqCst), Request, "the request is complete already");
    if it.abandoned.swap(true, SeqCst) {
        return free_generalized(request.handle);
    }
    it.complete.store(true, SeqCst);
    runtime()?.engine().note_progress(0);
    Ok(())
}
