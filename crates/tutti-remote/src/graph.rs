//! Calls that are prepared once, and run many times.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use tutti::Result;

use crate::context::Driver;
use crate::handle::{Pieces, Value};
use crate::order::{Id, Input, Order};
use crate::{Argument, Context, Function, Handle, failure, lock};

/// A value within a graph.
pub struct Wire<T>(usize, PhantomData<fn() -> T>);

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
        vec![self.0]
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
        (Graph { steps: Vec::new(), passes: Vec::new(), argument: PhantomData }, Wire(0, PhantomData))
    }

    /// Adds a call.
    pub fn call<T, R>(&mut self, place: usize, function: Function<T, R>, argument: impl Wires<T>) -> Wire<R> {
        self.steps.push(Step { place, function: function.name.into(), inputs: argument.numbers() });
        Wire(self.steps.len(), PhantomData)
    }

    /// Adds a pass, which may move, replace and rewire steps. It runs once, on the driver.
    pub fn optimise(&mut self, pass: impl FnOnce(&mut [Step]) -> Result<(), String> + 'static) {
        self.passes.push(Box::new(pass));
    }
}

/// A graph whose parts are at their places. Runs that have been started outlive it.
pub struct Program<A, R> {
    driver: Arc<Driver>,
    id: Id,
    places: Vec<usize>,
    /// The places that use the argument.
    entries: BTreeSet<usize>,
    /// The number of the result, which is the last value, and its place.
    result: (usize, usize),
    /// The places that have started runs.
    starters: Mutex<BTreeSet<usize>>,
    types: PhantomData<fn(A) -> R>,
}

fn check(steps: &[Step], places: usize) -> Result {
    match steps.iter().enumerate().find(|(index, step)| step.place >= places || step.inputs.iter().any(|it| it > index))
    {
        Some((index, step)) => {
            Err(failure(format!("step {index} has no such place, or needs a later value: {step:?}")))
        }
        None => Ok(()),
    }
}

/// The orders of each place, and the places that use the argument. The last step makes the result.
fn partition(steps: &[Step]) -> (BTreeMap<usize, Vec<Order>>, BTreeSet<usize>) {
    let (mut parts, mut users) = (BTreeMap::<usize, Vec<Order>>::new(), vec![BTreeSet::new(); steps.len() + 1]);
    for (number, step) in (1..steps.len() + 1).zip(steps).rev() {
        if number < steps.len() && users[number].is_empty() {
            continue;
        }
        let (id, inputs) = (number as Id, step.inputs.iter().map(|it| Input::Value(*it as Id)).collect());
        let mut own = vec![Order::Run { function: Some(step.function.clone()), inputs, output: id }];
        for &user in users[number].iter().filter(|user| **user != step.place) {
            own.push(Order::Send(id, user));
            parts.entry(user).or_default().extend([Order::Expect(id, step.place), Order::Free(id)]);
        }
        // The users of a value come later in the graph, so they hold it by now.
        own.extend((number < steps.len()).then_some(Order::Free(id)));
        parts.entry(step.place).or_default().extend(own);
        step.inputs.iter().for_each(|input| _ = users[*input].insert(step.place));
    }
    users[0].iter().for_each(|place| parts.entry(*place).or_default().push(Order::Free(0)));
    (parts, users.swap_remove(0))
}

impl Context {
    /// Checks a graph, runs its passes, and hands each place its part.
    pub fn prepare<A, R>(&self, graph: Graph<A>, result: Wire<R>) -> Result<Program<A, R>> {
        let (Graph { mut steps, passes, .. }, driver) = (graph, self.driver.clone());
        check(&steps, driver.places())?;
        for pass in passes {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pass(&mut steps)));
            outcome.unwrap_or(Err("it panicked".into())).map_err(|cause| failure(format!("a pass failed: {cause}")))?;
            check(&steps, driver.places())?;
        }
        let steps = steps
            .get(..result.0)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| failure("the result is no call of this graph"))?;
        let ((parts, entries), id) = (partition(steps), driver.ids(1));
        let (places, result) = (parts.keys().copied().collect(), (result.0, steps[result.0 - 1].place));
        let program = Program { driver, id, places, entries, result, starters: Mutex::default(), types: PhantomData };
        self.driver
            .ask_all(parts.into_iter().map(|(place, part)| (place, move |tag| Order::Install(id, part, tag))))?;
        Ok(program)
    }
}

impl<A, R> Program<A, R> {
    /// Starts a run at a place, which sets the other parts going.
    pub fn start(&self, place: usize, argument: impl Argument<A>) -> Result<Handle<R>> {
        let (driver, argument, (last, home)) = (&self.driver, Pieces::of(argument)?, self.result);
        let base = driver.ids(last + 1);
        for &entry in &self.entries {
            driver.tell(entry, &[driver.run_order(entry, None, &argument, base)?])?;
        }
        let others = self.places.iter().copied().filter(|other| *other != place).collect();
        driver.tell(place, &[Order::Launch { graph: self.id, base, others }])?;
        lock(&self.starters).insert(place);
        // A `Launch` of the home itself has come first, and has made the value its own.
        if home != place {
            driver.tell(home, &[Order::Expect(base + last as Id, place)])?;
        }
        Ok(Handle::of(Value::new(driver, base + last as Id, home)))
    }
}

impl<A, R> Drop for Program<A, R> {
    fn drop(&mut self) {
        // The order takes the way that the launches took, so it overtakes none.
        let starters = std::mem::take(&mut *lock(&self.starters));
        for &place in &self.places {
            let uninstall = Order::Uninstall(self.id, starters.len().max(1));
            if starters.is_empty() {
                let _ = self.driver.tell(place, &[uninstall]);
            } else {
                starters
                    .iter()
                    .for_each(|it| _ = self.driver.tell(*it, &[Order::Forward(place, uninstall.clone().into())]));
            }
        }
    }
}
