//! Chooses the path to one target.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tutti_engine::trace;
use tutti_mem::Region;

use super::cma::CmaTarget;
use crate::memory::{Control, Directory};

/// What an origin knows of one target.
pub(crate) struct Peer {
    /// The serial number of the epoch in which it was last found to be open for access.
    pub admitted_in: AtomicU64,
    pub(super) path: Path,
}

/// Each has the target's control words if the origin can map them, and then takes its locks directly.
pub(super) enum Path {
    Mapped(Region, Control),
    /// This process itself, in a dynamic window or on a device.
    Attached(Control),
    Cma(Arc<CmaTarget>),
    /// What that cannot do goes by messages.
    Rdma,
    Message(Option<Control>),
}

impl Peer {
    #[cold]
    pub(super) fn connect(directory: &Directory, rank: u32, has_rdma: bool) -> Peer {
        let path = Path::choose(directory, rank, has_rdma);
        let name = match path {
            Path::Mapped(..) | Path::Attached(_) => "mapped memory",
            Path::Cma(_) => "mailboxes and peer copies",
            Path::Rdma => "remote access and messages",
            Path::Message(_) => "messages",
        };
        trace!(directory.group.process().engine.config().tracer, Window, "rank {rank} is reached through {name}");
        Peer { admitted_in: u64::MAX.into(), path }
    }

    #[inline(always)]
    pub fn memory(&self) -> Option<&Region> {
        if let Path::Mapped(memory, _) = &self.path { Some(memory) } else { None }
    }

    #[inline(always)]
    pub fn control(&self) -> Option<&Control> {
        match &self.path {
            Path::Mapped(_, control) | Path::Attached(control) => Some(control),
            Path::Cma(target) => Some(&target.control),
            Path::Rdma => None,
            Path::Message(control) => control.as_ref(),
        }
    }
}

impl Path {
    fn choose(directory: &Directory, rank: u32, has_rdma: bool) -> Path {
        let Some(control) = directory.map_control(rank) else {
            let is_of_this_job = directory.group.group().process(rank).job() == directory.group.process().me().job();
            let is_in_reach = has_rdma && is_of_this_job && !directory.parts[rank as usize].is_on_device();
            return if is_in_reach { Path::Rdma } else { Path::Message(None) };
        };
        if let Some(memory) = directory.map_memory(rank) {
            return Path::Mapped(memory, control);
        }
        if rank == directory.group.rank() {
            return Path::Attached(control);
        }
        if directory.parts[rank as usize].is_on_device() {
            return Path::Message(Some(control));
        }
        match directory.peer_memory(rank) {
            Some(memory) => Path::Cma(Arc::new(CmaTarget::new(directory, rank, control, memory))),
            None => Path::Message(Some(control)),
        }
    }
}
