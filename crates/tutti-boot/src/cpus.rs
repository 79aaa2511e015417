//! The CPUs that this process may run on.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The cores that this process may use, given its affinity and its control group's quota.
pub fn usable_cpus() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

/// The hardware threads that this process is bound to.
pub fn own_cpus() -> Vec<usize> {
    members(&sched_getaffinity(None).unwrap_or_default())
}

fn members(set: &CpuSet) -> Vec<usize> {
    (0..CpuSet::MAX_CPU).filter(|cpu| set.is_set(*cpu)).collect()
}

/// Moves this thread to the CPU whose turn it is, and leaves it free to move on.
pub fn start_on_cpu(turn: usize) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let cpus = members(&allowed);
    let mut only_one = CpuSet::new();
    only_one.set(cpus[turn % cpus.len()]);
    if sched_setaffinity(None, &only_one).is_ok() {
        let _ = sched_setaffinity(None, &allowed);
    }
}
