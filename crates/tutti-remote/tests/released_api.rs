//! A program that uses every public item of release 0.1.0, with the types that it had there.
//!
//! Add to it when the API grows. A change that makes an edit here necessary breaks users' programs.

use std::fmt::Debug;
use std::ops::Range;

use tutti::Comm;
use tutti_remote::{
    Argument, Context, Error, Function, Graph, Handle, LOCAL, Program, Registry, Result, Step, Wire, Wires, serve,
};

const ONE: Function<(), i64> = Function::new("one", |()| Ok(1));
const NEGATE: Function<i64, i64> = Function::new("negate", |number| Ok(-number));
const ADD: Function<(i64, i64), i64> = Function::new("add", |(a, b)| Ok(a + b));
const ADD3: Function<(i64, i64, i64), i64> = Function::new("add3", |(a, b, c)| Ok(a + b + c));
const ADD4: Function<(i64, i64, i64, i64), i64> = Function::new("add4", |(a, b, c, d)| Ok(a + b + c + d));
const FAIL: Function<(), ()> = Function::new("fail", |()| Err(String::from("on purpose")));

/// Compiles only if each of the types has all of the traits.
macro_rules! implement {
    ([$($type:ty),*]: $($bounds:tt)*) => {
        const _: fn() = || {
            fn check<T: $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

/// It has no traits, so it shows that none are asked of it.
struct Opaque(#[allow(dead_code)] *const u8);

implement!([Context, Registry, Handle<Opaque>, Program<Opaque, Opaque>, Step]: Send + Sync + Unpin);
implement!([Function<Opaque, Opaque>, Wire<Opaque>]: Copy + Send + Sync);
implement!([Handle<Opaque>]: Clone + std::panic::UnwindSafe + std::panic::RefUnwindSafe);
implement!([Step]: Clone + Debug + Eq);
implement!([Registry]: Default);
implement!([&i64, &Handle<i64>]: Argument<i64>);
implement!([(Wire<u8>, (Wire<u16>, Wire<u32>))]: Wires<(u8, (u16, u32))>);

/// The calls that need another job.
#[allow(dead_code)]
fn only_compiled(world: &Comm, to_workers: Comm, to_driver: Comm) -> Result {
    let _: Context = Context::spawn(world, &["worker"], 2, &[("wdir", "/")], Registry::new())?;
    let _: Context = Context::across(to_workers, Registry::default())?;
    serve(to_driver, Registry::new())
}

#[tutti::test(3)]
fn calls_handles_and_graphs(world: &Comm) -> Result {
    let registry = Registry::new().with(ONE).with(NEGATE).with(ADD).with(ADD3).with(ADD4).with(FAIL).threads(2);
    let Some(context) = Context::over(world, registry)? else { return Ok(()) };
    let workers: Range<usize> = context.workers();
    assert_eq!((LOCAL, workers), (0, 1..3));

    let two: Handle<i64> = context.put(1, &2)?;
    let one: Handle<i64> = context.start(2, ONE, ())?;
    assert_eq!(context.call(LOCAL, ADD3, (&one, &two, &3))?, 6);
    assert_eq!(context.call(1, ADD4, (&one, &two, &3, &4))?, 10);
    assert_eq!(context.map(ADD, [(&one, &1), (&two, &2)])?, [2, 4]);
    context.wait()?;
    let error: Error = context.call(1, FAIL, ()).unwrap_err();
    assert_eq!(error.message(), "on worker 1, fail failed: on purpose");

    let both: Handle<Vec<i64>> = Handle::pack(&[one, two]);
    assert_eq!((both.homes(), both.is_at(LOCAL), both.get()?), (vec![2, 1], true, vec![1, 2]));

    let (mut graph, argument): (Graph<i64>, Wire<i64>) = Graph::new();
    let twice = graph.call(1, ADD, (argument, argument));
    let negated = graph.call(1, NEGATE, twice);
    graph.optimise(|steps: &mut [Step]| {
        let Step { place, function, inputs, .. } = &mut steps[1];
        assert_eq!((function, inputs), (&mut String::from("negate"), &mut vec![1usize]));
        *place = 2;
        Ok(())
    });
    let program: Program<i64, i64> = context.prepare(graph, negated)?;
    let result: Handle<i64> = program.start(1, &4)?;
    assert_eq!((result.homes(), result.get()?), (vec![2], -8));
    Ok(())
}
