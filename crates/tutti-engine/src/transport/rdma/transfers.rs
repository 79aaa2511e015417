//! Remote reads and writes, and the rendezvous that is built on them.

use std::time::Duration;

use tutti_base::{Error, ProcessId};
use tutti_mem::Region;
use tutti_shm::Header;
use tutti_vendor::rdma::{Access, Link, Posted, Usage};

use super::peer::{Exposure, Purpose, Stopwatch, Transfer};
use super::state::RdmaTransport;
use super::wire::{RemoteRange, WRITE_REQUEST, WRITTEN};
use crate::frame::RemoteMemory;
use crate::operation::{OperationId, State};
use crate::protocol::{Fetch, Protocol};
use crate::select::BufferTraits;
use crate::transport::interface::Rdma;

/// More transfers to one peer would only lock more memory, and take the library's queues from other peers.
pub(super) const MOST_RUNNING: usize = 32;
/// Some libraries never end an access to a peer that has died. After so long, nothing can still be on its way.
const ORPHAN_TIME: Duration = Duration::from_secs(2);

impl Rdma for RdmaTransport {
    fn classify(&mut self, _: ProcessId, _: &Region) -> BufferTraits {
        BufferTraits::Contiguous
    }

    /// The buffer is registered when its RTS leaves, and its key goes in the same packet.
    fn expose(&mut self, _: ProcessId, _: &Region) -> RemoteMemory {
        RemoteMemory { address: 0, key: 0 }
    }

    fn get(&mut self, fetch: Fetch, into: &Region, protocol: &mut Protocol) -> bool {
        let Some(index) = self.peers.find(fetch.rts.origin.sender) else { return false };
        let into = into.slice(0, fetch.len);
        let has_started = if self.limits.prefers_writes {
            self.ask_for_write(index, fetch, into)
        } else {
            self.read(index, fetch, into)
        };
        self.advance_transfers(index, protocol);
        self.transmit(index, &mut protocol.operations);
        has_started.is_some()
    }

    /// Registered memory cannot be taken back from a peer that may be using it, so that must say that it is done.
    fn abort(&mut self, id: OperationId, protocol: &mut Protocol) -> bool {
        let is_its = |transfer: &Transfer| transfer.purpose.operation() == Some(id);
        let is_under_way = matches!(protocol.operations.state(id), State::Announced { .. } | State::Getting { .. });
        let mut is_free = !self.running.values().any(is_its);
        for index in 0..self.peers.list.len() {
            let Some(connection) = self.peers.list[index].connection() else { continue };
            is_free &= !(is_under_way && connection.exposures.contains_key(&id));
            if let Some(position) = connection.waiting.iter().position(is_its) {
                let transfer = connection.waiting.remove(position).expect("it was just found");
                // Nobody will look at the receive, and its sender must hear that its buffer is free.
                let is_done = matches!(transfer.purpose, Purpose::Fetch(_));
                self.finish(transfer, is_done, protocol);
            }
        }
        is_free
    }
}

impl RdmaTransport {
    fn read(&mut self, index: usize, fetch: Fetch, into: Region) -> Option<()> {
        let from = self.peers.list[index].connection()?.offers.remove(&fetch.rts.origin.send)?;
        self.queue_transfer(index, Purpose::Fetch(fetch), &from, Access::Read { into })
    }

    fn ask_for_write(&mut self, index: usize, fetch: Fetch, into: Region) -> Option<()> {
        // UCX emulates these writes, and aborts this process if its answer to one meets a dead peer.
        if self.config.settings.mpi_ft_enable {
            return None;
        }
        let connection = self.peers.list[index].connection().filter(|connection| !connection.farewell.has_said)?;
        let (registration, start) = self.endpoint.register(&into, Usage::ReadAndWrite).ok()?;
        let range = RemoteRange { start, len: into.len() };
        connection.exposures.insert(fetch.receive, Exposure { registration, range, fetch: Some(fetch) });
        let words = [fetch.rts.origin.send.0, fetch.receive.0];
        self.push_own_frame(index, Header { kind: WRITE_REQUEST, immediate: 0, words });
        Some(())
    }

    pub(super) fn on_write_request(
        &mut self,
        index: usize,
        (send, receive): (OperationId, OperationId),
        into: &RemoteRange,
        protocol: &mut Protocol,
    ) {
        let to = self.peers.list[index].process;
        let operation = protocol.operations.get(send).filter(|operation| operation.state == State::Announced { to });
        let data = operation.and_then(|operation| operation.buffer.contiguous()).filter(|data| into.len <= data.len());
        let write = data.map(|data| Access::Write { from: data.slice(0, into.len) });
        if write.and_then(|write| self.queue_transfer(index, Purpose::Deliver { send, receive }, into, write)).is_none()
        {
            self.report_write(index, receive, false);
        }
    }

    fn report_write(&mut self, index: usize, receive: OperationId, is_written: bool) {
        if self.peers.list[index].connection().is_some_and(|connection| !connection.farewell.has_said) {
            self.push_own_frame(index, Header { kind: WRITTEN, immediate: is_written.into(), words: [receive.0, 0] });
        }
    }

    fn queue_transfer(&mut self, index: usize, purpose: Purpose, remote: &RemoteRange, access: Access) -> Option<()> {
        let connection = self.peers.list[index].connection().filter(|_| access.memory().len() <= remote.len)?;
        let key = self.endpoint.attach(connection.link, &remote.start.key).ok()?;
        connection.waiting.push_back(Transfer {
            peer: index,
            purpose,
            key: Some(key),
            needs_flush: matches!(access, Access::Write { .. }),
            rest: Some((access, remote.start.address)),
            orphaned: None,
        });
        self.peers.activate(index);
        Some(())
    }

    /// Starts the transfers that wait, as far as there is room. Says whether any has moved.
    pub(super) fn advance_transfers(&mut self, index: usize, protocol: &mut Protocol) -> bool {
        let mut moved = false;
        while let Some(connection) = self.peers.list[index].connection()
            && connection.running < MOST_RUNNING
            && connection.fault.is_none()
            && let Some(mut transfer) = connection.waiting.pop_front()
        {
            let link = connection.link;
            let posted = self.post_next(&mut transfer, link);
            let connection = self.peers.list[index].connection().expect("it was just seen");
            match posted {
                Ok(Posted::Busy) => {
                    connection.waiting.push_front(transfer);
                    break;
                }
                Ok(Posted::Started) => {
                    connection.running += 1;
                    self.running.insert(self.last_token, transfer);
                }
                Ok(Posted::Done) => self.after_step(transfer, protocol),
                // Most often its memory could not be registered. If the link is broken, the next packet shows that.
                Err(_) => self.finish(transfer, false, protocol),
            }
            moved = true;
        }
        moved
    }

    fn post_next(&mut self, transfer: &mut Transfer, link: Link) -> Result<Posted, String> {
        self.last_token += 1;
        let (Some((access, address)), Some(key)) = (&transfer.rest, transfer.key) else {
            let posted = self.endpoint.flush(link, self.last_token)?;
            transfer.needs_flush = posted == Posted::Busy;
            return Ok(posted);
        };
        let whole = access.memory().len();
        let len = whole.min(self.limits.max_access);
        let posted = self.endpoint.access(key, *address, access.slice(0, len), self.last_token)?;
        if posted != Posted::Busy {
            transfer.rest = (len < whole).then(|| (access.slice(len, whole - len), address + len as u64));
        }
        Ok(posted)
    }

    pub(super) fn on_accessed(&mut self, token: u64, result: Result<(), String>, protocol: &mut Protocol) {
        let Some(mut transfer) = self.running.remove(&token) else { return };
        if let Some((error, _)) = transfer.orphaned.take() {
            self.orphans.remove(&token);
            return self.fail_transfer(transfer, &error, protocol);
        }
        let index = transfer.peer;
        let connection = self.peers.list[index].connection().expect("a transfer without one is an orphan");
        connection.running -= 1;
        match result {
            Ok(()) => self.after_step(transfer, protocol),
            Err(cause) => {
                // It fails with its connection, once it is known why that has broken.
                connection.on_fault(cause);
                connection.waiting.push_back(transfer);
            }
        }
        self.peers.activate(index);
    }

    fn after_step(&mut self, transfer: Transfer, protocol: &mut Protocol) {
        match self.peers.list[transfer.peer].connection() {
            Some(connection) if transfer.rest.is_some() || transfer.needs_flush => {
                connection.waiting.push_front(transfer)
            }
            _ => self.finish(transfer, true, protocol),
        }
    }

    /// Ends a transfer on a connection that goes on. A message that has not moved goes through a pipeline.
    fn finish(&mut self, transfer: Transfer, has_moved: bool, protocol: &mut Protocol) {
        if let Some(key) = transfer.key {
            self.endpoint.detach(key);
        }
        match transfer.purpose {
            Purpose::Fetch(fetch) if has_moved => protocol.finish_fetch(fetch),
            Purpose::Fetch(fetch) => protocol.ask_for_pipeline(fetch),
            Purpose::Deliver { receive, .. } => self.report_write(transfer.peer, receive, has_moved),
            Purpose::Access(id) => protocol.operations.complete(id),
            Purpose::Farewell => {
                if let Some(connection) = self.peers.list[transfer.peer].connection() {
                    connection.farewell.is_flushed = true;
                }
            }
        }
    }

    pub(super) fn fail_transfer(&mut self, transfer: Transfer, error: &Error, protocol: &mut Protocol) {
        if let Some(key) = transfer.key {
            self.endpoint.detach(key);
        }
        if let Purpose::Fetch(Fetch { receive: id, .. }) | Purpose::Access(id) = transfer.purpose {
            protocol.operations.fail(id, error);
        }
    }

    /// The transfers that are running on a connection that has ended keep their buffers until the library lets go.
    pub(super) fn orphan_transfers(&mut self, index: usize, error: &Error) {
        self.running.retain(|_, transfer| transfer.peer != index || transfer.purpose.operation().is_some());
        for (token, transfer) in self.running.iter_mut().filter(|(_, transfer)| transfer.peer == index) {
            transfer.orphaned.get_or_insert_with(|| (error.clone(), Stopwatch::default()));
            self.orphans.insert(*token);
        }
    }

    /// Says whether any has been given up.
    #[cold]
    pub(super) fn expire_orphans(&mut self, protocol: &mut Protocol) -> bool {
        let mut expired = Vec::new();
        for token in &self.orphans {
            if let Some(Transfer { orphaned: Some((_, age)), .. }) = self.running.get_mut(token)
                && age.read() > ORPHAN_TIME
            {
                expired.push(*token);
            }
        }
        for token in &expired {
            self.on_accessed(*token, Ok(()), protocol);
        }
        !expired.is_empty()
    }
}
