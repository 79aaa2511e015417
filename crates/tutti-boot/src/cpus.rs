//! The CPUs that this process may run on.

use tutti_sys::CpuSet;

/// The cores that this process may use, given its affinity and its control group's quota.
pub fn usable_cpus() -> u32 {
    let count = std::thread::available_parallelism().map_or(1, |count| count.get());
    // That count misses the affinity on a host that could have more than 1,024 CPUs.
    CpuSet::own().map_or(count, |own| own.len().min(count)) as u32
}

/// Moves this thread to the CPU whose turn it is, and leaves it free to move on.
pub fn start_on_cpu(turn: usize) {
    let Ok(allowed) = CpuSet::own() else { return };
    if CpuSet::from_iter(allowed.iter().nth(turn % allowed.len())).bind().is_ok() {
        let _ = allowed.bind();
    }
}
