//! The ways to other processes. A link delivers frames reliably and in order.

mod fabric;
mod shm;
mod stream;
mod tcp;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_base::{Error, ProcessId, Result, error};
use tutti_datatype::Buffer;
use tutti_mem::{Shared, View};
use tutti_shm::ControlBlock;

pub(crate) use self::fabric::Fabric;
pub use self::fabric::{FabricState, has_fabric_hardware};
pub(crate) use self::shm::Outlet;
pub use self::tcp::TcpAddress;
pub(crate) use self::tcp::{Sockets, Tcp, TcpConfig, listen_queue_len, shortage};
use crate::frame::Frame;
use crate::operation::{OperationId, Operations};
use crate::protocol::Protocol;
use crate::{Config, Envelope};

/// While shared memory is the busier, the networks are polled only once in so many times.
const POLLS_PER_SYSTEM_CALL: u32 = 16;

/// What the engine needs of the layer above it. It is called under a lane's lock.
pub trait Directory: Send + Sync {
    /// It is asked once for each lane and peer, at first contact.
    fn locate(&self, process: ProcessId) -> Result<Address>;

    /// What a process has published about its end of a network. `None` while it has not.
    fn card(&self, process: ProcessId) -> Result<Option<Vec<u8>>>;

    /// Passes on what a peer has said with [`crate::Engine::revoke`].
    fn revoked(&self, context: crate::ContextId);

    /// Says that a peer that was connected can no longer be reached, so that messages may have been lost.
    fn lose(&self, process: ProcessId, error: Error);

    fn warn(&self, text: &str);

    /// Ends the job for a fault that belongs to no operation.
    fn abort(&self, error: Error) -> !;
}

pub enum Address {
    /// On this host.
    Shared(Shared<ControlBlock>),
    Remote(Medium),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Tcp,
    Fabric,
}

/// A way to processes on other hosts. Only the first lane has any.
pub(crate) trait Transport: Send {
    /// Whether the peer holds so many unexpected messages that senders should keep their data.
    fn is_congested(&self, peer: ProcessId) -> bool;
    /// Sends a frame now or later.
    fn send(&mut self, peer: ProcessId, frame: Frame, protocol: &mut Protocol);
    /// Stops reading the buffer of a queued send.
    fn release(&mut self, peer: ProcessId, send: OperationId);
    /// Moves frames both ways, and says whether any moved.
    fn poll(&mut self, protocol: &mut Protocol) -> bool;
    /// Tells the peers whether this process is congested.
    fn set_congested(&mut self, is_congested: bool, protocol: &mut Protocol);
    /// Whether it has work that needs polling.
    fn is_backlogged(&self) -> bool;
    /// Whether [`Transport::close`] would deliver all frames that have been sent.
    fn is_drained(&self) -> bool;
    /// Drops all that concerns a process that has died.
    fn fail_peer(&mut self, peer: ProcessId, error: &Error, protocol: &mut Protocol);
    /// The bytes of the frames that have been sent and received.
    fn traffic(&self) -> [u64; 2];
    /// Takes leave of the peers, and says whether that is done. It needs polling until then.
    fn close(&mut self) -> bool;

    fn into_fabric(self: Box<Self>) -> Option<FabricState> {
        None
    }
}

/// One lane's links.
pub(crate) struct Links {
    config: Arc<Config>,
    lane: usize,
    intake: shm::Intake,
    routes: FxHashMap<ProcessId, Route>,
    outlets: Vec<Outlet>,
    /// By the low bits of a rank, the outlet that was last used for one. It spares a send the hashing.
    recent: [u32; 64],
    /// The outlets in which frames wait.
    backlogged: Vec<usize>,
    pub(crate) networks: Vec<(Medium, Box<dyn Transport>)>,
    /// How many polls go by before the next one of the networks, and how many will after that.
    skipped: [u32; 2],
}

/// The way to one peer.
#[derive(Clone, Copy)]
enum Route {
    /// By the outlet with this index.
    Shm(usize),
    /// By the network with this index.
    Remote(usize),
}

impl Links {
    pub(crate) fn new(config: Arc<Config>, lane: usize) -> Links {
        let (intake, (routes, outlets, backlogged, networks, skipped)) =
            (shm::Intake::new(&config.station, lane), Default::default());
        Links { config, lane, intake, routes, outlets, recent: [0; _], backlogged, networks, skipped }
    }

    /// The outlet to a peer, if that is on this host.
    pub(crate) fn outlet(&mut self, peer: ProcessId) -> Result<Option<&mut Outlet>> {
        let Route::Shm(index) = self.route(peer)? else { return Ok(None) };
        self.recent[peer.rank() as usize % self.recent.len()] = index as u32;
        Ok(Some(&mut self.outlets[index]))
    }

    /// As [`Links::outlet`], but it may fail to find one.
    #[inline(always)]
    pub(crate) fn recent_outlet(&mut self, peer: ProcessId) -> Option<&mut Outlet> {
        let index = self.recent[peer.rank() as usize % self.recent.len()];
        self.outlets.get_mut(index as usize).filter(|outlet| outlet.peer == peer)
    }

    fn route(&mut self, peer: ProcessId) -> Result<Route> {
        Ok(match self.routes.entry(peer) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(match self.config.directory.locate(peer)? {
                Address::Shared(station) => {
                    self.outlets.push(Outlet::new(&self.config, peer, station, self.lane));
                    Route::Shm(self.outlets.len() - 1)
                }
                Address::Remote(medium) => {
                    let index = self.networks.iter().position(|network| network.0 == medium);
                    Route::Remote(index.ok_or_else(|| error!(Other, "no transport leads to rank {}", peer.rank()))?)
                }
            }),
        })
    }

    /// Whether a message may travel before it is matched.
    pub(crate) fn is_eager(&mut self, peer: ProcessId, data: &Buffer) -> Result<bool> {
        Ok(match self.route(peer)? {
            Route::Shm(index) => self.outlets[index].is_eager(data),
            Route::Remote(index) => {
                data.len() <= self.config.settings.btl_tcp_eager_limit && !self.networks[index].1.is_congested(peer)
            }
        })
    }

    /// Sends a frame now or later.
    pub(crate) fn send(&mut self, peer: ProcessId, frame: Frame, protocol: &mut Protocol) -> Result {
        match self.route(peer)? {
            Route::Shm(index) => {
                let outlet = &mut self.outlets[index];
                let was_idle = outlet.is_idle();
                outlet.send(frame, &mut protocol.operations);
                if was_idle && !outlet.is_idle() && !self.backlogged.contains(&index) {
                    self.backlogged.push(index);
                }
            }
            Route::Remote(index) => {
                self.networks[index].1.send(peer, frame, protocol);
                self.skipped = [0; 2];
                self.config.station.bell.ring(); // a progress thread must see to what is left
            }
        }
        Ok(())
    }

    /// Asks all senders to keep their data until it is matched, or says that they need not.
    pub(crate) fn set_congested(&mut self, congested: bool, protocol: &mut Protocol) {
        self.config.station.set_congested(self.lane, congested);
        for (_, network) in &mut self.networks {
            network.set_congested(congested, protocol);
        }
    }

    /// Makes sure that the link no longer reads the buffer of a queued send.
    pub(crate) fn release(&mut self, peer: ProcessId, send: OperationId) {
        match self.routes.get(&peer) {
            Some(Route::Shm(index)) => self.outlets[*index].release(send),
            Some(Route::Remote(index)) => self.networks[*index].1.release(peer, send),
            None => {}
        }
    }

    /// Whether a poll would surely find nothing to do.
    #[inline(always)]
    pub(crate) fn is_idle_poll(&self) -> bool {
        self.has_only_rings() && self.intake.news().is_none()
    }

    #[inline(always)]
    fn has_only_rings(&self) -> bool {
        self.backlogged.len() | self.networks.len() == 0
    }

    /// Waits for a frame for so many `polls`, unless there is other work. If it is a whole message, `take` may have it.
    #[inline(always)]
    pub(crate) fn intercept<T>(
        &mut self,
        polls: u32,
        take: impl FnOnce(Envelope, u32, View) -> Option<T>,
    ) -> Option<T> {
        self.has_only_rings().then_some(())?;
        for _ in 0..polls {
            if let Some(ring) = self.intake.news() {
                return self.intake.intercept(ring, take);
            }
        }
        None
    }

    /// Moves frames both ways, and says whether any moved. Once the protocol has `enough`, frames stay in their link,
    /// from where a later receive takes them with no extra copy.
    #[inline(always)]
    pub(crate) fn poll(&mut self, protocol: &mut Protocol, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let sent = !self.backlogged.is_empty() && self.flush(&mut protocol.operations);
        let moved = self.intake.poll(protocol, enough) | sent;
        if self.networks.is_empty() { moved } else { self.poll_networks(protocol, moved) | moved }
    }

    #[inline(never)]
    fn poll_networks(&mut self, protocol: &mut Protocol, memory_moved: bool) -> bool {
        let [left, period] = &mut self.skipped;
        if memory_moved {
            *period = POLLS_PER_SYSTEM_CALL;
        }
        if *left > 0 {
            *left -= 1;
            return false;
        }
        let moved = self.networks.iter_mut().fold(false, |moved, (_, network)| network.poll(protocol) | moved);
        self.skipped = if moved { [0; 2] } else { [*period; 2] };
        moved
    }

    /// Makes the next poll look at everything.
    pub(crate) fn insist(&mut self) {
        self.skipped[0] = 0;
    }

    #[inline(never)]
    fn flush(&mut self, operations: &mut Operations) -> bool {
        let mut moved = false;
        self.backlogged.retain(|index| {
            moved |= self.outlets[*index].flush(operations);
            !self.outlets[*index].is_idle()
        });
        moved
    }

    pub(crate) fn is_backlogged(&self) -> bool {
        !self.backlogged.is_empty() || self.networks.iter().any(|(_, network)| network.is_backlogged())
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.backlogged.is_empty() && self.networks.iter().all(|(_, network)| network.is_drained())
    }

    pub(crate) fn close(&mut self) -> Vec<(Medium, Box<dyn Transport>)> {
        self.routes.retain(|_, route| matches!(route, Route::Shm(_)));
        std::mem::take(&mut self.networks)
    }

    /// Drops what waits to go to a peer.
    pub(crate) fn forget(&mut self, peer: ProcessId, error: &Error, protocol: &mut Protocol) {
        match self.routes.get(&peer) {
            Some(Route::Shm(index)) => self.outlets[*index].clear(),
            _ => _ = self.routes.remove(&peer),
        }
        self.networks.iter_mut().for_each(|(_, network)| network.fail_peer(peer, error, protocol));
    }
}
