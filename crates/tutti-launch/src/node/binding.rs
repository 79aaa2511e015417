//! The CPUs that ranks are bound to.

use rustix::thread::CpuSet;
use tutti_boot::Resource;

/// The instances of a kind of resource, as far as this process may use them. Ranks take them in turn.
pub fn places(resource: Resource) -> Vec<CpuSet> {
    let allowed = tutti_boot::own_cpus();
    let mut places = Vec::new();
    for &cpu in &allowed {
        let mut place = CpuSet::new();
        for sibling in resource.around(cpu).unwrap_or(vec![cpu]) {
            if allowed.contains(&sibling) {
                place.set(sibling);
            }
        }
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}
