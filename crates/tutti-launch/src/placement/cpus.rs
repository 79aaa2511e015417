//! Applies layouts to a host.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tutti_sys::CpuSet;
use tutti_sys::topology::{Resource, Topology};

use super::deal::deal;
use super::layout::{Cpus, Layout, Overload, Packing, Rule, Spread, Units};
use super::shares::shares;
use crate::error::Result;

/// Consecutive ranks of a host that have one layout.
pub struct Group<'a> {
    pub layout: &'a Layout,
    pub ranks: Vec<u32>,
}

/// The CPUs of each rank of each group. A group keeps off the CPUs that earlier ones are bound to, while any are left.
pub fn place(host: &Topology, groups: &[Group]) -> Result<Vec<CpuSet>> {
    let all = host.cpus();
    let mut taken = CpuSet::default();
    let mut placed = Vec::new();
    for group in groups {
        let sets = place_group(host, group, &taken)?;
        for set in sets.iter().filter(|set| **set != all) {
            taken.extend(set.iter());
        }
        placed.extend(sets);
    }
    Ok(placed)
}

fn place_group(host: &Topology, Group { layout, ranks }: &Group, taken: &CpuSet) -> Result<Vec<CpuSet>> {
    let usable = usable_part(host, layout)?;
    let free = keep(&usable, |cpu| !taken.contains(cpu));
    let free = if free.threads.is_empty() { &usable } else { &free };
    let in_turn = |sets: Vec<CpuSet>| sets.into_iter().cycle().take(ranks.len()).collect();
    let bound = match &layout.rule {
        Rule::Unbound => None,
        Rule::Default if host.split(Resource::NumaNode).len() == 1 => None,
        Rule::Default => shares(free, ranks.len(), false),
        Rule::Shares { alternate } => shares(free, ranks.len(), *alternate),
        Rule::Spread(spread) => place_spread(free, spread, layout.cpu(), ranks.len())?,
        Rule::Numerical => Some(in_turn(free.cpus().iter().map(|cpu| CpuSet::from_iter([cpu])).collect())),
        Rule::Listed(list) => {
            let named = list.iter().take(ranks.len()).map(|cpus| find(host, cpus, layout.cpu()));
            Some(in_turn(named.collect::<Result<_>>()?))
        }
        Rule::ByRank { first, cpus } => {
            let of_rank = |rank: &u32| {
                let found = find(host, &cpus[(rank - first) as usize], layout.cpu());
                found.map_err(|problem| format!("for rank {rank}, {problem}"))
            };
            Some(ranks.iter().map(of_rank).collect::<Result<_>>()?)
        }
    };
    Ok(bound.unwrap_or_else(|| vec![usable.cpus(); ranks.len()]))
}

fn keep(topology: &Topology, is_kept: impl Fn(u32) -> bool) -> Topology {
    Topology { threads: topology.threads.iter().copied().filter(|thread| is_kept(thread.cpu())).collect() }
}

fn usable_part(host: &Topology, layout: &Layout) -> Result<Topology> {
    let within = layout.within.as_ref().map(|cpus| find(host, cpus, layout.cpu())).transpose()?;
    let excluded = CpuSet::from_iter(layout.excluded.iter().copied());
    let mut part = keep(host, |cpu| !excluded.contains(cpu) && within.as_ref().is_none_or(|set| set.contains(cpu)));
    if layout.uses_one_thread_a_core {
        part.threads.dedup_by_key(|thread| thread.instance(Resource::Core));
    }
    if part.threads.is_empty() {
        return Err(format!("all of the job's CPUs, {}, are excluded", host.cpus()));
    }
    Ok(part)
}

/// The CPUs that a user has named. `unit` is what the user counts.
fn find(host: &Topology, cpus: &Cpus, unit: Resource) -> Result<CpuSet> {
    let mut found = CpuSet::default();
    match cpus {
        Cpus::Numbered(numbers) => {
            found.extend(numbers.iter().copied());
            if !found.is_subset(&host.cpus()) {
                return Err(format!("a binding names CPU {found}, but the job may use only {}", host.cpus()));
            }
        }
        Cpus::Counted(selections) => {
            for selection in selections {
                for package in select(host, Resource::Package, &selection.packages)? {
                    for part in select(&package, unit, &selection.cpus)? {
                        found.extend(part.cpus().iter());
                    }
                }
            }
        }
    }
    Ok(found)
}

/// The instances that have these places. No places mean the whole.
fn select(whole: &Topology, resource: Resource, places: &[RangeInclusive<u32>]) -> Result<Vec<Topology>> {
    let Some(last) = places.iter().map(|range| *range.end()).max() else { return Ok(vec![whole.clone()]) };
    let parts = whole.split(resource);
    if last as usize >= parts.len() {
        return Err(format!(
            "a binding names {} {last}, but the last one there is {}",
            noun(resource),
            parts.len() - 1
        ));
    }
    let is_named = |(place, _): &(u32, Topology)| places.iter().any(|range| range.contains(place));
    Ok((0..).zip(parts).filter(is_named).map(|(_, part)| part).collect())
}

pub(super) fn noun(resource: Resource) -> &'static str {
    match resource {
        Resource::Machine => "host",
        Resource::Package => "package",
        Resource::NumaNode => "NUMA domain",
        Resource::L3Cache => "L3 cache",
        Resource::L2Cache => "L2 cache",
        Resource::L1Cache => "L1 cache",
        Resource::Core => "core",
        Resource::Thread => "hardware thread",
    }
}

/// `None` if the ranks are to stay unbound.
fn place_spread(host: &Topology, spread: &Spread, cpu: Resource, ranks: usize) -> Result<Option<Vec<CpuSet>>> {
    let Units { resource, count } = spread.binding;
    let places = places_of_domains(host, spread, cpu, ranks);
    let room: Vec<u32> = places.iter().map(|places| places.len() as u32).collect();
    let shortage = || {
        let (what, total) = (noun(resource), host.split(resource).len());
        let wanted = format!("{ranks} ranks of {count} {what}(s) each");
        match spread.per_domain {
            Some(each) => format!("{wanted} do not fit, at {each} to a {}", noun(spread.domain.resource)),
            None => format!("{wanted} do not fit, since the job may use {total}"),
        }
    };
    if room.iter().all(|room| *room == 0) || spread.per_domain.is_some() && room.contains(&0) {
        return Err(shortage());
    }
    let domains = choose_domains(spread, &room, ranks);
    let mut counts = vec![0; places.len()];
    for domain in &domains {
        counts[*domain as usize] += 1;
    }
    if counts.iter().zip(&places).any(|(count, places)| *count > places.len()) {
        match spread.overload {
            Overload::Share => {}
            Overload::Unbind => return Ok(None),
            Overload::Refuse => return Err(format!("{}; --bind-to core:overload-allowed lets them share", shortage())),
        }
    }
    let mut placed = vec![0; places.len()];
    let mut sets = Vec::new();
    for domain in domains.into_iter().map(|domain| domain as usize) {
        let len = places[domain].len();
        let used = if spread.packing == Packing::Apart { counts[domain].min(len) } else { len };
        sets.push(places[domain][placed[domain] % used * len / used].clone());
        placed[domain] += 1;
    }
    Ok(Some(sets))
}

/// The domain of each rank. Once all are full, the dealing starts again.
fn choose_domains(spread: &Spread, room: &[u32], ranks: usize) -> Vec<u32> {
    let mut domains = Vec::new();
    while domains.len() < ranks {
        let left = ranks - domains.len();
        let mut round = match spread.per_domain {
            Some(each) => deal(&vec![each; room.len()], |_| if spread.alternates { 1 } else { each }, left),
            None => deal(room, |_| 1, left),
        };
        if !spread.alternates {
            round.sort_unstable();
        }
        domains.extend(round);
    }
    if !spread.alternates && spread.packing == Packing::Dense {
        domains.sort_unstable();
    }
    domains
}

/// For each domain, the sets of CPUs that its ranks take in turn.
fn places_of_domains(host: &Topology, spread: &Spread, cpu: Resource, ranks: usize) -> Vec<Vec<CpuSet>> {
    let Units { resource, count } = spread.binding;
    // A unit may be larger than a domain, and a rank then has all of it.
    let whole_units: HashMap<u32, CpuSet> =
        host.split(resource).iter().map(|unit| (unit.threads[0].instance(resource), unit.cpus())).collect();
    let join = |units: &[Topology]| -> CpuSet {
        units.iter().flat_map(|unit| whole_units[&unit.threads[0].instance(resource)].iter()).collect()
    };
    let places_in = |part: &Topology| -> Vec<CpuSet> {
        let units = part.split(resource);
        if count == 1 && spread.packing == Packing::Dense {
            units.chunks(1).flat_map(|unit| vec![join(unit); unit[0].split(cpu).len()]).collect()
        } else {
            units.chunks_exact(count as usize).map(join).collect()
        }
    };
    let merge = |parts: &[Topology]| Topology { threads: parts.iter().flat_map(|part| part.threads.clone()).collect() };
    let mut domains: Vec<Topology> =
        host.split(spread.domain.resource).chunks(spread.domain.count as usize).map(merge).collect();
    // As in `--map-by core:pe=2`, a rank may be wider than the domains.
    let fitting = |domains: &[Topology]| domains.iter().map(|domain| places_in(domain).len()).sum::<usize>();
    if spread.per_domain.is_none() && count > 1 && fitting(&domains) < ranks.min(places_in(host).len()) {
        domains = vec![host.clone()];
    }
    if spread.packing == Packing::Dense && count > 1 {
        let within_packages = |domain: &Topology| domain.split(Resource::Package).iter().flat_map(places_in).collect();
        let places: Vec<Vec<CpuSet>> = domains.iter().map(within_packages).collect();
        if places.iter().map(Vec::len).sum::<usize>() >= ranks {
            return places;
        }
    }
    domains.iter().map(places_in).collect()
}
