//! The CPUs that ranks are bound to.

use tutti_sys::CpuSet;
use tutti_sys::topology::{Resource, SYSFS, Topology};

/// The instances of a kind of resource, as far as this process may use them. Ranks take them in turn.
pub fn places(resource: Resource) -> Vec<CpuSet> {
    let topology = Topology::read(SYSFS.as_ref(), &CpuSet::own().unwrap_or_default(), &[resource]);
    topology.split(resource).iter().map(Topology::cpus).collect()
}
