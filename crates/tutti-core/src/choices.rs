//! The tests, and the waits for any or some requests, under `--record`, `--replay` and `--shuffle`.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;
use tutti_base::Instrument;
use tutti_boot::stack::Backtrace;
use tutti_replay::journal::{self, Next};
use tutti_replay::{Call, shuffle};

use crate::runtime::Runtime;

/// A call that lingers looks again after this time.
const LINGERING_STEP: Duration = Duration::from_micros(200);
pub(crate) const AS_RECORDED: &str = ", as its record has it";

/// Some requests, of which a call is to report any one, or some.
pub struct Choice<'a> {
    pub count: usize,
    /// Works on one, and says whether it is complete, unless it is inactive. It must leave it as it is.
    pub is_complete: &'a dyn Fn(usize) -> Option<bool>,
    /// What one waits for.
    pub describe: &'a dyn Fn(usize) -> String,
    pub takes_several: bool,
    pub is_blocking: bool,
}

impl Choice<'_> {
    /// The complete ones, up to `most`, and whether it has met a pending one.
    fn scan(&self, most: usize) -> (Vec<u32>, bool) {
        let mut complete = Vec::new();
        let mut has_pending = false;
        for index in 0..self.count {
            match (self.is_complete)(index) {
                Some(true) => complete.push(index as u32),
                Some(false) => has_pending = true,
                None => {}
            }
            if complete.len() == most {
                break;
            }
        }
        (complete, has_pending)
    }

    fn describe_pending(&self, indices: impl Iterator<Item = usize>) -> String {
        const MOST_DESCRIBED: usize = 3;
        let pending = indices.filter(|index| (self.is_complete)(*index) == Some(false));
        Vec::from_iter(pending.take(MOST_DESCRIBED).map(self.describe)).join(", and ")
    }
}

impl Runtime {
    /// A whole test. `is_done` must stay true once it is, and `describe` is as for [`Runtime::wait`].
    pub fn journaled_test(&self, describe: impl Fn() -> String, mut is_done: impl FnMut() -> bool) -> bool {
        match self.next_outcome(Call::Test, true) {
            Next::Outcome(_) => {
                self.wait(|| describe() + AS_RECORDED, || is_done().then_some(()));
                return true;
            }
            Next::Idle => drop(is_done()),
            _ if is_done() => {
                journal::note(Call::Test, Vec::new());
                return true;
            }
            _ => drop(journal::pass_idle_test()),
        }
        self.test_failed(describe);
        false
    }

    /// The places of the complete requests that a call is to report: none if none is active, and `None` if a test is to
    /// find nothing.
    pub fn journaled_choice(&self, choice: &Choice) -> Option<Vec<u32>> {
        let call = if choice.takes_several { Call::Some } else { Call::Any };
        let describe = || choice.describe_pending(0..choice.count);
        let look = || match choice.scan(if choice.takes_several { usize::MAX } else { 1 }) {
            (complete, true) if complete.is_empty() => None,
            (complete, _) => Some(complete),
        };
        let found = match self.next_outcome(call, !choice.is_blocking) {
            Next::Outcome(indices) => return Some(self.await_recorded(choice, indices)),
            Next::Idle => {
                look();
                self.test_failed(describe);
                return None;
            }
            _ if choice.is_blocking => Some(self.wait(describe, look)),
            _ => look(),
        };
        let Some(mut indices) = found else {
            journal::pass_idle_test();
            self.test_failed(describe);
            return None;
        };
        if Instrument::Shuffle.is_on() {
            self.linger(shuffle::patience, || !choice.scan(usize::MAX).1);
            indices = choice.scan(usize::MAX).0;
            shuffle::pick(&mut indices, choice.takes_several);
        }
        journal::note(call, indices.clone());
        Some(indices)
    }

    fn await_recorded(&self, choice: &Choice, indices: Vec<u32>) -> Vec<u32> {
        let state_of = |index: usize| if index < choice.count { (choice.is_complete)(index) } else { None };
        if indices.is_empty() && (0..choice.count).any(|index| state_of(index).is_some()) {
            self.depart("no active request", "one");
        }
        for index in indices.iter().map(|index| *index as usize) {
            let describe = || choice.describe_pending(index..index + 1) + AS_RECORDED;
            let is_active =
                self.wait(describe, || state_of(index).map_or(Some(false), |is_done| is_done.then_some(true)));
            if !is_active {
                self.depart(&format!("the end of request {index}"), "no such active request");
            }
        }
        indices
    }

    /// A departure ends the job.
    pub(crate) fn next_outcome(&self, call: Call, may_be_idle: bool) -> Next {
        match journal::next(call, may_be_idle) {
            Next::Departure(text) => self.launch.abort(1, &text),
            next => next,
        }
    }

    #[cold]
    pub(crate) fn depart(&self, recorded: &str, actual: &str) -> ! {
        self.launch.abort(1, &journal::departure(recorded, actual))
    }

    /// Lets the job go on, for as long as `time` says for this site, or until that `is_enough`.
    pub(crate) fn linger(&self, time: fn(u64) -> Duration, mut is_enough: impl FnMut() -> bool) {
        let end = Instant::now() + time(FxBuildHasher.hash_one(Backtrace::of_call()));
        while !is_enough()
            && let Some(left) = end.checked_duration_since(Instant::now())
        {
            self.progress();
            if left > LINGERING_STEP {
                std::thread::sleep(LINGERING_STEP);
            }
        }
    }
}
