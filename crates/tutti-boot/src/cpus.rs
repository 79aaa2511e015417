//! How many cores there are to run on.

/// The cores that this process may use, given its affinity and its control group's quota.
pub fn usable_cpus() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}
