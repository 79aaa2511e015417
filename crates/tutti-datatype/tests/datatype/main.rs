//! Compares the engine with slow, obvious models.

mod device;
mod layouts;
mod limits;
mod model;
mod reductions;
mod representation;

use fastrand::Rng;
use tutti_mem::Region;

/// Runs `case` once for each seed, and names the seed that fails.
fn for_seeds(seeds: u64, case: impl Fn(&mut Rng) + std::panic::RefUnwindSafe) {
    for seed in 0..seeds {
        assert!(std::panic::catch_unwind(|| case(&mut Rng::with_seed(seed))).is_ok(), "seed {seed} fails");
    }
}

fn noise(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    bytes
}

fn region(bytes: &[u8]) -> Region {
    Region::copy_of(bytes)
}
