use std::collections::{BTreeSet, VecDeque};

use super::protocol::{Agreement, Ballot, Message};
use crate::simulator::simulated_hosts;

enum Event {
    Message { from: u32, bytes: Vec<u8> },
    Failure(u32),
}

fn start(size: u32) -> Vec<Agreement> {
    let ballot =
        |rank: u32| Ballot { flags: !(1 << (rank % 64)), failed: BTreeSet::new(), acknowledged: BTreeSet::new() };
    (0..size).map(|rank| Agreement::new(rank, size, ballot(rank))).collect()
}

fn deliver(ranks: &mut [Agreement], to: u32, event: Event) {
    let size = ranks.len() as u32;
    let agreement = &mut ranks[to as usize];
    match event {
        _ if agreement.result().is_some() => {}
        Event::Message { from, bytes } => agreement.on_message(from, Message::decode(&bytes, to, size).unwrap()),
        Event::Failure(rank) => agreement.on_failures([rank]),
    }
}

#[test]
fn survivors_agree_in_any_order_of_messages_and_deaths() {
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = random.u32(1..14);
        let mut ranks = start(size);
        let mut dead = BTreeSet::new();
        let mut events = Vec::new();
        loop {
            let senders = (0..size).filter(|rank| !dead.contains(rank) && !ranks[*rank as usize].outbox.is_empty());
            let sender = random.choice(Vec::from_iter(senders));
            if sender.is_none() && events.is_empty() {
                break;
            }
            // The first ranks are the roots, whose deaths matter most.
            let victim = random.u32(..size).min(random.u32(..size));
            if random.u32(..4 * size) == 0 && dead.len() < 3.min(size as usize - 1) && dead.insert(victim) {
                events.extend((0..size).map(|to| (to, Event::Failure(victim))));
            } else if let Some(from) = sender.filter(|_| events.is_empty() || random.bool()) {
                let (to, message) = ranks[from as usize].outbox.remove(0);
                events.push((to, Event::Message { from, bytes: message.encode() }));
            } else {
                let (to, event) = events.swap_remove(random.usize(..events.len()));
                if !dead.contains(&to) {
                    deliver(&mut ranks, to, event);
                }
            }
        }
        let survivors = Vec::from_iter((0..size).filter(|rank| !dead.contains(rank)));
        let decision = ranks[survivors[0] as usize].result().unwrap_or_else(|| panic!("seed {seed} hangs"));
        assert!(decision.failed.is_subset(&dead), "seed {seed}");
        for rank in 0..size {
            assert!(decision.flags >> rank & 1 == 0 || decision.failed.contains(&rank), "seed {seed}");
            assert!(dead.contains(&rank) || ranks[rank as usize].result() == Some(decision), "seed {seed}");
        }
    }
}

/// The root dies when the ballots have almost reached it, which wastes the most rounds.
#[test]
fn a_large_agreement_with_a_death_takes_few_rounds_and_messages() {
    let size = 125 * simulated_hosts();
    let depth = size.ilog2();
    let mut ranks = start(size);
    let mut sent = vec![0; size as usize];
    let mut events = VecDeque::new();
    let mut rounds = 0;
    while ranks[1..].iter().any(|agreement| agreement.result().is_none()) {
        rounds += 1;
        assert!(rounds <= 100);
        for (from, agreement) in (0..).zip(&mut ranks) {
            sent[from as usize] += agreement.outbox.len() as u32;
            let messages = agreement.outbox.drain(..);
            events.extend(messages.map(|(to, message)| (to, Event::Message { from, bytes: message.encode() })));
        }
        if rounds == depth {
            events.extend((1..size).map(|to| (to, Event::Failure(0))));
        }
        for (to, event) in events.drain(..).filter(|(to, _)| *to != 0 || rounds < depth) {
            deliver(&mut ranks, to, event);
        }
    }
    let most_sent = sent.into_iter().max().unwrap();
    println!("agreement on {size} ranks with a death: {rounds} rounds, at most {most_sent} messages a rank");
    assert!(most_sent <= 2 * depth + 4 && ranks[1].result().unwrap().failed == BTreeSet::from([0]));
}

#[test]
fn a_malformed_message_is_refused() {
    let ballot = Ballot { flags: 1 << 40, failed: BTreeSet::from([2, 5]), acknowledged: BTreeSet::from([5]) };
    let message = Message { is_decision: true, ballot };
    let bytes = message.encode();
    assert_eq!(Message::decode(&bytes, 0, 6), Some(message));
    assert_eq!(Message::decode(&bytes, 0, 5), None);
    assert_eq!(Message::decode(&bytes, 2, 6), None);
    assert_eq!(Message::decode(&bytes[..20], 0, 6), None);
}
