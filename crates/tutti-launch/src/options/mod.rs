//! The command line of `mpiexec`, in Open MPI's spelling or Hydra's. One dash or two mean the same.

mod flag;
mod flags;
mod parsed;
mod parser;
mod values;

pub use flags::{flag_names, help};
pub use parsed::{Mapping, Options};
pub use parser::parse;
