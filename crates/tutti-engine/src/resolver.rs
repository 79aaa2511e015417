//! What the engine needs of the layer above it. Unless it says otherwise, it is called under a lane's lock.

use tutti_base::{Error, ProcessId, Result};

use crate::envelope::ContextId;

pub trait AddressResolver: Send + Sync {
    /// It is asked at first contact.
    fn route(&self, process: ProcessId) -> Result<Route>;

    /// What a process has published about its end of TCP. `None` while it has not.
    fn address(&self, process: ProcessId) -> Result<Option<Vec<u8>>>;

    /// The same for RDMA. It is empty if the process has none. No lock is held meanwhile.
    fn rdma_address(&self, _process: ProcessId) -> Result<Option<Vec<u8>>> {
        Ok(Some(Vec::new()))
    }
}

pub trait EventHandler: Send + Sync {
    /// A peer has said with [`crate::Engine::revoke`] that a communicator is revoked.
    fn on_revoke(&self, context: ContextId);

    /// A peer that was connected can no longer be reached, so messages may have been lost.
    fn on_lost_peer(&self, process: ProcessId, error: Error);

    /// A process that has the right to call cannot be talked to, as only one of the two encrypts.
    fn on_refused_caller(&self, _process: ProcessId, error: Error) {
        self.warn(error.message());
    }

    fn warn(&self, text: &str);

    /// Ends the job for a fault that belongs to no operation.
    fn abort(&self, error: Error) -> !;
}

/// The way to a process.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// Through the segment, to the process with this index on the host.
    Local(u32),
    Remote(TransportKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransportKind {
    Shm,
    Tcp,
    /// Whichever library for RDMA the process has opened.
    Rdma,
}
