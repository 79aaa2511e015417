//! The Rust side of `scripts/bench/rust.py`. With the argument `messages` it does what `messages.c` there does, and otherwise
//! it times remote calls. Each line is a name and microseconds.

use std::time::Instant;

use tutti::{Comm, Layout};
use tutti_remote::{Context, Function, Registry, Result};

const NOTHING: Function<(), ()> = Function::new("nothing", Ok);
const SQUARE: Function<u64, u64> = Function::new("square", |number| Ok(number * number));

const BATCHES: usize = 9;
const TASKS: u64 = 100_000;

/// The median of the batches, in microseconds for each step.
fn time(steps: u32, mut step: impl FnMut() -> Result) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..BATCHES {
        let start = Instant::now();
        for _ in 0..steps {
            step()?;
        }
        times.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(steps));
    }
    times.sort_by(f64::total_cmp);
    Ok(times[BATCHES / 2])
}

fn latency(world: &Comm) -> Result<f64> {
    let round_trip = time(5000, || {
        if world.rank() == 0 {
            world.send(&1.0f64, 1)?;
            world.recv::<f64>(1).map(drop)
        } else {
            world.send(&world.recv::<f64>(0)?, 0)
        }
    })?;
    Ok(round_trip / 2.0)
}

/// Exchanges the six faces of a block in a grid that wraps around.
fn halo(world: &Comm, edge: usize, steps: u32) -> Result<f64> {
    let grid = world.grid(&[(0, true); 3])?;
    let layer = |axis: usize, index: usize| {
        let mut ranges = [0; 3].map(|_| 1..edge + 1);
        ranges[axis] = index..index + 1;
        Layout::subarray(&[edge + 2; 3], &ranges)
    };
    let mut halo = grid.persistent();
    for axis in 0..3 {
        for (tag, direction, face, ghost) in [(0, -1, 1, edge + 1), (1, 1, edge, 0)] {
            let tag = 2 * axis as u32 + tag;
            halo.send(&layer(axis, face)?, (grid.shift(axis, direction)?, tag))?;
            halo.recv(&layer(axis, ghost)?, (grid.shift(axis, -direction)?, tag))?;
        }
    }
    let mut block = vec![1.0f64; (edge + 2).pow(3)];
    time(steps, || halo.run(&mut block))
}

fn messages(world: &Comm) -> Result {
    let times = [("latency", latency(world)?), ("halo 8", halo(world, 8, 500)?), ("halo 64", halo(world, 64, 20)?)];
    if world.rank() == 0 {
        for (name, microseconds) in times {
            println!("{name}: {microseconds}");
        }
    }
    Ok(())
}

fn calls(world: &Comm) -> Result {
    let Some(context) = Context::over(world, Registry::new().with(NOTHING).with(SQUARE))? else { return Ok(()) };
    println!("call: {}", time(5000, || context.call(1, NOTHING, ()))?);
    let numbers = Vec::from_iter(0..TASKS);
    let total: u64 = numbers.iter().map(|number| number * number).sum();
    let map = || context.map(SQUARE, &numbers).map(|squares| assert_eq!(squares.iter().sum::<u64>(), total));
    println!("map: {}", time(1, map)?);
    Ok(())
}

fn main() -> Result {
    tutti::run(2, if std::env::args().any(|word| word == "messages") { messages } else { calls })
}
