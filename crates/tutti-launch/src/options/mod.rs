//! The command line of `mpiexec`, as Open MPI, Hydra or Intel MPI spell it.

mod app_file;
mod defaults;
mod flag;
mod flags;
mod host_values;
mod output_values;
mod parsed;
mod parser;
mod placement_values;
mod values;

pub use defaults::apply_defaults;
pub use flags::{flag_names, help};
pub use parsed::{Launcher, Options, OutputOptions, Request};
pub use parser::parse;
