//! Which host each rank of a program goes to.

use std::collections::HashMap;

use crate::hosts::Slots;
use crate::options::Mapping;

/// The turns that hosts take. A host comes once if the mapping counts its ranks or deals them out.
pub fn turns(listed: &[Slots], mapping: Mapping) -> Vec<Slots> {
    if mapping.per_host.is_none() && !mapping.is_round_robin {
        return listed.into();
    }
    let mut merged: Vec<Slots> = Vec::new();
    let mut places = HashMap::new();
    for slots in listed {
        let place = *places.entry(&slots.name).or_insert(merged.len());
        if place == merged.len() {
            merged.push(Slots { name: slots.name.clone(), count: 0 });
        }
        merged[place].count = mapping.per_host.unwrap_or(merged[place].count.saturating_add(slots.count));
    }
    merged
}

/// For each of `count` ranks, its index in `turns`. The first `taken` slots are other programs'. Extra ranks go round
/// again.
pub fn place(turns: &[Slots], mapping: Mapping, taken: usize, count: usize) -> Vec<u32> {
    let wanted = taken + count;
    let mut order: Vec<u32> = Vec::new();
    if mapping.is_round_robin {
        let mut with_room: Vec<u32> = (0..turns.len() as u32).collect();
        let mut round = 0;
        while !with_room.is_empty() && order.len() < wanted {
            order.extend(&with_room);
            round += 1;
            with_room.retain(|turn| turns[*turn as usize].count > round);
        }
    } else {
        for (turn, slots) in (0..).zip(turns) {
            order.extend(std::iter::repeat_n(turn, (slots.count as usize).min(wanted - order.len())));
        }
    }
    order.into_iter().cycle().skip(taken).take(count).collect()
}
