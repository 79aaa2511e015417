//! Running under another launcher: Slurm's, Hydra or Open MPI's.

mod join;
mod pmi1;
#[allow(unsafe_code)]
mod pmix;
mod pmix_api;
mod segment;
mod store;

pub(crate) use join::Foreign;
