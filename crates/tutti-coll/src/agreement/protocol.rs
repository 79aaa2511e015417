//! The protocol, without I/O. It needs every death to become known to all in the end, and no false alarm.
//!
//! Ballots are merged up a binary tree over the ranks that are not known to have failed. Each new failure gives a new
//! tree, in which that starts again. The root's result is the decision. Whoever learns it tells its neighbours, at all
//! distances that are powers of two, and stays until it has heard the same from them.
//!
//! Two decisions cannot both survive. The second needs a ballot from every rank that lives, and a rank that has given
//! one ignores the dead, who alone could still tell it of the first. With no failure a rank sends 2 log p + 1 messages.
//! The decision gets past any 2 log p - 2 deaths that happen while it spreads.

use std::collections::BTreeSet;

use crate::tree::doublings;

/// What one rank puts in, what several have put in together, or the decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ballot {
    /// The bits that are set for all.
    pub flags: u64,
    /// The ranks that any knows to have failed.
    pub failed: BTreeSet<u32>,
    /// The ranks whose failure all have acknowledged.
    pub acknowledged: BTreeSet<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Message {
    pub(super) is_decision: bool,
    pub(super) ballot: Ballot,
}

pub(super) struct Agreement {
    me: u32,
    size: u32,
    /// Its failed ranks determine the tree.
    ballot: Ballot,
    /// Children in that tree, or neighbours once there is a decision.
    unheard: Vec<u32>,
    decision: Option<Ballot>,
    pub(super) outbox: Vec<(u32, Message)>,
}

impl Agreement {
    pub(super) fn new(me: u32, size: u32, ballot: Ballot) -> Agreement {
        let mut agreement = Agreement { me, size, ballot, unheard: Vec::new(), decision: None, outbox: Vec::new() };
        agreement.start_tree();
        agreement
    }

    /// The decision, once this rank may leave.
    pub(super) fn result(&self) -> Option<&Ballot> {
        self.decision.as_ref().filter(|_| self.unheard.is_empty())
    }

    pub(super) fn on_failures(&mut self, ranks: impl IntoIterator<Item = u32>) {
        let known = self.ballot.failed.len();
        self.ballot.failed.extend(ranks);
        if self.decision.is_some() {
            self.unheard.retain(|rank| !self.ballot.failed.contains(rank));
        } else if self.ballot.failed.len() > known {
            self.start_tree();
        }
    }

    pub(super) fn on_message(&mut self, from: u32, Message { is_decision, ballot }: Message) {
        if self.ballot.failed.contains(&from) {
            return;
        }
        if is_decision {
            if self.decision.is_none() {
                self.decide(ballot);
            }
            self.unheard.retain(|rank| *rank != from);
            return;
        }
        self.on_failures(ballot.failed.iter().copied());
        // A ballot for an earlier tree will be given again.
        if self.decision.is_none() && ballot.failed == self.ballot.failed && self.unheard.contains(&from) {
            self.ballot.flags &= ballot.flags;
            self.ballot.acknowledged.retain(|rank| ballot.acknowledged.contains(rank));
            self.unheard.retain(|rank| *rank != from);
            self.report_if_complete();
        }
    }

    fn start_tree(&mut self) {
        let survivors = Survivors { size: self.size, failed: &self.ballot.failed };
        let first_child = 2 * survivors.index_of(self.me) + 1;
        self.unheard = (first_child..survivors.count()).take(2).map(|index| survivors.rank_at(index)).collect();
        self.report_if_complete();
    }

    fn report_if_complete(&mut self) {
        if !self.unheard.is_empty() {
            return;
        }
        let survivors = Survivors { size: self.size, failed: &self.ballot.failed };
        let ballot = self.ballot.clone();
        match survivors.index_of(self.me) {
            0 => self.decide(ballot),
            index => self.outbox.push((survivors.rank_at((index - 1) / 2), Message { is_decision: false, ballot })),
        }
    }

    fn decide(&mut self, decision: Ballot) {
        let survivors = Survivors { size: self.size, failed: &decision.failed };
        let count = survivors.count();
        let index = survivors.index_of(self.me);
        let indices =
            doublings(count).flat_map(|distance| [(index + distance) % count, (index + count - distance) % count]);
        let neighbours = BTreeSet::from_iter(indices.map(|index| survivors.rank_at(index)));
        self.unheard = neighbours.difference(&self.ballot.failed).copied().collect();
        for neighbour in &self.unheard {
            self.outbox.push((*neighbour, Message { is_decision: true, ballot: decision.clone() }));
        }
        self.decision = Some(decision);
    }
}

struct Survivors<'a> {
    size: u32,
    failed: &'a BTreeSet<u32>,
}

impl Survivors<'_> {
    fn count(&self) -> u32 {
        self.size - self.failed.len() as u32
    }

    fn index_of(&self, rank: u32) -> u32 {
        rank - self.failed.range(..rank).count() as u32
    }

    fn rank_at(&self, index: u32) -> u32 {
        self.failed.iter().fold(index, |rank, failed| rank + u32::from(*failed <= rank))
    }
}

impl Message {
    /// In words of 32 bits: the kind, the flags (two), the number of failed ranks, those, and the acknowledged ones.
    pub(super) fn encode(&self) -> Vec<u8> {
        let Ballot { flags, failed, acknowledged } = &self.ballot;
        let header = [self.is_decision.into(), *flags as u32, (flags >> 32) as u32, failed.len() as u32];
        header.iter().chain(failed).chain(acknowledged).flat_map(|word| word.to_le_bytes()).collect()
    }

    /// The most bytes that a message takes among so many ranks.
    pub(super) fn max_len(size: u32) -> usize {
        size_of::<u32>() * (4 + 2 * size as usize)
    }

    /// `None` if it is malformed, or says that its receiver has failed.
    pub(super) fn decode(bytes: &[u8], me: u32, size: u32) -> Option<Message> {
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        let (&[kind, low_flags, high_flags, failures], ranks) = words.split_first_chunk()?;
        let (failed, acknowledged) = ranks.split_at_checked(failures as usize)?;
        if ranks.iter().any(|rank| *rank >= size || *rank == me) {
            return None;
        }
        let ballot = Ballot {
            flags: u64::from(high_flags) << 32 | u64::from(low_flags),
            failed: failed.iter().copied().collect(),
            acknowledged: acknowledged.iter().copied().collect(),
        };
        Some(Message { is_decision: kind != 0, ballot })
    }
}
