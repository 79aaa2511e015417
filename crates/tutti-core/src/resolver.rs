//! Where the other processes are, which transport leads there, and what to do when the engine reports on them.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use tutti_base::{Error, ProcessId, Result, error};
use tutti_boot::Launch;
use tutti_engine::{AddressResolver, ContextId, EventHandler, Route, TcpAddress, TransportKind, say};
use tutti_sys::Lock;

use crate::faults::Faults;

/// The addresses of processes of other jobs. They are known for as long as a communicator holds this.
pub(crate) type Contacts = Arc<Vec<TcpAddress>>;

pub(crate) struct Resolver {
    pub launch: &'static Launch,
    pub shares_memory: bool,
    /// What is tried first for the ranks of this job that memory does not lead to.
    pub network: Option<TransportKind>,
    /// Why that is not RDMA, if a library was tried.
    pub trouble: Option<String>,
    pub contacts: Lock<Vec<Weak<Vec<TcpAddress>>>>,
    /// Why a caller of another job was turned away, until an accept reports that.
    pub refusal: Lock<Option<Error>>,
    pub faults: Arc<Faults>,
}

impl Resolver {
    pub fn learn(&self, addresses: Vec<TcpAddress>) -> Contacts {
        let addresses = Arc::new(addresses);
        let mut known = self.contacts.lock();
        known.retain(|contacts| contacts.strong_count() > 0);
        known.push(Arc::downgrade(&addresses));
        addresses
    }

    /// Tells the launcher which other jobs this process is connected to, once one holder has let go of `leaving`.
    pub fn report_connections(&self, leaving: Option<&Contacts>) {
        let Some(launcher) = self.launch.native() else { return };
        let leaving = leaving.filter(|contacts| Arc::strong_count(contacts) == 1);
        let mut jobs = BTreeSet::new();
        for contacts in self.contacts.lock().iter().filter_map(Weak::upgrade) {
            if !leaving.is_some_and(|leaving| Arc::ptr_eq(leaving, &contacts)) {
                jobs.extend(contacts.iter().map(|address| address.process.job()));
            }
        }
        jobs.remove(&self.launch.job());
        launcher.report_connections(jobs.into_iter());
    }
}

impl AddressResolver for Resolver {
    fn route(&self, process: ProcessId) -> Result<Route> {
        if process.job() != self.launch.job() {
            return Ok(Route::Remote(TransportKind::Tcp));
        }
        let map = self.launch.map();
        let me = self.launch.rank();
        let rank = process.rank();
        if rank == me || self.shares_memory && rank < map.size() && map.node_of(rank) == map.node_of(me) {
            return Ok(Route::Local(map.local_index(rank)));
        }
        self.network.map(Route::Remote).ok_or_else(|| error!(Other, "the setting btl allows no way to rank {rank}"))
    }

    fn address(&self, process: ProcessId) -> Result<Option<Vec<u8>>> {
        if process.job() == self.launch.job() {
            return Ok(self.launch.address_of(process.rank())?.map(|both| split_addresses(&both).0.into()));
        }
        for contacts in self.contacts.lock().iter().rev().filter_map(Weak::upgrade) {
            if let Some(address) = contacts.iter().find(|address| address.process == process) {
                return Ok(Some(address.to_string().into_bytes()));
            }
        }
        Err(error!(Other, "rank {} of another job is no longer connected", process.rank()))
    }

    fn rdma_address(&self, process: ProcessId) -> Result<Option<Vec<u8>>> {
        Ok(self.launch.address_of(process.rank())?.map(|both| split_addresses(&both).1.into()))
    }
}

/// What a process publishes. Either part may be empty.
pub(crate) fn join_addresses(tcp: &[u8], rdma: &[u8]) -> Vec<u8> {
    [&(tcp.len() as u16).to_le_bytes(), tcp, rdma].concat()
}

fn split_addresses(both: &[u8]) -> (&[u8], &[u8]) {
    let Some((len, rest)) = both.split_first_chunk() else { return (&[], &[]) };
    rest.split_at_checked(u16::from_le_bytes(*len).into()).unwrap_or_default()
}

impl EventHandler for Resolver {
    fn on_revoke(&self, context: ContextId) {
        self.faults.revoke(context);
    }

    /// Only the launcher can tell all ranks alike that one of this job is dead, so the job cannot go on.
    fn on_lost_peer(&self, process: ProcessId, error: Error) {
        if process.job() == self.launch.job() {
            self.abort(error);
        }
        if self.address(process).is_ok() {
            self.faults.record(process);
        }
    }

    fn on_refused_caller(&self, process: ProcessId, error: Error) {
        if process.job() == self.launch.job() {
            self.abort(error);
        }
        *self.refusal.lock() = Some(error);
    }

    fn warn(&self, text: &str) {
        say(&format!("warning: {text}"));
    }

    fn abort(&self, error: Error) -> ! {
        self.launch.abort(1, error.message())
    }
}
