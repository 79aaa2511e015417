//! How much hardware a host has, and numbers of ranks that depend on that.

use serde::{Deserialize, Serialize};
use tutti_sys::CpuSet;
use tutti_sys::topology::{Resource, SYSFS, Topology};

use super::local;

/// A number of slots or of ranks on a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Fixed(u32),
    /// One for each instance.
    Each(Resource),
    /// One for each core, or for each hardware thread if the job counts those.
    Cpus,
}

/// As far as a job may use the host.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    instances: [u32; Resource::ALL.len()],
    /// It also heeds the control group's quota.
    usable_cpus: u32,
}

impl Shape {
    pub fn own() -> Shape {
        let topology = Topology::read(SYSFS.as_ref(), &CpuSet::own().unwrap_or_default(), &Resource::ALL);
        Shape::of(&topology, local::usable_cpus())
    }

    pub fn of(topology: &Topology, usable_cpus: u32) -> Shape {
        Shape { instances: Resource::ALL.map(|resource| topology.split(resource).len() as u32), usable_cpus }
    }

    /// At least one.
    pub fn count(&self, resource: Resource) -> u32 {
        self.instances[resource as usize].max(1)
    }

    /// How many ranks can run at once, each on one of these.
    pub fn slots(&self, resource: Resource) -> u32 {
        self.count(resource).min(self.usable_cpus.max(1))
    }
}
