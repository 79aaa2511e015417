//! Where the other processes are, and which transport leads there.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Arc, Weak};

use tutti_base::{Error, ProcessId, Result, error};
use tutti_boot::Launch;
use tutti_engine::{Address, ContextId, Directory, Medium, TcpAddress};
use tutti_shm::Segment;
use tutti_sys::Lock;

use crate::faults::Faults;

/// The cards of processes of other jobs. They are known for as long as a communicator holds this.
pub(crate) type Contacts = Arc<Vec<TcpAddress>>;

pub(crate) struct Addresses {
    pub launch: &'static Launch,
    pub segment: Arc<Segment>,
    pub shares_memory: bool,
    /// What leads to the ranks of this job that memory does not.
    pub medium: Option<Medium>,
    pub contacts: Lock<Vec<Weak<Vec<TcpAddress>>>>,
    pub faults: Arc<Faults>,
}

impl Addresses {
    pub fn learn(&self, cards: Vec<TcpAddress>) -> Contacts {
        let (cards, mut known) = (Arc::new(cards), self.contacts.lock());
        known.retain(|contacts| contacts.strong_count() > 0);
        known.push(Arc::downgrade(&cards));
        cards
    }

    /// Tells the launcher which other jobs this process is connected to, once one holder has let go of `leaving`.
    pub fn report_connections(&self, leaving: Option<&Contacts>) {
        let Some(launcher) = self.launch.native() else { return };
        let leaving = leaving.filter(|cards| Arc::strong_count(cards) == 1);
        let mut jobs = BTreeSet::new();
        for cards in self.contacts.lock().iter().filter_map(Weak::upgrade) {
            if !leaving.is_some_and(|leaving| Arc::ptr_eq(leaving, &cards)) {
                jobs.extend(cards.iter().map(|card| card.process.job()));
            }
        }
        jobs.remove(&self.launch.job());
        launcher.report_connections(jobs.into_iter());
    }
}

impl Directory for Addresses {
    fn locate(&self, process: ProcessId) -> Result<Address> {
        let (map, me, rank) = (self.launch.map(), self.launch.rank(), process.rank());
        if process.job() != self.launch.job() {
            return Ok(Address::Remote(Medium::Tcp));
        }
        if rank == me || self.shares_memory && rank < map.size() && map.node_of(rank) == map.node_of(me) {
            return Ok(Address::Shared(self.segment.station(map.local_index(rank))));
        }
        self.medium.map(Address::Remote).ok_or_else(|| error!(Other, "the setting btl allows no way to rank {rank}"))
    }

    fn card(&self, process: ProcessId) -> Result<Option<Vec<u8>>> {
        if process.job() == self.launch.job() {
            return self.launch.address_of(process.rank());
        }
        let find = |cards: Contacts| Some(cards.iter().find(|card| card.process == process)?.to_string().into_bytes());
        let card = self.contacts.lock().iter().rev().filter_map(Weak::upgrade).find_map(find);
        card.map(Some).ok_or_else(|| error!(Other, "rank {} of another job is no longer connected", process.rank()))
    }

    fn revoked(&self, context: ContextId) {
        self.faults.revoke(context);
    }

    /// Only the launcher can tell all ranks alike that one of this job is dead, so the job cannot go on.
    fn lose(&self, process: ProcessId, error: Error) {
        if process.job() == self.launch.job() {
            self.abort(error);
        }
        if self.card(process).is_ok() {
            self.faults.record(process);
        }
    }

    fn warn(&self, text: &str) {
        let _ = std::io::stderr().write_all(format!("tutti: warning: {text}\n").as_bytes());
    }

    fn abort(&self, error: Error) -> ! {
        self.launch.abort(1, error.message())
    }
}
