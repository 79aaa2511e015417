//! The model of time.
//!
//! A rank pays for each message that it starts, for its copies and reductions, and for copying the messages from its
//! own host. A message between hosts costs no processor time for its bytes, but those pass the link of each host
//! one message after another. A long message moves only once its receive has been posted.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use crate::cost::Model;

pub(super) const RANKS_PER_HOST: u32 = 125;
const EAGER_LIMIT: usize = 8 << 10;

#[derive(Clone, Copy, Default)]
pub(super) struct Rank {
    /// In nanoseconds.
    pub(super) clock: f64,
    /// The longest chain of messages that has reached it.
    pub(super) rounds: u32,
    pub(super) messages: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    outgoing: Direction,
    incoming: Direction,
    pub(super) sent_bytes: usize,
}

#[derive(Clone, Copy, Default)]
struct Direction {
    free_from: f64,
}

impl Direction {
    /// Gives the time at which the bytes start to pass.
    fn book(&mut self, earliest: f64, duration: f64) -> f64 {
        let start = earliest.max(self.free_from);
        self.free_from = start + duration;
        start
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Channel {
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) tag: u32,
}

/// A send or a receive that waits for the other.
struct Unmatched {
    /// `None` for a send that is complete.
    id: Option<u64>,
    is_send: bool,
    since: f64,
    len: usize,
    rounds: u32,
}

/// The end of a transfer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    time: u64,
    id: u64,
    rank: u32,
    rounds: u32,
    /// The bytes that the rank must copy, and the sender that waits for that.
    copied: usize,
    sender: Option<(u32, u64)>,
}

pub(super) struct Machine {
    network: Model,
    pub(super) ranks: Vec<Rank>,
    pub(super) links: Vec<Link>,
    unmatched: FxHashMap<Channel, VecDeque<Unmatched>>,
    events: BinaryHeap<Reverse<Event>>,
    /// The transfers that have ended, each with its rounds.
    ended: FxHashMap<u64, u32>,
    transfers: u64,
}

impl Machine {
    pub(super) fn new(hosts: u32, network: Model) -> Machine {
        Machine {
            ranks: vec![Rank::default(); (hosts * RANKS_PER_HOST) as usize],
            links: vec![Link::default(); hosts as usize],
            network,
            unmatched: FxHashMap::default(),
            events: BinaryHeap::new(),
            ended: FxHashMap::default(),
            transfers: 0,
        }
    }

    /// `None` if the send is complete.
    pub(super) fn send(&mut self, channel: Channel, len: usize) -> Option<u64> {
        let id = (len > EAGER_LIMIT).then(|| self.new_id());
        let overhead = self.model(channel).per_message;
        let rank = &mut self.ranks[channel.from as usize];
        rank.clock += overhead;
        rank.messages += 1;
        let send = Unmatched { id, is_send: true, since: rank.clock, len, rounds: rank.rounds + 1 };
        self.post(channel, send);
        id
    }

    pub(super) fn receive(&mut self, channel: Channel) -> u64 {
        let id = self.new_id();
        let since = self.ranks[channel.to as usize].clock;
        self.post(channel, Unmatched { id: Some(id), is_send: false, since, len: 0, rounds: 0 });
        id
    }

    pub(super) fn has_ended(&mut self, rank: u32, id: u64) -> bool {
        let Some(rounds) = self.ended.remove(&id) else { return false };
        let rank = &mut self.ranks[rank as usize];
        rank.rounds = rank.rounds.max(rounds);
        true
    }

    /// Ends the next transfer, and says whose it was.
    pub(super) fn step(&mut self) -> Option<u32> {
        let Reverse(event) = self.events.pop()?;
        let rank = &mut self.ranks[event.rank as usize];
        rank.clock = rank.clock.max(event.time as f64) + event.copied as f64 * Model::HOST.per_byte;
        let acknowledged = rank.clock + Model::HOST.latency;
        if let Some((sender, id)) = event.sender {
            self.end_send(sender, id, acknowledged);
        }
        self.ended.insert(event.id, event.rounds);
        Some(event.rank)
    }

    fn post(&mut self, channel: Channel, new: Unmatched) {
        let queue = self.unmatched.entry(channel).or_default();
        if queue.front().is_none_or(|oldest| oldest.is_send == new.is_send) {
            return queue.push_back(new);
        }
        let oldest = queue.pop_front().unwrap();
        if queue.is_empty() {
            self.unmatched.remove(&channel);
        }
        if new.is_send { self.transfer(channel, new, oldest) } else { self.transfer(channel, oldest, new) }
    }

    fn transfer(&mut self, channel: Channel, send: Unmatched, receive: Unmatched) {
        let mut time = send.since + self.model(channel).latency;
        if send.id.is_some() {
            time = time.max(receive.since);
        }
        let sender = send.id.map(|id| (channel.from, id));
        let mut event =
            Event { time: 0, id: receive.id.unwrap(), rank: channel.to, rounds: send.rounds, copied: send.len, sender };
        if let Some([from, to]) = hosts(channel) {
            if send.id.is_some() {
                time += self.network.latency;
            }
            let duration = send.len as f64 * self.network.per_byte;
            let start = self.links[from].outgoing.book(time, duration);
            time = self.links[to].incoming.book(start, duration) + duration;
            self.links[from].sent_bytes += send.len;
            event.copied = 0;
            if let Some((sender, id)) = event.sender.take() {
                self.end_send(sender, id, time + self.network.latency);
            }
        }
        self.events.push(Reverse(Event { time: time as u64, ..event }));
    }

    fn end_send(&mut self, rank: u32, id: u64, time: f64) {
        self.events.push(Reverse(Event { time: time as u64, id, rank, rounds: 0, copied: 0, sender: None }));
    }

    fn model(&self, channel: Channel) -> Model {
        if hosts(channel).is_some() { self.network } else { Model::HOST }
    }

    fn new_id(&mut self) -> u64 {
        self.transfers += 1;
        self.transfers
    }
}

/// The hosts of both ends, if they differ.
fn hosts(channel: Channel) -> Option<[usize; 2]> {
    let [from, to] = [channel.from, channel.to].map(|rank| (rank / RANKS_PER_HOST) as usize);
    (from != to).then_some([from, to])
}
