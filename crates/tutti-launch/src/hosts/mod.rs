//! Lists of hosts: from a flag, a hostfile or Slurm.

pub mod hostfile;
mod local;
mod slots;
pub mod slurm;

pub use local::{LocalNames, own_name, usable_cpus};
pub use slots::{Slots, parse_list};
