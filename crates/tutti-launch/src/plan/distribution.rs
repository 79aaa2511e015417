//! Which host each rank of a program goes to.

use std::collections::HashMap;

use tutti_sys::topology::Resource;

use crate::error::Result;
use crate::hosts::{self, Count, HostList, Shape, Slots};
use crate::placement::{Policy, Ranking, Way, deal};

/// A host's turn to take ranks.
pub struct Turn {
    pub name: String,
    pub port: Option<u16>,
    /// It takes so many before any host is oversubscribed.
    pub slots: u32,
    limit: u32,
    /// How many of the mapping's domains it has, if the domains of all hosts take turns.
    domains: u32,
}

/// What a list of hosts does not say.
pub struct HostFacts<'a> {
    pub own_name: &'a str,
    /// The slots that a batch system has given.
    pub allocated: &'a HashMap<String, Count>,
    /// It is called only where the answer matters, since finding out takes time.
    pub shape_of: &'a mut dyn FnMut(&Slots) -> Shape,
}

/// If `counts_all` is not set, the slots of a single host are not worked out, since all ranks go there anyway.
pub fn turns(list: &HostList, policy: &Policy, counts_all: bool, facts: &mut HostFacts) -> Result<Vec<Turn>> {
    let mut entries = list.entries.clone();
    if policy.avoids_head == Some(true) {
        entries.retain(|entry| entry.name != facts.own_name);
        if entries.is_empty() {
            return Err("--nolocal leaves no host for the ranks".into());
        }
    }
    let way = policy.way();
    let is_strict = policy.oversubscribes == Some(false);
    let has_limits = is_strict || entries.iter().any(|entry| entry.limit.is_some());
    let is_by_host = policy.per_host.is_some()
        || policy.ranking.is_some()
        || policy.spans()
        || matches!(way, Way::Node | Way::PerResource(_));
    if (list.merges || has_limits || is_by_host) && !matches!(way, Way::Sequence) {
        entries = hosts::merge(entries);
    }
    let is_exact = counts_all || is_strict || entries.len() > 1 || matches!(way, Way::PerResource(_));
    let domain = match way {
        Way::Over(units) | Way::PerResource(units) => Some(units.resource),
        _ => None,
    };
    let domain = domain.filter(|_| entries.len() > 1 && (policy.spans() || policy.ranking == Some(Ranking::Span)));
    let mut turns = Vec::new();
    for entry in entries {
        let slots = if is_exact { ranks_of_turn(&entry, policy, facts) } else { 1 };
        let limit = entry.limit.unwrap_or(u32::MAX);
        let is_line = matches!(way, Way::Sequence);
        let limit = if is_strict && !is_line { limit.min(listed_slots(&entry, policy, facts)) } else { limit };
        let domains = domain.map_or(1, |resource| (facts.shape_of)(&entry).count(resource));
        turns.push(Turn { name: entry.name, port: entry.port, slots, limit, domains });
    }
    Ok(turns)
}

fn ranks_of_turn(entry: &Slots, policy: &Policy, facts: &mut HostFacts) -> u32 {
    match (policy.way(), policy.per_host) {
        (Way::Sequence, _) => 1,
        (Way::PerResource(units), _) if units.resource == Resource::Machine => units.count,
        (Way::PerResource(units), _) => units.count.saturating_mul((facts.shape_of)(entry).count(units.resource)),
        (_, Some(count)) => evaluate(count, entry, policy, facts),
        (_, None) => {
            // Batch systems give a slot for each core, also to a job whose ranks are wider.
            let cpus = match policy.listed_cpus() {
                Some((cpus, _)) => cpus.len() as u32,
                None if policy.width().is_some() => (facts.shape_of)(entry).count(policy.cpu()),
                None => u32::MAX,
            };
            listed_slots(entry, policy, facts).min(cpus / policy.width().unwrap_or(1)).max(1)
        }
    }
}

fn listed_slots(entry: &Slots, policy: &Policy, facts: &mut HostFacts) -> u32 {
    let count = entry.count.or(facts.allocated.get(&entry.name).copied()).or(policy.default_slots);
    evaluate(count.unwrap_or(Count::Cpus), entry, policy, facts)
}

fn evaluate(count: Count, entry: &Slots, policy: &Policy, facts: &mut HostFacts) -> u32 {
    let resource = match count {
        Count::Fixed(count) => return count,
        Count::Each(resource) => resource,
        Count::Cpus if policy.counts_threads == Some(true) => Resource::Thread,
        Count::Cpus => Resource::Core,
    };
    (facts.shape_of)(entry).slots(resource)
}

pub fn total_slots(turns: &[Turn]) -> u64 {
    turns.iter().map(|turn| u64::from(turn.slots)).sum()
}

/// For each of `count` ranks, its index in `turns`. `used` has the ranks that earlier programs have on each host.
pub fn distribute(turns: &[Turn], policy: &Policy, used: &HashMap<String, u32>, count: usize) -> Result<Vec<u32>> {
    let mut room = free_slots(turns, used);
    if let Way::PerResource(units) = policy.way()
        && units.resource != Resource::Machine
        && count as u64 > total_slots(turns)
    {
        return Err(format!("--map-by ppr has room for {} ranks, not {count}", total_slots(turns)));
    }
    let mut allowed: Vec<u32> =
        turns.iter().map(|turn| turn.limit.saturating_sub(used.get(&turn.name).copied().unwrap_or(0))).collect();
    let most: u64 = allowed.iter().copied().map(u64::from).sum();
    if count as u64 > most {
        return Err(format!("{count} ranks are too many: max_slots or --nooversubscribe leave room for {most}"));
    }
    cap(&mut room, &allowed);
    if policy.oversubscribes == Some(true) && !matches!(policy.way(), Way::Sequence) {
        // Open MPI shares the extra ranks evenly. Otherwise they go round again, as in Hydra.
        let extra = (count as u64).saturating_sub(room.iter().copied().map(u64::from).sum());
        let spare: Vec<u32> = allowed.iter().zip(&room).map(|(allowed, room)| allowed - room).collect();
        for index in deal(&spare, |_| 1, extra as usize) {
            room[index as usize] += 1;
        }
    }
    let step = |index: usize| match policy.way() {
        Way::Node => 1,
        _ if policy.spans() => turns[index].domains,
        _ => u32::MAX,
    };
    let mut mapped = Vec::new();
    while mapped.len() < count {
        for index in deal(&room, step, count - mapped.len()) {
            allowed[index as usize] -= 1;
            mapped.push(index);
        }
        room = turns.iter().map(|turn| turn.slots).collect();
        cap(&mut room, &allowed);
    }
    Ok(number(mapped, turns, policy.ranking))
}

fn cap(room: &mut [u32], allowed: &[u32]) {
    for (room, allowed) in room.iter_mut().zip(allowed) {
        *room = (*room).min(*allowed);
    }
}

/// What earlier programs have left of the round that they have ended in.
fn free_slots(turns: &[Turn], used: &HashMap<String, u32>) -> Vec<u32> {
    if used.is_empty() {
        return turns.iter().map(|turn| turn.slots).collect();
    }
    let mut slots_of_host: HashMap<&str, u32> = HashMap::new();
    for turn in turns {
        let slots = slots_of_host.entry(&turn.name).or_default();
        *slots = slots.saturating_add(turn.slots);
    }
    let used_on = |name: &str| used.get(name).copied().unwrap_or(0);
    let rounds = slots_of_host.iter().map(|(name, slots)| used_on(name) / slots).min().unwrap_or(0);
    let mut in_round: HashMap<&str, u32> =
        slots_of_host.into_iter().map(|(name, slots)| (name, used_on(name) - rounds * slots)).collect();
    let free = |turn: &Turn| {
        let left = in_round.get_mut(&*turn.name).expect("every host is there");
        let taken = turn.slots.min(*left);
        *left -= taken;
        turn.slots - taken
    };
    turns.iter().map(free).collect()
}

/// Puts the mapped processes in the order of their ranks.
fn number(mapped: Vec<u32>, turns: &[Turn], ranking: Option<Ranking>) -> Vec<u32> {
    let Some(ranking) = ranking else { return mapped };
    let mut counts = vec![0; turns.len()];
    for index in &mapped {
        counts[*index as usize] += 1;
    }
    let step = |index: usize| match ranking {
        Ranking::Node => 1,
        Ranking::Span => turns[index].domains,
        Ranking::Slot | Ranking::Fill | Ranking::Over(_) => u32::MAX,
    };
    deal(&counts, step, mapped.len())
}
