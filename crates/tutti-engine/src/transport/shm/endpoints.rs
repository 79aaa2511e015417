//! The endpoints of one lane, by peer.

use rustc_hash::FxHashMap;
use tutti_base::ProcessId;

use super::endpoint::Endpoint;
use crate::frame::Frame;
use crate::operation::Operations;

pub(super) struct Endpoints {
    list: Vec<Endpoint>,
    indices: FxHashMap<ProcessId, usize>,
    /// By the low bits of a rank, the endpoint that was last used for one. It spares a send the hashing.
    recent: [u32; 64],
    /// The endpoints in which frames wait.
    backlogged: Vec<usize>,
}

impl Endpoints {
    pub(super) fn new() -> Endpoints {
        Endpoints { list: Vec::new(), indices: FxHashMap::default(), recent: [0; _], backlogged: Vec::new() }
    }

    pub(super) fn add(&mut self, endpoint: Endpoint) {
        self.indices.insert(endpoint.peer, self.list.len());
        self.list.push(endpoint);
    }

    /// As [`Endpoints::get`], but it may fail to find one.
    #[inline(always)]
    pub(super) fn recent(&self, peer: ProcessId) -> Option<&Endpoint> {
        self.list.get(self.recent[self.recent_slot(peer)] as usize).filter(|endpoint| endpoint.peer == peer)
    }

    #[inline]
    pub(super) fn get(&mut self, peer: ProcessId) -> Option<&mut Endpoint> {
        let index = self.index_of(peer)?;
        Some(&mut self.list[index])
    }

    pub(super) fn send(&mut self, peer: ProcessId, frame: Frame, operations: &mut Operations) {
        let Some(index) = self.index_of(peer) else { return };
        let endpoint = &mut self.list[index];
        if endpoint.try_send_control(&frame) {
            return;
        }
        let was_idle = endpoint.is_idle();
        endpoint.enqueue(frame);
        endpoint.flush(operations);
        if was_idle && !endpoint.is_idle() && !self.backlogged.contains(&index) {
            self.backlogged.push(index);
        }
    }

    #[inline(always)]
    pub(super) fn is_backlogged(&self) -> bool {
        !self.backlogged.is_empty()
    }

    /// Says whether anything moved.
    #[inline(never)]
    pub(super) fn flush(&mut self, operations: &mut Operations) -> bool {
        let mut moved = false;
        self.backlogged.retain(|index| {
            moved |= self.list[*index].flush(operations);
            !self.list[*index].is_idle()
        });
        moved
    }

    #[inline]
    fn index_of(&mut self, peer: ProcessId) -> Option<usize> {
        let slot = self.recent_slot(peer);
        if self.recent(peer).is_none() {
            self.recent[slot] = *self.indices.get(&peer)? as u32;
        }
        Some(self.recent[slot] as usize)
    }

    #[inline(always)]
    fn recent_slot(&self, peer: ProcessId) -> usize {
        peer.rank() as usize % self.recent.len()
    }
}
