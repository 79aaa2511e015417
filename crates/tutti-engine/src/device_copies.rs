//! The rendezvous between GPUs of one host: the receiver maps the sender's allocation, and has its own device copy.
//!
//! What it needs for that is too long for an RTS, so it lies in the sender's heap, and the RTS says where.

use std::collections::VecDeque;
use std::sync::Arc;

use tutti_datatype::{Buffer, DeviceCopy};
use tutti_shm::PeerHeap;

use crate::config::Config;
use crate::frame::{DeviceData, Transfer};
use crate::operation::OperationId;
use crate::protocol::{Fetch, Protocol};
use crate::resolver::Route;

/// Copies end roughly in the order of their starts, so a poll asks only about so many of the oldest.
const POLLED: usize = 8;

#[derive(Default)]
pub(crate) struct DeviceCopies {
    running: VecDeque<Running>,
}

struct Running {
    fetch: Fetch,
    copy: DeviceCopy,
    sender: Arc<PeerHeap>,
    revocations: u32,
}

/// Lets a process of this host read a send's data for as long as its buffer lives.
pub(crate) fn expose(data: &Buffer, config: &Config) -> Option<DeviceData> {
    let description = data.export(|len| config.heap.allocate(len))?;
    let address = config.heap.export(description.view())?.get();
    Some(DeviceData { address, len: description.len() as u32, revocations: config.control.revocations() })
}

impl DeviceCopies {
    #[inline(always)]
    pub(crate) fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Starts to copy a message. Says false, having done nothing, if that is not possible.
    pub(crate) fn start(&mut self, fetch: Fetch, into: &Buffer, config: &Config) -> bool {
        let Some(running) = Running::start(fetch, into, config) else { return false };
        self.running.push_back(running);
        config.control.doorbell.ring(); // a progress thread must see to it
        true
    }

    /// Nothing wakes a rank when a copy ends, so a caller must count this as progress.
    #[inline(never)]
    pub(crate) fn poll(&mut self, protocol: &mut Protocol) {
        for index in (0..self.running.len().min(POLLED)).rev() {
            let Some(outcome) = self.running[index].copy.poll() else { continue };
            let running = self.running.remove(index).expect("it was just polled");
            let fetch = running.fetch;
            // The pipeline either gets past a failure, or reports it.
            let is_good = outcome.is_ok() && running.sender.control_block().revocations() == running.revocations;
            drop(running);
            if is_good { protocol.finish_fetch(fetch) } else { protocol.ask_for_pipeline(fetch) }
        }
    }

    /// Waits for the copy into a receive's buffer, if there is one.
    pub(crate) fn abort(&mut self, receive: OperationId, protocol: &mut Protocol) {
        if let Some(index) = self.running.iter().position(|running| running.fetch.receive == receive) {
            let fetch = self.running[index].fetch;
            self.running.remove(index);
            protocol.finish_fetch(fetch);
        }
    }
}

impl Running {
    fn start(fetch: Fetch, into: &Buffer, config: &Config) -> Option<Running> {
        let Transfer::Device(DeviceData { address, len, revocations }) = fetch.rts.transfer else { return None };
        let owner = fetch.rts.origin.sender;
        let Ok(Route::Local(index)) = config.resolver.route(owner) else { return None };
        let sender = config.heap.peer(index);
        let description = sender.attach(address, len as usize)?.view().to_vec();
        // If the sender has given up some send, it alone knows whether that was this one.
        if sender.control_block().revocations() != revocations {
            return None;
        }
        Some(Running { fetch, copy: into.start_import(owner, &description, fetch.len)?, sender, revocations })
    }
}
