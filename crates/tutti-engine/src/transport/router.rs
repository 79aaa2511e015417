//! One lane's transports, and which of them leads to each peer.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_base::{ProcessId, Result, error};

use super::interface::Transport;
use super::shm::Shm;
use crate::config::Config;
use crate::protocol::Protocol;
use crate::resolver::Route;

/// While shared memory is the busier, the networks are polled only once in so many times.
const POLLS_PER_SYSTEM_CALL: u32 = 16;

pub(crate) struct Router {
    config: Arc<Config>,
    /// It is held by its type, so that the fast path needs no call.
    pub(crate) shm: Shm,
    pub(crate) networks: Vec<Box<dyn Transport>>,
    /// The index of the network that leads to each remote peer.
    remote: FxHashMap<ProcessId, usize>,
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
            networks: Vec::new(),
            remote: FxHashMap::default(),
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
        if !self.remote.contains_key(&peer) {
            self.add_route(peer)?;
        }
        let Some(&index) = self.remote.get(&peer) else { return Ok(&mut self.shm) };
        self.polls_to_skip = 0;
        self.skip_period = 0;
        Ok(&mut *self.networks[index])
    }

    #[cold]
    fn add_route(&mut self, peer: ProcessId) -> Result {
        match self.config.resolver.route(peer)? {
            Route::Local(index) => self.shm.add_peer(peer, index),
            Route::Remote(kind) => {
                let index = self.networks.iter().position(|network| network.kind() == kind);
                let index = index.ok_or_else(|| error!(Other, "no transport leads to rank {}", peer.rank()))?;
                self.remote.insert(peer, index);
            }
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
        self.polls_to_skip = 0;
    }

    pub(crate) fn take_networks(&mut self) -> Vec<Box<dyn Transport>> {
        self.remote.clear();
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
        for network in &mut self.networks {
            moved |= network.poll(protocol);
        }
        if moved {
            self.skip_period = 0;
        }
        self.polls_to_skip = self.skip_period;
        moved
    }
}
