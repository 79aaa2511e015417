//! Fits a linear model on all workers together, and goes on when one of them is killed.
//!
//! `VICTIM=2 TUTTI_MPI_FT_ENABLE=1 cargo run --release --example training` kills worker 2 half way.

use rustix::process::{Signal, getpid, kill_process};
use tutti::{Class, Sum};
use tutti_remote::{Context, Function, Handle, Registry, Resident, Result, Worker};

const FEATURES: usize = 4;
const SAMPLES: usize = 1200;
const STEPS: usize = 100;
const LEARNING_RATE: f64 = 0.2;

type Weights = [f64; FEATURES];
/// The features, and the value to predict.
type Sample = ([f64; FEATURES], f64);
type Shard = Vec<Sample>;

/// A worker with this state is killed within that step.
struct FatalStep(usize);

const STEP: Function<(Resident<Shard>, Weights, usize), (Weights, f64)> = Function::with_worker("step", step);

/// Gives the next weights, and the loss of the present ones. The shard is decoded only in the first step.
fn step(worker: &Worker, (shard, mut weights, number): (Resident<Shard>, Weights, usize)) -> Result<(Weights, f64)> {
    let mut gradient = [0.0; FEATURES];
    let mut squares = 0.0;
    for (features, wanted) in shard.iter() {
        let error = predict(&weights, features) - wanted;
        squares += error * error;
        for (slope, feature) in gradient.iter_mut().zip(features) {
            *slope += error * feature;
        }
    }
    if worker.state().is_ok_and(|FatalStep(fatal)| *fatal == number) {
        kill_process(getpid(), Signal::KILL).map_err(std::io::Error::from)?;
    }
    let comm = worker.comm()?;
    for (weight, slope) in weights.iter_mut().zip(comm.allreduce(&gradient, Sum)?) {
        *weight -= LEARNING_RATE * slope / SAMPLES as f64;
    }
    Ok((weights, comm.allreduce(&squares, Sum)? / SAMPLES as f64))
}

fn predict(weights: &Weights, features: &[f64; FEATURES]) -> f64 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// Divides the samples among the workers that are left.
fn deal(context: &Context, samples: &[Sample]) -> Result<Vec<(usize, Handle<Shard>)>> {
    let workers = context.living_workers();
    let mut shards = Vec::new();
    for (index, place) in workers.iter().enumerate() {
        let shard = samples.iter().skip(index).step_by(workers.len()).copied().collect();
        shards.push((*place, context.put(*place, &shard)?));
    }
    Ok(shards)
}

/// Gives the last loss.
fn train(context: &Context, samples: &[Sample]) -> Result<f64> {
    let mut weights = [0.0; FEATURES];
    let mut loss = f64::NAN;
    let mut number = 0;
    while number < STEPS {
        let outcome = deal(context, samples).and_then(|shards| {
            while number < STEPS {
                let arguments = shards.iter().map(|(place, shard)| (*place, (shard, &weights, &number)));
                (weights, loss) = context.call_together(STEP, arguments)?[0];
                number += 1;
            }
            Ok(())
        });
        match outcome {
            Err(error) if error.class() == Class::ProcFailed => println!("step {number} is repeated after a death"),
            _ => outcome?,
        }
    }
    Ok(loss)
}

fn main() -> Result {
    let victim = std::env::var("VICTIM").ok().map(|place| place.parse()).transpose()?;
    tutti::run(4, |world| {
        let mut registry = Registry::new().with(STEP);
        if victim == Some(world.rank()) {
            registry = registry.state(FatalStep(STEPS / 2));
        }
        let Some(context) = Context::over(world, registry)? else { return Ok(()) };
        let sample = |index: usize| {
            let features = [1.0, 2.0, 3.0, 5.0].map(|frequency| (frequency * index as f64).sin());
            (features, predict(&[2.0, -1.0, 0.5, 3.0], &features) + 0.1 * (index as f64 * 0.37).cos())
        };
        let loss = train(&context, &Vec::from_iter((0..SAMPLES).map(sample)))?;
        println!("{} workers have reached the loss {loss:.12}", context.living_workers().len());
        Ok(())
    })
}

#[test]
fn a_killed_worker_does_not_change_the_loss() {
    if std::env::var_os("TUTTI_MPI_FT_ENABLE").is_some() {
        return main().unwrap();
    }
    let loss = |victim: &str, survivors: usize| -> f64 {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        let output = command.arg("--nocapture").env("TUTTI_MPI_FT_ENABLE", "1").env("VICTIM", victim).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        let rest = text.split(&format!("{survivors} workers have reached the loss ")).nth(1);
        rest.unwrap_or_else(|| panic!("{output:?}")).split_whitespace().next().unwrap().parse().unwrap()
    };
    let undisturbed = loss("9", 3);
    assert!(undisturbed < 0.01 && (loss("2", 2) - undisturbed).abs() < 1e-10);
}
