//! Times an empty remote call, and a small message of the Rust API: `cargo run --release --example calls`

use std::time::Instant;

use tutti_remote::{Context, Function, Registry, Result};

const NOTHING: Function<(), ()> = Function::new("nothing", Ok);

/// The median of nine rounds, in microseconds for each step.
fn time(mut step: impl FnMut() -> Result) -> Result<f64> {
    let mut round = |_| {
        let start = Instant::now();
        (0..10_000).try_for_each(|_| step()).map(|()| start.elapsed().as_secs_f64() * 100.0)
    };
    let mut times = (0..9).map(&mut round).collect::<Result<Vec<f64>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[4])
}

fn main() -> Result {
    tutti::run(2, |world| {
        let both_ways = time(|| match world.rank() {
            0 => world.send(&1.0f64, 1).and_then(|()| world.recv::<f64>(1).map(drop)),
            _ => world.send(&world.recv::<f64>(0)?, 0),
        })?;
        let Some(context) = Context::over(world, Registry::new().with(NOTHING))? else { return Ok(()) };
        println!(
            "latency 8 B: {:.3} us\nempty call: {:.2} us",
            both_ways / 2.0,
            time(|| context.call(1, NOTHING, ()))?
        );
        Ok(())
    })
}
