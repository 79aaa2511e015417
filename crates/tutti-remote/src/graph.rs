//! Graphs of calls, as the user builds them.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tutti::Result;

use crate::error::failure;
use crate::function::Function;
use crate::signature::Signature;

/// A value within a graph.
pub struct Wire<T> {
    /// As [`Step`] counts them.
    pub(crate) number: usize,
    value_type: PhantomData<fn() -> T>,
}

impl<T> Clone for Wire<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Wire<T> {}

/// What stands for a `T` in a graph: a wire, or a pair of such for a pair.
pub trait Wires<T> {
    #[doc(hidden)]
    fn numbers(self) -> Vec<usize>;
}

impl<T> Wires<T> for Wire<T> {
    fn numbers(self) -> Vec<usize> {
        vec![self.number]
    }
}

impl<T, U, A: Wires<T>, B: Wires<U>> Wires<(T, U)> for (A, B) {
    fn numbers(self) -> Vec<usize> {
        [self.0.numbers(), self.1.numbers()].concat()
    }
}

/// One call, as an optimisation pass sees it. Value 0 is the graph's argument, and step `n` makes value `n + 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Where it runs.
    pub place: usize,
    /// The name of its function.
    pub function: String,
    /// The values that make up its argument.
    pub inputs: Vec<usize>,
    /// The function that the graph was built with.
    original: Signature,
}

impl Step {
    pub(crate) fn signature(&self) -> Signature {
        let types = self.original.types.filter(|_| self.function == self.original.name);
        Signature { name: self.function.clone().into(), types }
    }
}

type Pass = Box<dyn FnOnce(&mut [Step]) -> Result<(), String>>;

/// Calls at any places, which begin from one argument of type `A`. Steps that the result does not need are left out.
///
/// ```
/// # use tutti_remote::{Context, Function, Graph, Registry};
/// # const ADD: Function<(i64, i64), i64> = Function::new("add", |(a, b)| Ok(a + b));
/// # tutti::run(3, |world| {
/// # let Some(context) = Context::over(world, Registry::new().with(ADD))? else { return Ok(()) };
/// let (mut graph, x) = Graph::new();
/// let twice = graph.call(1, ADD, (x, x));
/// let thrice = graph.call(2, ADD, (twice, x));
/// let triple = context.prepare(graph, thrice)?;
/// assert_eq!(triple.start(1, &5)?.get()?, 15);
/// # Ok(()) }).unwrap();
/// ```
pub struct Graph<A> {
    steps: Vec<Step>,
    passes: Vec<Pass>,
    argument: PhantomData<fn(A)>,
}

impl<A> Graph<A> {
    /// An empty graph, and its argument.
    pub fn new() -> (Self, Wire<A>) {
        let graph = Graph { steps: Vec::new(), passes: Vec::new(), argument: PhantomData };
        (graph, Wire { number: 0, value_type: PhantomData })
    }

    /// Adds a call.
    pub fn call<T, R>(&mut self, place: usize, function: Function<T, R>, argument: impl Wires<T>) -> Wire<R> {
        let original = function.signature();
        self.steps.push(Step { place, function: function.name.into(), inputs: argument.numbers(), original });
        Wire { number: self.steps.len(), value_type: PhantomData }
    }

    /// Adds a pass, which may move, replace and rewire steps. It runs once, on the driver.
    pub fn optimise(&mut self, pass: impl FnOnce(&mut [Step]) -> Result<(), String> + 'static) {
        self.passes.push(Box::new(pass));
    }

    /// The steps after all passes, which have been checked to fit a context of so many places.
    pub(crate) fn into_steps(mut self, places: usize) -> Result<Vec<Step>> {
        check(&self.steps, places)?;
        for pass in self.passes {
            match catch_unwind(AssertUnwindSafe(|| pass(&mut self.steps))) {
                Ok(Ok(())) => check(&self.steps, places)?,
                Ok(Err(cause)) => return Err(failure(format!("a pass failed: {cause}"))),
                Err(_) => return Err(failure("a pass failed: it panicked")),
            }
        }
        Ok(self.steps)
    }
}

fn check(steps: &[Step], places: usize) -> Result {
    for (index, step) in steps.iter().enumerate() {
        if step.place >= places || step.inputs.iter().any(|input| *input > index) {
            return Err(failure(format!("step {index} has no such place, or needs a later value: {step:?}")));
        }
    }
    Ok(())
}
