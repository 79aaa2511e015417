//! Waiting for any, some or all of many requests.

use std::collections::BTreeSet;

use tutti_base::Result;
use tutti_core::profile::ProfiledCall;
use tutti_core::{Choice, Runtime};

use crate::request::Request;

/// Requests that are waited for in whichever order they end. Each has a number, which counts from 0 as they are added.
///
/// ```
/// # tutti::run(3, |world| {
/// let mut receives = tutti::RequestSet::new();
/// for rank in 0..3 {
///     receives.push(world.start_recv::<usize>(1, rank)?);
///     world.send(&world.rank(), rank)?;
/// }
/// while let Some((rank, received)) = receives.wait_any() {
///     assert_eq!(received?.0, [rank]);
/// }
/// # Ok(()) }).unwrap();
/// ```
#[must_use]
pub struct RequestSet<'scope, T> {
    /// In the order of their numbers.
    active: Vec<(usize, Request<'scope, T>)>,
    next_number: usize,
}

impl<'scope, T> RequestSet<'scope, T> {
    /// No requests.
    pub fn new() -> Self {
        RequestSet { active: Vec::new(), next_number: 0 }
    }

    /// Adds a request, and gives its number.
    pub fn push(&mut self, request: Request<'scope, T>) -> usize {
        self.active.push((self.next_number, request));
        self.next_number += 1;
        self.next_number - 1
    }

    /// How many requests have not been taken out yet.
    pub fn len(&self) -> usize {
        self.active.len()
    }

    /// Whether all have been taken out.
    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    /// Waits until a request has ended, and takes out the oldest that has. It gives `None` if the set is empty.
    pub fn wait_any(&mut self) -> Option<(usize, Result<T>)> {
        let _call = ProfiledCall::begin(None);
        if let Some(runtime) = Runtime::if_journaled() {
            return self.take_journaled(&runtime, true, false).pop();
        }
        let position = self.wait_for_first()?;
        let (number, request) = self.active.remove(position);
        Some((number, request.wait()))
    }

    /// As [`RequestSet::wait_any`], and takes out all that have ended.
    pub fn wait_some(&mut self) -> Vec<(usize, Result<T>)> {
        let _call = ProfiledCall::begin(None);
        if let Some(runtime) = Runtime::if_journaled() {
            return self.take_journaled(&runtime, true, true);
        }
        self.wait_for_first();
        self.take_ended()
    }

    /// Advances all requests, and takes out those that have ended. It does not wait.
    pub fn try_wait_some(&mut self) -> Vec<(usize, Result<T>)> {
        let _call = ProfiledCall::begin(None);
        if let Some(runtime) = Runtime::if_journaled() {
            return self.take_journaled(&runtime, false, true);
        }
        if let Some((_, oldest)) = self.active.first()
            && let Some(runtime) = oldest.runtime()
        {
            runtime.test_failed(|| oldest.describe());
        }
        self.take_ended()
    }

    /// Waits for all that are left, and gives their results in order, or the first error.
    pub fn wait_all(self) -> Result<Vec<T>> {
        let _call = ProfiledCall::begin(None);
        self.active.into_iter().map(|(_, request)| request.wait()).collect()
    }

    fn take_ended(&mut self) -> Vec<(usize, Result<T>)> {
        let ended = self.active.extract_if(.., |(_, request)| request.test());
        ended.map(|(number, request)| (number, request.wait())).collect()
    }

    /// Under `mpiexec --record`, `--replay` and `--shuffle`.
    #[cold]
    fn take_journaled(&mut self, runtime: &Runtime, is_blocking: bool, takes_several: bool) -> Vec<(usize, Result<T>)> {
        let chosen = runtime.journaled_choice(&Choice {
            count: self.len(),
            is_complete: &|position| Some(self.active[position].1.test()),
            describe: &|position| self.active[position].1.describe(),
            takes_several,
            is_blocking,
        });
        let numbers =
            BTreeSet::from_iter(chosen.into_iter().flatten().map(|position| self.active[position as usize].0));
        let ended = self.active.extract_if(.., |(number, _)| numbers.contains(number));
        ended.map(|(number, request)| (number, request.wait())).collect()
    }

    /// Gives the position of a request that has ended.
    fn wait_for_first(&self) -> Option<usize> {
        let (_, oldest) = self.active.first()?;
        let Some(runtime) = oldest.runtime() else { return Some(0) };
        let describe = || format!("for any of {} requests, the first {}", self.len(), oldest.describe());
        Some(runtime.wait(describe, || self.active.iter().position(|(_, request)| request.test())))
    }
}

impl<T> Default for RequestSet<'_, T> {
    fn default() -> Self {
        RequestSet::new()
    }
}

impl<'scope, T> FromIterator<Request<'scope, T>> for RequestSet<'scope, T> {
    fn from_iter<I: IntoIterator<Item = Request<'scope, T>>>(requests: I) -> Self {
        let active: Vec<_> = requests.into_iter().enumerate().collect();
        RequestSet { next_number: active.len(), active }
    }
}
