//! One lane's transports, and which of them leads to each peer.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_base::{ProcessId, Result, error};

use super::interface::Transport;
use super::rdma::RdmaTransport;
use super::shm::Shm;
use crate::config::Config;
use crate::protocol::Protocol;
use crate::resolver::{Route, TransportKind};

/// While shared memory is the busier, the networks are polled only once in so many times.
const POLLS_PER_SYSTEM_CALL: u32 = 16;
/// A network that has carried nothing is polled once in so many times, so that its system calls do not slow another.
const POLLS_PER_LOOK: u32 = 64;

pub(crate) struct Router {
    config: Arc<Config>,
    lane: usize,
    /// It is held by its type, so that the fast path needs no call.
    pub(crate) shm: Shm,
    pub(crate) networks: Vec<Box<dyn Transport>>,
    /// The index of the network that leads to each remote peer.
    remote: FxHashMap<ProcessId, usize>,
    /// The entry of that which was last used.
    recent: Option<(ProcessId, usize)>,
    /// A bit for each network that has carried anything.
    in_use: u32,
    /// How many polls of those go by before the next one of the others.
    polls_to_look: u32,
    /// How many polls go by before the next one of the networks.
    polls_to_skip: u32,
    /// How many will go by after that.
    skip_period: u32,
}

impl Router {
    pub(crate) fn new(config: Arc<Config>, lane: usize) -> Router {
        Router {
            shm: Shm::new(config.clone(), lane),
            config,
            lane,
            networks: Vec::new(),
            remote: FxHashMap::default(),
            recent: None,
            in_use: 0,
            polls_to_look: 0,
            polls_to_skip: 0,
            skip_period: 0,
        }
    }

    /// The transport to a peer, for a caller that is about to use it.
    #[inline]
    pub(crate) fn transport(&mut self, peer: ProcessId) -> Result<&mut dyn Transport> {
        if self.shm.knows(peer) {
            return Ok(&mut self.shm);
        }
        if self.recent.is_none_or(|(recent, _)| recent != peer) {
            self.find_route(peer)?;
        }
        let Some((_, index)) = self.recent else { return Ok(&mut self.shm) };
        self.polls_to_skip = 0;
        self.skip_period = 0;
        Ok(&mut *self.networks[index])
    }

    /// Leaves the route in `recent`, or nothing there if it is through shared memory.
    #[inline(never)]
    fn find_route(&mut self, peer: ProcessId) -> Result {
        self.recent = self.remote.get(&peer).map(|index| (peer, *index));
        if self.recent.is_none() {
            match self.config.resolver.route(peer)? {
                Route::Local(index) => self.shm.add_peer(peer, index),
                Route::Remote(kind) => self.set_route(peer, kind)?,
            }
        }
        Ok(())
    }

    pub(crate) fn set_route(&mut self, peer: ProcessId, kind: TransportKind) -> Result {
        if kind == TransportKind::Rdma {
            self.open_rdma()?;
        }
        let index = self.networks.iter().position(|network| network.kind() == kind);
        let index = index.ok_or_else(|| error!(Other, "no transport leads to rank {}", peer.rank()))?;
        self.remote.insert(peer, index);
        self.recent = Some((peer, index));
        self.in_use |= 1 << index;
        Ok(())
    }

    pub(crate) fn rdma(&mut self) -> Option<&mut RdmaTransport> {
        self.networks.iter_mut().find_map(|network| (&mut **network as &mut dyn Any).downcast_mut())
    }

    /// `None` if another transport leads to the peer.
    pub(crate) fn rdma_to(&mut self, peer: ProcessId) -> Option<&mut RdmaTransport> {
        (self.transport(peer).ok()? as &mut dyn Any).downcast_mut()
    }

    /// Gives the lane an endpoint of its own, if it has none yet and the process has opened a library.
    pub(crate) fn open_rdma(&mut self) -> Result {
        let Some(network) = self.config.rdma().clone() else { return Ok(()) };
        if self.rdma().is_none() {
            let endpoint = network.provider.open_endpoint().map_err(|cause| {
                let title = network.library.title;
                error!(Other, "{title} gives no more endpoints: {cause}; `--mca btl_rdma_lanes false` needs only one")
            })?;
            self.networks.push(Box::new(RdmaTransport::new(self.config.clone(), network, self.lane, endpoint)));
        }
        Ok(())
    }

    pub(crate) fn transports(&mut self) -> impl Iterator<Item = &mut dyn Transport> {
        let networks = self.networks.iter_mut().map(|network| &mut **network as &mut dyn Transport);
        std::iter::once(&mut self.shm as &mut dyn Transport).chain(networks)
    }

    /// Whether only the rings could have work.
    #[inline(always)]
    pub(crate) fn has_only_rings(&self) -> bool {
        self.networks.is_empty() && self.shm.has_only_rings()
    }

    /// Moves frames both ways, and says whether any moved. Once the protocol has `enough`, frames stay in their ring,
    /// from where a later receive takes them with no extra copy.
    #[inline(always)]
    pub(crate) fn poll(&mut self, protocol: &mut Protocol, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let moved = self.shm.poll_until(protocol, enough);
        if self.networks.is_empty() { moved } else { self.poll_networks(protocol, moved) | moved }
    }

    /// Makes the next poll look at everything.
    pub(crate) fn insist(&mut self) {
        self.polls_to_look = 0;
        self.polls_to_skip = 0;
    }

    pub(crate) fn take_networks(&mut self) -> Vec<Box<dyn Transport>> {
        self.remote.clear();
        self.recent = None;
        std::mem::take(&mut self.networks)
    }

    #[inline(never)]
    fn poll_networks(&mut self, protocol: &mut Protocol, has_shm_moved: bool) -> bool {
        if has_shm_moved {
            self.skip_period = POLLS_PER_SYSTEM_CALL;
        }
        if self.polls_to_skip > 0 {
            self.polls_to_skip -= 1;
            return false;
        }
        let mut moved = false;
        let looks_at_all = self.polls_to_look == 0 || self.in_use == 0;
        self.polls_to_look = self.polls_to_look.checked_sub(1).unwrap_or(POLLS_PER_LOOK);
        for (index, network) in self.networks.iter_mut().enumerate() {
            if (looks_at_all || self.in_use >> index & 1 != 0) && network.poll(protocol) {
                self.in_use |= 1 << index;
                moved = true;
            }
        }
        if moved {
            self.skip_period = 0;
        }
        self.polls_to_skip = self.skip_period;
        moved
    }
}
