//! An equal, contiguous share of the CPUs for each rank.

use tutti_sys::CpuSet;
use tutti_sys::topology::{Resource, Topology};

use super::deal::deal;

/// `None` if there are more ranks than hardware threads.
pub(super) fn shares(topology: &Topology, ranks: usize, alternate: bool) -> Option<Vec<CpuSet>> {
    if ranks > topology.threads.len() {
        return None;
    }
    let cores = topology.split(Resource::Core);
    let shares = if cores.len().is_multiple_of(ranks) {
        group(&cores, ranks)
    } else {
        divide(topology, ranks, &[Resource::Package, Resource::NumaNode])
    };
    Some(if alternate { alternate_packages(topology, shares) } else { shares })
}

/// Whether each share is some whole NUMA domains, so that nothing smaller need be known.
pub fn is_split_by_domains(topology: &Topology, ranks: usize) -> bool {
    let domains = topology.split(Resource::NumaNode);
    are_equal(&domains) && domains.len().is_multiple_of(ranks)
}

/// Shares cannot be equal, so they are at least kept within the domains of each of the `levels`.
fn divide(topology: &Topology, ranks: usize, levels: &[Resource]) -> Vec<CpuSet> {
    let Some((level, finer)) = levels.split_first() else {
        let cores = topology.split(Resource::Core);
        return if ranks <= cores.len() {
            group(&cores, ranks)
        } else {
            group(&topology.split(Resource::Thread), ranks)
        };
    };
    let parts = topology.split(*level);
    if !are_equal(&parts) {
        divide(topology, ranks, finer)
    } else if ranks <= parts.len() {
        group(&parts, ranks)
    } else {
        parts.iter().zip(even_sizes(ranks, parts.len())).flat_map(|(part, count)| divide(part, count, finer)).collect()
    }
}

fn are_equal(parts: &[Topology]) -> bool {
    parts.iter().all(|part| part.threads.len() == parts[0].threads.len())
}

/// Sizes that add up to `total`. The first ones are larger by one, if any must be.
fn even_sizes(total: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| total / count + usize::from(index < total % count))
}

fn group(parts: &[Topology], ranks: usize) -> Vec<CpuSet> {
    let mut rest = parts.iter();
    let next_share =
        |size| rest.by_ref().take(size).flat_map(|part| &part.threads).map(|thread| thread.cpu()).collect();
    even_sizes(parts.len(), ranks).map(next_share).collect()
}

fn alternate_packages(topology: &Topology, mut shares: Vec<CpuSet>) -> Vec<CpuSet> {
    let ranks = shares.len();
    let mut of_package = Vec::new();
    for package in topology.split(Resource::Package) {
        let cpus = package.cpus();
        of_package.push(Vec::from_iter(shares.extract_if(.., |share| share.overlaps(&cpus))).into_iter());
    }
    let room: Vec<u32> = of_package.iter().map(|shares| shares.len() as u32).collect();
    deal(&room, |_| 1, ranks).into_iter().filter_map(|package| of_package[package as usize].next()).collect()
}
