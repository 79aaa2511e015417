//! How the calls that wait and test go through an array of requests.

use std::task::Poll;

use tutti_core::Outcome;

use crate::codes;
use crate::prelude::*;

pub type Requests = HandleArray<kind::Request>;
type RequestHandle = Handle<kind::Request>;

/// The program's array of requests.
pub struct List {
    count: usize,
    handles: Requests,
    blocks: bool,
}

/// What has become of one request in this call.
enum Fate {
    Inactive,
    Pending,
    Finished(Result<(), Failure>),
}

impl List {
    #[inline(always)]
    pub fn new(Count(count): Count, handles: Requests, blocks: bool) -> List {
        List { count, handles, blocks }
    }

    /// Polls once, or else until there is a result.
    #[inline(always)]
    fn poll<T>(&self, mut poll: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        match poll()? {
            None if self.blocks => {
                runtime()?.wait(|| describe(self.count, self.handles), || poll().transpose()).map(Some)
            }
            None => {
                idle();
                Ok(None)
            }
            result => Ok(result),
        }
    }

    /// Works on a request. If it is complete, this reports on it, and makes it inactive or frees it.
    #[inline(always)]
    fn settle(&self, index: usize, status: Option<Status>) -> Result<Fate> {
        let handle = self.handles.get(index)?;
        let fate = match handle {
            DONE => {
                status.inspect(|status| status.clear());
                Some(Poll::Ready(Ok(())))
            }
            _ if self.handles.is_writable() => conclude(handle, status),
            _ => None,
        };
        match fate {
            Some(Poll::Pending) => Ok(Fate::Pending),
            Some(Poll::Ready(result)) => {
                self.handles.clear(index);
                Ok(Fate::Finished(result))
            }
            None => self.settle_any(index, handle, status),
        }
    }

    #[inline(never)]
    fn settle_any(&self, index: usize, handle: RequestHandle, status: Option<Status>) -> Result<Fate> {
        Ok(match progress(handle)? {
            Progress::Inactive => Fate::Inactive,
            Progress::Pending => Fate::Pending,
            Progress::Complete(outcome) => Fate::Finished(finish(self.handles, index, outcome, status)),
        })
    }

    /// As [`List::settle`], in a call that reports on an inactive request too. Gives `None` for a pending one.
    #[inline(always)]
    fn report_on(&self, index: usize, status: Option<Status>) -> Result<Option<Result<(), Failure>>> {
        Ok(match self.settle(index, status)? {
            Fate::Inactive => Some(report_nothing(status)),
            Fate::Pending => None,
            Fate::Finished(result) => Some(result),
        })
    }

    /// Says whether the first request is complete or inactive.
    #[inline(always)]
    pub fn one(&self, status: Option<Status>) -> Result<bool, Failure> {
        let settled = self.poll(
            #[inline(always)]
            || self.report_on(0, status),
        )?;
        settled.map_or(Ok(false), |result| result.map(|()| true))
    }

    /// Gives whether the call has its answer, and which request has completed if any was active.
    #[inline(always)]
    pub fn any(
        &self,
        flag: Option<Out<bool>>,
        found: Out<Option<usize>>,
        status: Option<Status>,
    ) -> Result<(), Failure> {
        let settled = self.poll(
            #[inline(always)]
            || {
                let mut is_idle = true;
                for index in self.handles.occupied(self.count) {
                    match self.settle(index, status)? {
                        Fate::Inactive => {}
                        Fate::Pending => is_idle = false,
                        Fate::Finished(result) => return Ok(Some((Some(index), result))),
                    }
                }
                Ok(is_idle.then(|| (None, report_nothing(status))))
            },
        )?;
        flag.map_or(Ok(()), |flag| flag.set(settled.is_some()))?;
        found.set(settled.as_ref().and_then(|it| it.0))?;
        settled.map_or(Ok(()), |it| it.1)
    }

    pub fn some(&self, count: Out<Option<usize>>, indices: OutArray<usize>, statuses: Statuses) -> Result<(), Failure> {
        let mut errors = Errors::new(statuses);
        let settled = self.poll(|| {
            let (mut is_idle, mut finished) = (true, 0);
            for index in self.handles.occupied(self.count) {
                match self.settle(index, statuses.at(finished)) {
                    Ok(Fate::Inactive) => {}
                    Ok(Fate::Pending) => is_idle = false,
                    Ok(Fate::Finished(result)) => {
                        indices.set(finished, index)?;
                        errors.note(finished, result);
                        finished += 1;
                    }
                    // What has been freed must be reported. The next call fails on the bad handle.
                    Err(_) if finished > 0 => break,
                    Err(error) => return Err(error),
                }
            }
            Ok((is_idle || finished > 0).then_some(finished))
        })?;
        count.set(settled.map_or(Some(0), |finished| (finished > 0).then_some(finished)))?;
        errors.result()
    }

    #[inline(always)]
    pub fn all(&self, flag: Option<Out<bool>>, statuses: Statuses) -> Result<(), Failure> {
        let (mut next, mut errors) = (0, Errors::new(statuses));
        let settled = self.poll(
            #[inline(always)]
            || {
                // A wait finishes each request as it completes. A test must leave all alone unless all are complete.
                if !self.blocks && self.has_pending()? {
                    return Ok(None);
                }
                while next < self.count {
                    let Some(result) = self.report_on(next, statuses.at(next))? else { return Ok(None) };
                    errors.note(next, result);
                    next += 1;
                }
                Ok(Some(()))
            },
        )?;
        flag.map_or(Ok(()), |flag| flag.set(settled.is_some()))?;
        errors.result()
    }

    fn has_pending(&self) -> Result<bool> {
        for index in self.handles.occupied(self.count) {
            if let Progress::Pending = progress(self.handles.get(index)?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether some requests are active, and a test would surely find them all pending. Programs ask this in inner loops.
#[inline(always)]
pub fn are_still(Count(count): Count, handles: Requests) -> bool {
    let mut has_any = false;
    for index in handles.occupied(count) {
        match handles.peek(index).and_then(|handle| RequestObject::table().get(handle.id())) {
            Some(request) if request.is_idle_poll() => has_any = true,
            _ => return false,
        }
    }
    has_any
}

/// The short way to settle a plain send or receive, which is freed if it is complete.
#[inline(never)]
fn conclude(handle: RequestHandle, status: Option<Status>) -> Option<Poll<Result<(), Failure>>> {
    let request = RequestObject::table().get(handle.id())?;
    let Poll::Ready(outcome) = request.conclude()? else { return Some(Poll::Pending) };
    let result = report(outcome, status).map_err(|error| Failure::from(error).with_owner(request.owner));
    std::mem::forget(RequestObject::table().remove(handle.id()));
    Some(Poll::Ready(result))
}

fn progress(handle: RequestHandle) -> Result<Progress> {
    match handle {
        DONE => Ok(Progress::Complete(Outcome::default())),
        Handle::NULL => Ok(Progress::Inactive),
        _ => Ok(handle.object::<RequestObject>()?.progress()),
    }
}

#[cold]
fn describe(count: usize, handles: Requests) -> String {
    let describe =
        |index| handles.get(index).ok()?.object::<RequestObject>().ok()?.active.lock().as_ref()?.0.describe();
    let waits: Vec<String> = (0..count).filter_map(describe).take(3).collect();
    if waits.is_empty() { "for a generalized request".into() } else { waits.join(", and ") }
}

fn report_nothing(status: Option<Status>) -> Result<(), Failure> {
    status.inspect(|status| status.clear());
    status.inspect(|status| status.set_field(constant::F_ERROR, 0));
    Ok(())
}

/// Reports on a complete request, and makes it inactive or frees it.
fn finish(handles: Requests, index: usize, outcome: Outcome, status: Option<Status>) -> Result<(), Failure> {
    let (handle, clear, completes) = (handles.get(index)?, || handles.clear(index), handles.is_writable());
    let request: &RequestObject = handle.object()?;
    let (owner, stays) =
        (request.owner, outcome.error.as_ref().is_some_and(|it| it.class() == Class::ProcFailedPending));
    match request.nature.as_deref() {
        Some(Nature::Generalized(it)) => return finish_generalized(it, handle, status, completes.then_some(clear)),
        _ if stays || !completes => {}
        Some(Nature::PartitionedReceive(..)) => {
            // Programs that were written for MPICH read this field.
            status.inspect(|status| status.set_field(constant::F_ERROR, 0));
            *request.active.lock() = None;
        }
        Some(_) => *request.active.lock() = None,
        None => {
            RequestObject::table().remove(handle.id());
            clear();
        }
    }
    report(outcome, status).map_err(|error| Failure::from(error).with_owner(owner))
}

/// Fills in the error fields of statuses. The standard asks for that only if the call fails, but programs read them
/// in any case, since the other libraries always set them.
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
        let code = match result {
            Ok(()) => 0,
            Err(failure) => self.keep(failure),
        };
        if let Some(status) = self.statuses.at(place) {
            status.set_field(constant::F_ERROR, code);
        }
    }

    /// Gives the code for the status.
    #[cold]
    fn keep(&mut self, failure: Failure) -> i32 {
        let code = failure.code();
        codes::remember(code, &format!("a request: {}", failure.message()));
        self.first.get_or_insert(failure);
        code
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

pub fn free_generalized(handle: RequestHandle) -> Result<(), Failure> {
    let request = handle.remove::<RequestObject>()?;
    Failure::check_callback(request.generalized().and_then(|it| Some(it.free?.call(it.state))).unwrap_or(0), "free")
}
