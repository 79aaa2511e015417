//! Times an empty remote call, and a small message of the Rust API: `cargo run --release --example calls`

use std::time::Instant;

use tutti_remote::{Context, Function, Registry, Result};

const NOTHING: Function<(), ()> = Function::new("nothing", Ok);

const ROUNDS: usize = 9;
const STEPS_PER_ROUND: u32 = 10_000;

/// The median of the rounds, in microseconds for each step.
fn time(mut step: impl FnMut() -> Result) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for _ in 0..STEPS_PER_ROUND {
            step()?;
        }
        times.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(STEPS_PER_ROUND));
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

fn main() -> Result {
    tutti::run(2, |world| {
        let round_trip = time(|| {
            if world.rank() == 0 {
                world.send(&1.0f64, 1)?;
                world.recv::<f64>(1)?;
                Ok(())
            } else {
                world.send(&world.recv::<f64>(0)?, 0)
            }
        })?;
        let Some(context) = Context::over(world, Registry::new().with(NOTHING))? else { return Ok(()) };
        let call = time(|| context.call(1, NOTHING, ()))?;
        println!("latency 8 B: {:.3} us\nempty call: {call:.2} us", round_trip / 2.0);
        Ok(())
    })
}
