//! Functions that any place can run.

use crate::error::failure;
use crate::signature::Signature;
use crate::worker::Worker;

/// A named function from `A` to `R`. Several arguments are a tuple.
pub struct Function<A, R> {
    pub(crate) name: &'static str,
    body: Body<A, R>,
}

enum Body<A, R> {
    Plain(fn(A) -> Result<R, String>),
    WithWorker(fn(&Worker, A) -> tutti::Result<R>),
}

impl<A, R> Function<A, R> {
    /// Other processes know it by its name and its types. An error or a panic reaches the caller.
    pub const fn new(name: &'static str, body: fn(A) -> Result<R, String>) -> Self {
        Function { name, body: Body::Plain(body) }
    }

    /// As [`Function::new`], for a function that uses its place's state, makes further calls, or has a communicator.
    ///
    /// ```
    /// # use tutti_remote::{Context, Function, Registry};
    /// const FACTORIAL: Function<u64, u64> = Function::with_worker("factorial", factorial);
    ///
    /// fn factorial(worker: &tutti_remote::Worker, n: u64) -> tutti::Result<u64> {
    ///     let other = 3 - worker.place();
    ///     Ok(if n == 0 { 1 } else { n * worker.context().call(other, FACTORIAL, &(n - 1))? })
    /// }
    ///
    /// # tutti::run(3, |world| {
    /// # let Some(context) = Context::over(world, Registry::new().with(FACTORIAL))? else { return Ok(()) };
    /// assert_eq!(context.call(1, FACTORIAL, &5)?, 120);
    /// # Ok(()) }).unwrap();
    /// ```
    pub const fn with_worker(name: &'static str, body: fn(&Worker, A) -> tutti::Result<R>) -> Self {
        Function { name, body: Body::WithWorker(body) }
    }

    pub(crate) fn signature(&self) -> Signature {
        Signature::of::<A, R>(self.name)
    }

    pub(crate) fn run(&self, worker: &Worker, argument: A) -> tutti::Result<R> {
        match self.body {
            Body::Plain(body) => body(argument).map_err(failure),
            Body::WithWorker(body) => body(worker, argument),
        }
    }
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, R> Copy for Function<A, R> {}

impl<A, R> Clone for Body<A, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, R> Copy for Body<A, R> {}
