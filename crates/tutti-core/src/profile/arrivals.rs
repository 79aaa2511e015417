//! Finds the rank that came last to each collective.
//!
//! Members note when they arrive, and find the latest times of a whole batch of calls by one allreduce. Nobody waits for that
//! before the end, so a profile makes no call synchronize.

use std::pin::Pin;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use tutti_base::{ProcessId, Result};
use tutti_coll::{Collective, CollectiveGroup, Form, Reduction};
use tutti_datatype::{Basic, Op, Reducer};
use tutti_engine::{ContextId, poll_once};
use tutti_mem::Region;

use super::totals::Totals;
use crate::internal_messages::{to_bytes, to_words};

const BATCH: usize = 128;
/// A stamp has microseconds above these bits, which hold a rank of the job.
const RANK_BITS: u32 = 22;
/// Makes the context of the allreduce from that of the calls.
const SALT: u64 = u64::from_be_bytes(*b"arrivals");
/// By so many nanoseconds, the clocks of hosts may well differ.
const SKEW: u64 = 1_000_000;

pub(super) struct Arrivals {
    me: ProcessId,
    /// By the context of the calls.
    ledgers: FxHashMap<ContextId, Ledger>,
    /// At this many ledgers, those of freed communicators are closed.
    next_sweep: usize,
    exchanges: Vec<Exchange>,
}

struct Ledger {
    owner: Weak<CollectiveGroup>,
    /// `None` if a member is of another job, which may keep no profile.
    group: Option<Arc<CollectiveGroup>>,
    entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub arrival: u64,
    /// Whether all others get their data from this rank.
    pub is_source: bool,
    /// Of a nonblocking call, whose wait comes later.
    pub number: Option<u32>,
    pub wait: Option<Wait>,
}

pub(super) struct Wait {
    pub site: usize,
    pub began: u64,
    pub ended: u64,
    pub idle: u64,
}

struct Exchange {
    entries: Vec<Entry>,
    /// For each entry, the stamp of its source, and the latest one.
    stamps: Region,
    allreduce: Pin<Box<dyn Future<Output = Result> + Send>>,
}

impl Arrivals {
    pub fn new(me: ProcessId) -> Arrivals {
        Arrivals { me, ledgers: FxHashMap::default(), next_sweep: BATCH, exchanges: Vec::new() }
    }

    pub fn add(&mut self, group: &Arc<CollectiveGroup>, entry: Entry, totals: &mut Totals) {
        if self.ledgers.len() >= self.next_sweep {
            self.close_if(|ledger| ledger.owner.strong_count() == 0);
            self.next_sweep = 2 * self.ledgers.len() + BATCH;
            self.advance(totals);
        }
        let ledger = self.ledgers.entry(group.context()).or_insert_with(|| Ledger::new(group, self.me));
        // Communicators from groups may have the context of one that has been freed.
        if ledger.owner.as_ptr() != Arc::as_ptr(group) {
            self.exchanges.extend(std::mem::replace(ledger, Ledger::new(group, self.me)).exchange(self.me));
        }
        let full = if ledger.entries.len() == BATCH { ledger.exchange(self.me) } else { None };
        if ledger.group.is_some() {
            ledger.entries.push(entry);
        }
        if let Some(exchange) = full {
            self.exchanges.push(exchange);
            self.advance(totals);
        }
    }

    /// A call whose batch has gone stays without its wait.
    pub fn add_wait(&mut self, context: ContextId, number: u32, wait: Wait) {
        let entries = self.ledgers.get_mut(&context).map(|ledger| &mut ledger.entries[..]).unwrap_or_default();
        if let Some(entry) = entries.iter_mut().rfind(|entry| entry.number == Some(number)) {
            entry.wait.get_or_insert(wait);
        }
    }

    pub fn close(&mut self) {
        self.close_if(|_| true);
    }

    fn close_if(&mut self, is_over: impl Fn(&Ledger) -> bool) {
        for (_, mut ledger) in self.ledgers.extract_if(|_, ledger| is_over(ledger)) {
            self.exchanges.extend(ledger.exchange(self.me));
        }
    }

    /// Says whether all exchanges have ended.
    pub fn advance(&mut self, totals: &mut Totals) -> bool {
        self.exchanges.retain_mut(|exchange| {
            let result = poll_once(exchange.allreduce.as_mut());
            if let Some(Ok(())) = result {
                exchange.blame(self.me, totals);
            }
            result.is_none()
        });
        self.exchanges.is_empty()
    }
}

impl Ledger {
    fn new(owner: &Arc<CollectiveGroup>, me: ProcessId) -> Ledger {
        let members = owner.membership();
        let is_own = !members.is_inter && members.group.processes().all(|process| process.job() == me.job());
        let group = (is_own && members.size() > 1).then(|| Arc::new(owner.duplicate(owner.context().derive(SALT))));
        Ledger { owner: Arc::downgrade(owner), group, entries: Vec::new() }
    }

    /// It is always of a whole batch, so that it matches even if the program's calls do not.
    fn exchange(&mut self, me: ProcessId) -> Option<Exchange> {
        let group = self.group.clone()?;
        let entries = std::mem::take(&mut self.entries);
        let mut words = [[0; 2]; BATCH];
        for (pair, entry) in words.iter_mut().zip(&entries) {
            let stamp = (entry.arrival / 1000) << RANK_BITS | u64::from(me.rank());
            *pair = [if entry.is_source { stamp } else { 0 }, stamp];
        }
        let stamps = Region::copy_of(&to_bytes(words.as_flattened())[..]);
        let reducer = Reducer::new(Op::Max, &Basic::Uint64.into()).ok()?;
        let collective = Collective::Allreduce(Reduction { send: None, receive: stamps.clone().into(), reducer });
        let call = group.call(&collective, Form::Immediate);
        Some(Exchange { entries, stamps, allreduce: Box::pin(async move { group.run(call, &collective).await }) })
    }
}

impl Exchange {
    fn blame(&self, me: ProcessId, totals: &mut Totals) {
        let words = to_words(&self.stamps.view().to_vec());
        for (entry, stamps) in self.entries.iter().zip(words.as_chunks::<2>().0) {
            let Some(Wait { site, mut began, ended, mut idle }) = entry.wait else { continue };
            for stamp in stamps.iter().filter(|stamp| **stamp != 0) {
                let late = me.job().process((stamp & ((1 << RANK_BITS) - 1)) as u32);
                // The stamp lacks the highest bits of its time, which a difference does not need.
                let microseconds = stamp.wrapping_sub((began / 1000) << RANK_BITS).cast_signed() >> RANK_BITS;
                let lateness = 1000 * microseconds.max(0).cast_unsigned();
                // A rank that came after this one had left has not held it up.
                if late != me && began + lateness <= ended + SKEW {
                    totals.add_delay(site, late, lateness.min(idle));
                    idle = idle.saturating_sub(lateness);
                    began += lateness;
                }
            }
        }
    }
}
