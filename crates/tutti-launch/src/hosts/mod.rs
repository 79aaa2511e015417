//! Lists of hosts: from a flag, a hostfile or a batch system.

pub mod batch;
pub mod hostfile;
mod local;
mod shape;
mod slots;
mod slurm;

pub use local::{LocalNames, own_name, usable_cpus};
pub use shape::{Count, Shape};
pub use slots::{HostList, Slots, merge, parse_host, parse_list};
