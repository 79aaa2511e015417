//! The ways to other processes. A link delivers frames reliably and in order.

mod shm;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_datatype::Buffer;
use tutti_error::Result;
use tutti_os::{Header, JobId, ProcessId, Shared, Station};

pub(crate) use self::shm::Outlet;
use crate::Config;
use crate::frame::Frame;
use crate::operation::{OperationId, Operations};
use crate::protocol::Protocol;

/// Knows where processes are. It is asked once for each lane and peer, at first contact.
pub trait Directory: Send + Sync {
    fn locate(&self, process: ProcessId) -> Result<Address>;
}

pub enum Address {
    /// On this host.
    Shared(Shared<Station>),
}

/// One lane's links.
pub(crate) struct Links {
    config: Arc<Config>,
    lane: usize,
    intake: shm::Intake,
    routes: FxHashMap<ProcessId, Route>,
    /// The peers for which frames wait.
    backlogged: Vec<ProcessId>,
}

/// The way to one peer.
pub(crate) enum Route {
    Shm(Outlet),
}

impl Links {
    pub(crate) fn new(config: Arc<Config>, lane: usize) -> Links {
        let intake = shm::Intake::new(&config.station, lane);
        Links { config, lane, intake, routes: FxHashMap::default(), backlogged: Vec::new() }
    }

    /// The way to a peer that has been contacted before.
    #[inline(always)]
    pub(crate) fn known_route(&mut self, peer: ProcessId) -> Option<&mut Route> {
        self.routes.get_mut(&peer)
    }

    pub(crate) fn route(&mut self, peer: ProcessId) -> Result<&mut Route> {
        Ok(match self.routes.entry(peer) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(match self.config.directory.locate(peer)? {
                Address::Shared(station) => Route::Shm(Outlet::new(&self.config, peer, station, self.lane)),
            }),
        })
    }

    /// Sends a frame now or later.
    pub(crate) fn send(&mut self, peer: ProcessId, frame: Frame, operations: &mut Operations) -> Result {
        let Route::Shm(outlet) = self.route(peer)?;
        let was_idle = outlet.is_idle();
        outlet.send(frame, operations);
        if was_idle && !outlet.is_idle() && !self.backlogged.contains(&peer) {
            self.backlogged.push(peer);
        }
        Ok(())
    }

    /// Makes sure that the link no longer reads the buffer of a queued send.
    pub(crate) fn release(&mut self, peer: ProcessId, send: OperationId) {
        if let Some(Route::Shm(outlet)) = self.known_route(peer) {
            outlet.release(send);
        }
    }

    /// Moves frames both ways, and says whether any moved. Once the protocol has `enough`, frames stay in their link,
    /// from where a later receive takes them with no extra copy.
    #[inline(always)]
    pub(crate) fn poll(&mut self, protocol: &mut Protocol, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let sent = self.is_backlogged() && self.flush(&mut protocol.operations);
        self.intake.poll(protocol, enough) | sent
    }

    #[inline(never)]
    fn flush(&mut self, operations: &mut Operations) -> bool {
        let mut moved = false;
        self.backlogged.retain(|peer| match self.routes.get_mut(peer) {
            Some(Route::Shm(outlet)) => {
                moved |= outlet.flush(operations);
                !outlet.is_idle()
            }
            None => false,
        });
        moved
    }

    #[inline]
    pub(crate) fn is_backlogged(&self) -> bool {
        !self.backlogged.is_empty()
    }

    pub(crate) fn forget(&mut self, job: JobId) {
        self.routes.retain(|peer, _| peer.job() != job);
    }
}

impl Route {
    /// Whether a message of `len` bytes may travel before it is matched.
    #[inline(always)]
    pub(crate) fn is_eager(&self, len: usize) -> bool {
        let Route::Shm(outlet) = self;
        outlet.is_eager(len)
    }

    /// Sends an eager frame if that can be done at once.
    #[inline(always)]
    pub(crate) fn try_send(&mut self, header: Header, body: &Buffer) -> bool {
        let Route::Shm(outlet) = self;
        outlet.try_send(header, body)
    }

    /// The route, if it is through shared memory.
    pub(crate) fn shm(&mut self) -> Option<&mut Outlet> {
        let Route::Shm(outlet) = self;
        Some(outlet)
    }
}
