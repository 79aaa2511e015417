//! What a process keeps for its dealings with other jobs. `dynamic` has the calls that use it.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::process::Child;
use std::sync::Arc;

use tutti_boot::Publication;
use tutti_engine::{ContextId, TcpAddress};
use tutti_sys::Lock;

/// The open ports by their numbers, each with the requests that wait to be accepted.
pub(crate) type Ports = HashMap<u64, VecDeque<ConnectRequest>>;

#[derive(Default)]
pub(crate) struct Dynamic {
    /// `None` until a task listens for requests.
    pub ports: Arc<Lock<Option<Ports>>>,
    pub publications: Lock<Vec<Publication>>,
    pub launchers: Lock<Vec<Launcher>>,
}

/// What the root of a connecting group sends to the owner of a port.
pub(crate) struct ConnectRequest {
    pub port: u64,
    /// That of the new intercommunicator.
    pub context: ContextId,
    pub root: TcpAddress,
    /// The endpoint addresses of the group, a line each.
    pub addresses: String,
}

/// An `mpiexec` that this process has started, for want of one above it. It is awaited when dropped.
pub(crate) struct Launcher(pub Child);

impl Dynamic {
    pub fn close(&self) {
        *self.ports.lock() = None;
        self.publications.lock().clear();
        let launchers = mem::take(&mut *self.launchers.lock());
        drop(launchers); // that waits, so the lock is let go first
    }
}

impl Launcher {
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
