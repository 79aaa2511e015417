//! Memory that stays registered, and accesses to it that are no part of a message.

use tutti_base::ProcessId;
use tutti_mem::Region;
use tutti_vendor::rdma::{Access, Posted, Registration, RemoteKey, Usage};

use super::peer::{Purpose, Transfer};
use super::state::RdmaTransport;
use super::transfers::MOST_RUNNING;
use super::wire::RemoteRange;
use crate::operation::OperationId;

/// It is of use only while the connection lasts on which it was attached.
#[derive(Clone, Copy)]
pub(crate) struct PeerMemory {
    key: RemoteKey,
    address: u64,
    len: usize,
}

impl RdmaTransport {
    /// Gives what a peer needs to attach it.
    pub(crate) fn register(&mut self, memory: &Region) -> Option<(Registration, Vec<u8>)> {
        let (registration, start) = self.endpoint.register(memory, Usage::ReadAndWrite).ok()?;
        Some((registration, RemoteRange { start, len: memory.len() }.encode()))
    }

    pub(crate) fn deregister(&mut self, registration: Registration) {
        self.endpoint.deregister(registration);
    }

    pub(crate) fn attach(&mut self, process: ProcessId, range: &[u8]) -> Option<PeerMemory> {
        let RemoteRange { start, len } = RemoteRange::parse(range)?;
        let index = self.peers.find(process)?;
        let connection = self.peers.list[index].connection()?;
        let key = self.endpoint.attach(connection.link, &start.key).ok()?;
        connection.attached.insert(key.0);
        Some(PeerMemory { key, address: start.address, len })
    }

    pub(crate) fn detach(&mut self, process: ProcessId, memory: PeerMemory) {
        let connection = self.peers.find(process).and_then(|index| self.peers.list[index].connection());
        if connection.is_some_and(|connection| connection.attached.remove(&memory.key.0)) {
            self.endpoint.detach(memory.key);
        }
    }

    /// Posts an access at an offset, or else a flush. Nothing is queued, so that its caller can take another way if it
    /// gives `None`.
    pub(crate) fn start_access(
        &mut self,
        process: ProcessId,
        memory: PeerMemory,
        access: Option<(usize, Access)>,
        id: OperationId,
    ) -> Option<Posted> {
        let index = self.peers.find(process)?;
        let connection = self.peers.list[index].connection().filter(|open| open.attached.contains(&memory.key.0))?;
        if access.is_none() && self.limits.confirms_writes {
            return Some(Posted::Done);
        }
        if connection.running >= MOST_RUNNING || connection.fault.is_some() {
            return Some(Posted::Busy);
        }
        self.last_token += 1;
        let posted = match access {
            Some((offset, access)) => {
                let len = access.remote_len();
                if len > self.limits.max_access || offset.checked_add(len)? > memory.len {
                    return None;
                }
                self.endpoint.access(memory.key, memory.address + offset as u64, access, self.last_token).ok()?
            }
            None => self.endpoint.flush(connection.link, self.last_token).ok()?,
        };
        if posted == Posted::Started {
            connection.running += 1;
            let purpose = Purpose::Access(id);
            let transfer = Transfer { peer: index, purpose, key: None, rest: None, needs_flush: false, orphaned: None };
            self.running.insert(self.last_token, transfer);
        }
        Some(posted)
    }
}
