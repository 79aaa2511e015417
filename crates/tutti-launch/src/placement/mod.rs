//! Which CPUs and GPUs each rank gets. Nothing here has effects, except for reading a rankfile and finding the GPUs.
//!
//! The spellings of Open MPI and Hydra are read into one [`Policy`]. The head makes a [`Layout`] of that and of Intel
//! MPI's variables. Each host then applies the layout to its own topology, with [`place`].

mod cpus;
mod deal;
pub mod gpus;
pub mod hydra;
pub mod intel;
mod layout;
mod lists;
pub mod open_mpi;
mod policy;
pub mod rankfile;
pub mod report;
mod resolve;
mod shares;
#[cfg(test)]
mod tests;

pub use cpus::{Group, place};
pub use deal::deal;
pub use layout::{Layout, Rule, Units};
pub use lists::numbers;
pub use policy::{Mapping, Policy, Ranking, Way};
pub use resolve::layout_of;
pub use shares::is_split_by_domains;
