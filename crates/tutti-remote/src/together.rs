//! Calls that all workers make together.

use serde::de::DeserializeOwned;
use tutti::{Class, Error, Result};

use crate::argument::{Argument, Pieces};
use crate::context::Context;
use crate::error::{death_of, failure, is_death};
use crate::function::Function;
use crate::mutex::lock;
use crate::order::Mode;

impl Context {
    /// Calls a function at every living worker, where it has their communicator, and gives the results in order.
    ///
    /// It takes each worker's place and argument. So a worker that has died since the work was divided is an error of the
    /// class `ProcFailed`, and never a share that is missing in silence. If one worker fails, the communicator is revoked,
    /// which frees the others. The next call has a new one.
    ///
    /// ```
    /// # use tutti_remote::{Context, Function, Registry};
    /// const TOTAL: Function<u64, u64> =
    ///     Function::with_worker("total", |worker, share| worker.comm()?.allreduce(&share, tutti::Sum));
    ///
    /// # tutti::run(3, |world| {
    /// # let Some(context) = Context::over(world, Registry::new().with(TOTAL))? else { return Ok(()) };
    /// assert_eq!(context.call_together(TOTAL, [(1, &10), (2, &20)])?, [30, 30]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn call_together<A, R: DeserializeOwned>(
        &self,
        function: Function<A, R>,
        arguments: impl IntoIterator<Item = (usize, impl Argument<A>)>,
    ) -> Result<Vec<R>> {
        let owner = self.owner("call_together")?;
        // Whatever can fail here does so before any worker waits for another.
        let mut calls = Vec::new();
        for (place, argument) in arguments {
            calls.push((place, Pieces::of(argument)?.inputs_at(&self.caller, place)?));
        }
        let mut owner = lock(owner);
        self.check_team(calls.iter().map(|(place, _)| *place).collect())?;

        let size = calls.len();
        let mode = Mode::Together { must_shrink: owner.team_size != Some(size) };
        let mut questions = Vec::new();
        for (place, inputs) in calls {
            questions.push(self.ask(place, function.signature(), inputs, mode));
        }
        let answers: Vec<_> = questions.into_iter().map(|question| question?.answer()).collect();
        let errors = answers.iter().filter_map(|answer| answer.clone().and_then(|blob| blob.bytes().map(drop)).err());
        if let Some(cause) = errors.min_by_key(distance_from_cause) {
            owner.team_size = None;
            return Err(cause);
        }
        owner.team_size = Some(size);
        answers.into_iter().map(|answer| answer?.decode()).collect()
    }

    fn check_team(&self, mut places: Vec<usize>) -> Result {
        places.sort_unstable();
        let living = self.living_workers();
        if let Some(dead) = places.iter().find(|place| self.workers().contains(place) && !living.contains(place)) {
            return Err(death_of(*dead));
        }
        if places != living || living.is_empty() {
            return Err(failure(format!(
                "there are arguments for the places {places:?}, but the workers are {living:?}"
            )));
        }
        Ok(())
    }
}

/// The failure of one worker makes the others fail too.
fn distance_from_cause(error: &Error) -> u8 {
    match error.class() {
        _ if is_death(error) => 0,
        Class::Revoked => 2,
        _ => 1,
    }
}
