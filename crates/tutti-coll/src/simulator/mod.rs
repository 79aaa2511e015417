//! Runs the real selection, hierarchy and algorithms for very many ranks, in simulated time and without data.
//!
//! `make simulate` prints the manual's table.

mod machine;
mod port;
mod tests;

/// Each has 125 ranks.
pub(crate) fn simulated_hosts() -> u32 {
    std::env::var("TUTTI_SIMULATED_HOSTS").map_or(12, |hosts| hosts.parse().expect("a number of hosts"))
}
