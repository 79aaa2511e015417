//! Remote access to memory that stays registered, such as a window's. It takes the lane of a context at both ends.

use tutti_base::ProcessId;
use tutti_datatype::Buffer;
use tutti_mem::Region;
use tutti_vendor::rdma::{Access, Posted, Registration};

use crate::engine::{Engine, OperationHandle};
use crate::envelope::ContextId;
use crate::operation::State;
use crate::transport::PeerMemory;

/// What this process does by remote access. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RemoteSupport {
    None,
    Data,
    Atomics,
}

/// Memory that peers may read and write, until this is dropped.
pub struct Registered<'a> {
    engine: &'a Engine,
    lane: usize,
    registration: Registration,
    /// What a peer passes to [`Engine::attach`].
    pub key: Vec<u8>,
}

/// A peer's registered memory. It must end in [`Engine::detach_memory`].
#[derive(Clone, Copy)]
pub struct Attached {
    lane: usize,
    peer: ProcessId,
    memory: PeerMemory,
}

/// What has become of an access or a flush.
#[must_use]
pub enum Attempt {
    /// With no handle, it is complete.
    Started(Option<OperationHandle>),
    /// Nothing has been done. Try again after some progress.
    Busy,
    /// Nothing has been done, as the local memory cannot be registered, or for another reason that will last.
    Refused,
}

impl Engine {
    pub fn remote_support(&self) -> RemoteSupport {
        let settings = &self.config().settings;
        let Some(network) = self.config().rdma().clone() else { return RemoteSupport::None };
        match settings.btl_rdma_windows {
            // An origin may die with a lock, and a target may give up memory that others still access.
            _ if settings.mpi_ft_enable => RemoteSupport::None,
            "none" => RemoteSupport::None,
            "auto" if !network.provider.description().is_hardware => RemoteSupport::None,
            "auto" | "all" if network.has_atomics => RemoteSupport::Atomics,
            _ => RemoteSupport::Data,
        }
    }

    /// Gives `None` if the lane has no endpoint, or the memory cannot be registered.
    pub fn register(&self, context: ContextId, memory: &Region) -> Option<Registered<'_>> {
        let lane = context.lane();
        let (registration, key) = self.with_lane(lane, |lane| lane.router.rdma()?.register(memory))?;
        Some(Registered { engine: self, lane, registration, key })
    }

    /// Gives `None` unless the key is sound, and the lane has an RDMA connection to the peer.
    pub fn attach(&self, context: ContextId, peer: ProcessId, key: &[u8]) -> Option<Attached> {
        let lane = context.lane();
        let memory = self.with_lane(lane, |lane| lane.router.rdma_to(peer)?.attach(peer, key))?;
        Some(Attached { lane, peer, memory })
    }

    pub fn detach_memory(&self, Attached { lane, peer, memory }: Attached) {
        self.with_lane(lane, |lane| lane.router.rdma().map(|rdma| rdma.detach(peer, memory)));
    }

    /// An access that would leave the memory is refused.
    pub fn access(&self, attached: Attached, offset: usize, access: Access) -> Attempt {
        self.start_remotely(attached, Some((offset, access)))
    }

    /// Once it and all earlier writes have ended, those are in the peer's memory.
    pub fn flush(&self, attached: Attached) -> Attempt {
        self.start_remotely(attached, None)
    }

    fn start_remotely(
        &self,
        Attached { lane: index, peer, memory }: Attached,
        access: Option<(usize, Access)>,
    ) -> Attempt {
        self.with_lane(index, |lane| {
            let Some(rdma) = lane.router.rdma_to(peer) else { return Attempt::Refused };
            let operations = &mut lane.protocol.operations;
            let id = operations.insert(State::Accessing, Buffer::EMPTY);
            let attempt = match rdma.start_access(peer, memory, access, id) {
                Some(Posted::Started) => return Attempt::Started(Some(OperationHandle { id, lane: index })),
                Some(Posted::Done) => Attempt::Started(None),
                Some(Posted::Busy) => Attempt::Busy,
                None => Attempt::Refused,
            };
            operations.remove(id);
            attempt
        })
    }
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.engine.with_lane(self.lane, |lane| lane.router.rdma().map(|rdma| rdma.deregister(self.registration)));
    }
}
