//! The endpoint addresses that this host's ranks, and the agents below it, have asked for.
//!
//! A node asks its parent for each address once. From then on it is told of every change, and answers by itself.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};

use crate::protocol::{JobKey, RankId, Report};

#[derive(Default)]
pub struct Addresses(BTreeMap<RankId, Lookup>);

enum Lookup {
    /// With the ranks that wait for the answer.
    Asked(Vec<RankId>),
    /// What a rank that asks is told.
    Answered(String),
}

impl Addresses {
    /// The answer, if it is known. Otherwise the parent is asked, and [`Addresses::learn`] will name the `asker`.
    pub fn look_up(&mut self, rank: RankId, asker: Option<RankId>, reports: &mut VecDeque<Report>) -> Option<&str> {
        let entry = self.0.entry(rank);
        if matches!(entry, Entry::Vacant(_)) {
            reports.push_back(Report::Lookup(rank));
        }
        match entry.or_insert(Lookup::Asked(Vec::new())) {
            Lookup::Answered(reply) => Some(reply),
            Lookup::Asked(waiting) => {
                waiting.extend(asker);
                None
            }
        }
    }

    /// Gives the ranks that have been waiting for it.
    pub fn learn(&mut self, rank: RankId, reply: String) -> Vec<RankId> {
        match self.0.insert(rank, Lookup::Answered(reply)) {
            Some(Lookup::Asked(waiting)) => waiting,
            _ => Vec::new(),
        }
    }

    pub fn forget(&mut self, job: JobKey) {
        self.0.retain(|rank, _| rank.job != job);
    }
}
