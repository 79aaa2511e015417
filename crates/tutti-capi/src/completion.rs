//! How the calls that wait and test go through an array of requests.
//!
//! # Safety
//! The unsafe functions here take a handle whose request the program has lent to the present call, and to which the
//! caller holds no reference.

use std::task::Poll;

use tutti_base::{Class, Instrument, Result};
use tutti_core::{Choice, Outcome};
use tutti_replay::journal;

use crate::abi::Abi;
use crate::argument::{HandleArray, Out, OutArray, Status, Statuses};
use crate::failure::Failure;
use crate::handle::{Handle, Object, kind};
use crate::objects::{
    COMPLETED_SEND, Generalized, Progress, RequestKind, RequestObject, idle, report_outcome, runtime,
};
use crate::{codes, constant};

pub type Requests<'a> = HandleArray<'a, kind::Request>;
type RequestHandle = Handle<kind::Request>;

/// One call that waits for, or tests, an array of requests.
pub struct Completion<'a> {
    requests: Requests<'a>,
    is_blocking: bool,
}

/// What a call has found out about one request.
pub enum State {
    Inactive,
    Pending,
    /// Its status has been filled in.
    Complete(Result<(), Failure>),
}

/// The answer of `MPI_Waitany`.
struct Found {
    /// `None` if no request was active.
    index: Option<usize>,
    result: Result<(), Failure>,
}

impl<'a> Completion<'a> {
    pub fn wait(requests: Requests<'a>) -> Completion<'a> {
        Completion { requests, is_blocking: true }
    }

    pub fn test(requests: Requests<'a>) -> Completion<'a> {
        Completion { requests, is_blocking: false }
    }

    /// Gives the result of the first request, unless it is pending.
    #[inline(always)]
    pub fn one(&self, status: Option<Status>) -> Result<Option<Result<(), Failure>>> {
        if !self.is_blocking && Instrument::Journal.is_on() && !journaled_test(self.requests)? {
            return Ok(None);
        }
        self.poll(
            #[inline(always)]
            || Ok(self.test_at(0, status)?.into_result(status)),
        )
    }

    #[inline(always)]
    pub fn any(
        &self,
        flag: Option<Out<bool>>,
        index: Out<Option<usize>>,
        status: Option<Status>,
    ) -> Result<(), Failure> {
        let found = if Instrument::Journal.is_on() {
            find_journaled(self.requests, self.is_blocking, status)?
        } else {
            self.poll(
                #[inline(always)]
                || self.find_complete(status),
            )?
        };
        if let Some(flag) = flag {
            flag.set(found.is_some())?;
        }
        let found = found.unwrap_or(Found { index: None, result: Ok(()) });
        index.set(found.index)?;
        found.result
    }

    #[inline(always)]
    fn find_complete(&self, status: Option<Status>) -> Result<Option<Found>> {
        let mut has_pending = false;
        for index in self.indices() {
            match self.test_at(index, status)? {
                State::Inactive => {}
                State::Pending => has_pending = true,
                State::Complete(result) => return Ok(Some(Found { index: Some(index), result })),
            }
        }
        if has_pending {
            return Ok(None);
        }
        report_inactive(status);
        Ok(Some(Found { index: None, result: Ok(()) }))
    }

    pub fn some(&self, count: Out<Option<usize>>, indices: OutArray<usize>, statuses: Statuses) -> Result<(), Failure> {
        let mut errors = StatusErrors::new(statuses, self.requests.abi());
        if Instrument::Journal.is_on() {
            count.set(collect_journaled(self.requests, self.is_blocking, &indices, &mut errors)?)?;
            return errors.into_result();
        }
        let collect = || {
            self.specialize(
                #[inline(always)]
                |completion| completion.collect_complete(&indices, &mut errors),
            )
        };
        match self.poll(collect)? {
            None => count.set(Some(0))?,
            Some(0) => count.set(None)?,
            Some(completed) => count.set(Some(completed))?,
        }
        errors.into_result()
    }

    /// Gives how many requests have completed: 0 if none was active, and `None` if all active ones are pending.
    #[inline(always)]
    fn collect_complete(&self, indices: &OutArray<usize>, errors: &mut StatusErrors) -> Result<Option<usize>> {
        let mut has_pending = false;
        let mut completed = 0;
        for index in self.indices() {
            match self.test_at(index, errors.statuses.at(completed)) {
                Ok(State::Inactive) => {}
                Ok(State::Pending) => has_pending = true,
                Ok(State::Complete(result)) => {
                    indices.set(completed, index)?;
                    errors.record(completed, result);
                    completed += 1;
                }
                // What has been freed must be reported. The next call fails on the bad handle.
                Err(_) if completed > 0 => break,
                Err(error) => return Err(error),
            }
        }
        Ok(if has_pending && completed == 0 { None } else { Some(completed) })
    }

    #[inline(always)]
    pub fn all(&self, flag: Option<Out<bool>>, statuses: Statuses) -> Result<(), Failure> {
        if let Some(flag) = &flag
            && Instrument::Journal.is_on()
            && !journaled_test(self.requests)?
        {
            return Ok(flag.set(false)?);
        }
        let mut errors = StatusErrors::new(statuses, self.requests.abi());
        let mut next = 0;
        let finished = self.poll(
            #[inline(always)]
            || {
                self.specialize(
                    #[inline(always)]
                    |completion| completion.finish_from(&mut next, &mut errors),
                )
            },
        )?;
        if let Some(flag) = flag {
            flag.set(finished.is_some())?;
        }
        errors.into_result()
    }

    /// A wait finishes each request as it completes. A test must leave all alone unless all are complete.
    #[inline(always)]
    fn finish_from(&self, next: &mut usize, errors: &mut StatusErrors) -> Result<Option<()>> {
        if !self.is_blocking && self.has_pending()? {
            return Ok(None);
        }
        let statuses = errors.statuses;
        for index in *next..self.requests.len() {
            let status = statuses.at(index);
            let Some(result) = self.test_at(index, status)?.into_result(status) else {
                *next = index;
                return Ok(None);
            };
            errors.record(index, result);
        }
        Ok(Some(()))
    }

    /// A copy in registers, for a loop in which the ABI is a constant.
    #[inline(always)]
    fn specialize<T>(&self, work: impl FnOnce(Completion<'a>) -> T) -> T {
        self.requests.specialize(
            #[inline(always)]
            |requests| work(Completion { requests, ..*self }),
        )
    }

    #[inline(always)]
    fn has_pending(&self) -> Result<bool> {
        for index in self.indices() {
            if self.requests.get(index)? != COMPLETED_SEND
                && let Progress::Pending = self.requests.object::<RequestObject>(index)?.progress()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether some requests are active, and a test would surely find them all pending. Programs ask this in inner loops.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        let mut has_active = false;
        for index in self.indices() {
            let Some(handle) = self.requests.peek(index) else { return false };
            // SAFETY: the program lends its requests to this call.
            match unsafe { RequestObject::table().get(handle) } {
                Some(request) if request.is_idle() => has_active = true,
                _ => return false,
            }
        }
        has_active && (!Instrument::Journal.is_on() || journal::pass_idle_test())
    }

    /// Where there is more than the null handle.
    #[inline(always)]
    fn indices(&self) -> impl Iterator<Item = usize> {
        let requests = self.requests;
        let mut next = 0;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let index = requests.skip_nulls(next);
                next = index + 1;
                (index < requests.len()).then_some(index)
            },
        )
    }

    /// A test makes one attempt. A wait goes on until one has a result.
    #[inline(always)]
    fn poll<T>(&self, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        if let Some(result) = attempt()? {
            return Ok(Some(result));
        }
        if !self.is_blocking {
            let requests = self.requests;
            idle(move || describe(requests));
            return Ok(None);
        }
        let requests = self.requests;
        let result = runtime()?.wait(|| describe(requests), || attempt().transpose())?;
        Ok(Some(result))
    }

    /// Works on a request. If it is complete, this reports on it, and makes it inactive or frees it.
    #[inline(always)]
    fn test_at(&self, index: usize, status: Option<Status>) -> Result<State> {
        let handle = self.requests.get(index)?;
        if handle == COMPLETED_SEND {
            self.requests.clear(index);
            return Ok(report_completed_send(status));
        }
        // SAFETY: the handle is from the program's array.
        unsafe {
            if !self.requests.is_writable() {
                return query(handle, status);
            }
            match test_plain(handle, status) {
                Some(Poll::Pending) => Ok(State::Pending),
                Some(Poll::Ready(result)) => {
                    self.requests.clear(index);
                    Ok(State::Complete(result))
                }
                None => self.test_any_kind(index, handle, status),
            }
        }
    }

    #[inline(never)]
    unsafe fn test_any_kind(&self, index: usize, handle: RequestHandle, status: Option<Status>) -> Result<State> {
        if handle.is_null() {
            return Ok(State::Inactive);
        }
        let request: &RequestObject = self.requests.object(index)?;
        let outcome = match request.progress() {
            Progress::Inactive => return Ok(State::Inactive),
            Progress::Pending => return Ok(State::Pending),
            Progress::Complete(outcome) => outcome,
        };
        let stays_active = outcome.error.as_ref().is_some_and(|error| error.class() == Class::ProcFailedPending);
        let result = report(request, outcome, status);
        if stays_active {
            return Ok(State::Complete(result));
        }
        match request.kind.as_deref() {
            None => {
                self.requests.clear(index);
                // SAFETY: `request` is used no more.
                drop(unsafe { RequestObject::table().remove(handle) });
            }
            Some(RequestKind::Generalized(_)) => {
                self.requests.clear(index);
                // SAFETY: `request` is used no more.
                let freed = unsafe { free_generalized(handle) };
                return Ok(State::Complete(result.and(freed)));
            }
            Some(kind) => {
                // Programs that were written for MPICH read this field.
                if let (RequestKind::PartitionedReceive { .. }, Some(status)) = (kind, status) {
                    status.set_field(constant::F_ERROR, 0);
                }
                *request.operation.lock() = None;
            }
        }
        Ok(State::Complete(result))
    }
}

impl State {
    /// For a call that reports on an inactive request too. Gives `None` for a pending one.
    #[inline(always)]
    pub fn into_result(self, status: Option<Status>) -> Option<Result<(), Failure>> {
        match self {
            State::Inactive => {
                report_inactive(status);
                Some(Ok(()))
            }
            State::Pending => None,
            State::Complete(result) => Some(result),
        }
    }
}

/// Under `--record`, `--replay` and `--shuffle`, says whether a test is to find all requests complete.
#[cold]
fn journaled_test(requests: Requests) -> Result<bool> {
    // A bad handle is left for the call to report.
    let is_done = || (0..requests.len()).all(|index| is_complete(requests, index) != Some(false));
    Ok(runtime()?.journaled_test(|| describe(requests), is_done))
}

#[cold]
fn find_journaled(requests: Requests, is_blocking: bool, status: Option<Status>) -> Result<Option<Found>> {
    let Some(chosen) = choose(requests, is_blocking, false)? else { return Ok(None) };
    let Some(index) = chosen.first().map(|index| *index as usize) else {
        report_inactive(status);
        return Ok(Some(Found { index: None, result: Ok(()) }));
    };
    let result = Completion::wait(requests).test_at(index, status)?.into_result(status);
    Ok(result.map(|result| Found { index: Some(index), result }))
}

/// Gives the count for the program.
#[cold]
fn collect_journaled(
    requests: Requests,
    is_blocking: bool,
    indices: &OutArray<usize>,
    errors: &mut StatusErrors,
) -> Result<Option<usize>> {
    let Some(chosen) = choose(requests, is_blocking, true)? else { return Ok(Some(0)) };
    for (place, index) in chosen.iter().enumerate() {
        let status = errors.statuses.at(place);
        let state = Completion::wait(requests).test_at(*index as usize, status)?;
        indices.set(place, *index as usize)?;
        errors.record(place, state.into_result(status).unwrap_or(Ok(())));
    }
    Ok(Some(chosen.len()).filter(|count| *count > 0))
}

fn choose(requests: Requests, is_blocking: bool, takes_several: bool) -> Result<Option<Vec<u32>>> {
    Ok(runtime()?.journaled_choice(&Choice {
        count: requests.len(),
        is_complete: &|index| is_complete(requests, index),
        describe: &|index| describe_at(requests, index).unwrap_or_default(),
        takes_several,
        is_blocking,
    }))
}

/// Works on a request, and leaves it active. It gives `None` if that is inactive, and `true` for a bad handle.
fn is_complete(requests: Requests, index: usize) -> Option<bool> {
    if requests.is_null_at(index) {
        return None;
    }
    if requests.get(index).is_ok_and(|handle| handle == COMPLETED_SEND) {
        return Some(true);
    }
    requests.object::<RequestObject>(index).map_or(Some(true), RequestObject::is_complete)
}

/// The fast path, for a plain send or receive, which is freed if it is complete. Gives `None` for any other handle.
#[inline(never)]
unsafe fn test_plain(handle: RequestHandle, status: Option<Status>) -> Option<Poll<Result<(), Failure>>> {
    // SAFETY: the contract of this module.
    let request = unsafe { RequestObject::table().get(handle) }?;
    let Poll::Ready(outcome) = request.conclude()? else { return Some(Poll::Pending) };
    let result = report_outcome(outcome, status).map_err(|error| request.owner.failure(error));
    // SAFETY: `request` is used no more.
    let concluded = unsafe { RequestObject::table().remove(handle) };
    std::mem::forget(concluded);
    Some(Poll::Ready(result))
}

/// Works on a request, and reports on it if it is complete, but leaves it active.
#[inline(never)]
pub unsafe fn query(handle: RequestHandle, status: Option<Status>) -> Result<State> {
    if handle == COMPLETED_SEND {
        return Ok(report_completed_send(status));
    }
    if handle.is_null() {
        return Ok(State::Inactive);
    }
    // SAFETY: the contract of this module.
    let request: &RequestObject = unsafe { handle.object() }?;
    Ok(match request.progress() {
        Progress::Inactive => State::Inactive,
        Progress::Pending => State::Pending,
        Progress::Complete(outcome) => State::Complete(report(request, outcome, status)),
    })
}

/// Removes a generalized request, and runs its callback for that.
pub unsafe fn free_generalized(handle: RequestHandle) -> Result<(), Failure> {
    // SAFETY: the contract of this module.
    let request = unsafe { RequestObject::table().remove(handle) }.ok_or_else(|| handle.invalid())?;
    match request.generalized() {
        Some(Generalized { free: Some(free), state, .. }) => Failure::check_callback(free.call(*state), "free"),
        _ => Ok(()),
    }
}

fn report(request: &RequestObject, outcome: Outcome, status: Option<Status>) -> Result<(), Failure> {
    let Some(generalized) = request.generalized() else {
        return report_outcome(outcome, status).map_err(|error| request.owner.failure(error));
    };
    let Some(query) = generalized.query else {
        if let Some(status) = status {
            status.clear();
        }
        return Ok(());
    };
    Failure::check_callback(query.call(generalized.state, status), "query")
}

#[inline(always)]
fn report_completed_send(status: Option<Status>) -> State {
    if let Some(status) = status {
        status.clear();
    }
    State::Complete(Ok(()))
}

fn report_inactive(status: Option<Status>) {
    if let Some(status) = status {
        status.clear();
        status.set_field(constant::F_ERROR, 0);
    }
}

/// What a wait is for, in the report of a deadlock.
#[cold]
fn describe(requests: Requests) -> String {
    const MOST_DESCRIBED: usize = 3;
    let waits: Vec<String> =
        (0..requests.len()).filter_map(|index| describe_at(requests, index)).take(MOST_DESCRIBED).collect();
    if waits.is_empty() { "for a generalized request".into() } else { waits.join(", and ") }
}

fn describe_at(requests: Requests, index: usize) -> Option<String> {
    requests.object::<RequestObject>(index).ok()?.operation.lock().as_ref()?.describe()
}

/// Fills in the error fields of statuses. The standard asks for that only if the call fails, but programs read them
/// in any case, since the other libraries always set them.
struct StatusErrors<'a> {
    statuses: Statuses<'a>,
    abi: Abi,
    first: Option<Failure>,
}

impl<'a> StatusErrors<'a> {
    fn new(statuses: Statuses<'a>, abi: Abi) -> StatusErrors<'a> {
        StatusErrors { statuses, abi, first: None }
    }

    #[inline(always)]
    fn record(&mut self, place: usize, result: Result<(), Failure>) {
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
        let code = failure.code(self.abi);
        codes::remember(code, &format!("a request: {}", failure.message()));
        self.first.get_or_insert(failure);
        code.number
    }

    fn into_result(self) -> Result<(), Failure> {
        match self.first {
            Some(failure) => Err(failure.with_code(codes::of(Class::InStatus, self.abi))),
            None => Ok(()),
        }
    }
}
