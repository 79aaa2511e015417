//! The single-copy rendezvous, which moves long messages within a host with both sides at work.
//!
//! The receiver reads chunks from the sender's memory, and asks the sender to write others. They claim chunks from a
//! shared counter, so the receiver finishes alone if the sender is busy.
//!
//! Mostly, two copies through the ring cost less than pinning small pages for one. Then the
//! sender's chunks come in data frames, and the receiver reads none itself for as long as they keep coming.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tutti_mem::{Region, Shared, View, suits_kernel_copy};
use tutti_shm::{CooperativeCopy, Header, PeerMemory, ReceiveQueues};
use zerocopy::IntoBytes;

use super::endpoint::Endpoint;
use super::endpoints::Endpoints;
use super::record::{COPY_REQUEST, CopyRequest};
use crate::frame::{RemoteMemory, Transfer};
use crate::operation::{OperationId, State};
use crate::protocol::{Fetch, Protocol};

/// Bounds how long one side waits for the other's last chunk, and how long the lane stays locked.
const LONGEST_CHUNK: usize = 512 << 10;
/// So short a copy is over before the sender could join in.
const NOT_WORTH_SHARING: usize = 32 << 10;
const PAGE: usize = 4096;
/// The size of a chunk that goes through the ring.
const RING_CHUNK: usize = 64 << 10;
/// A sender that has written no such chunk for so long is taken to be busy.
const RING_TIMEOUT: Duration = Duration::from_micros(8);
/// A message up to this length is probably in its sender's cache.
pub(super) const LONGEST_CACHED: usize = 2 << 20;

pub(super) struct SingleCopy {
    queues: Shared<ReceiveQueues>,
    /// Whether senders have a core of their own to help on.
    asks_for_help: bool,
    /// A bit for each of the cooperative copies that is not in use.
    free: u32,
    /// The gets that wait for one of those.
    waiting: VecDeque<Get>,
    running: VecDeque<RunningGet>,
    requests: VecDeque<Help>,
    /// The protocol's count of fragments, and since when it has stood there.
    last_fragment: Option<(u64, Instant)>,
}

/// A message to read.
pub(super) struct Get {
    pub(super) fetch: Fetch,
    pub(super) remote: RemoteMemory,
    pub(super) memory: PeerMemory,
    pub(super) into: Region,
}

struct RunningGet {
    get: Get,
    request: CopyRequest,
    /// The bytes of the chunks that this process has claimed.
    claimed: usize,
    has_failed: bool,
    is_aborted: bool,
}

/// A send of this process whose receiver has asked for help.
struct Help {
    send: OperationId,
    receive: OperationId,
    request: CopyRequest,
}

struct Chunk {
    offset: usize,
    len: usize,
}

impl SingleCopy {
    pub(super) fn new(queues: Shared<ReceiveQueues>, asks_for_help: bool) -> SingleCopy {
        SingleCopy {
            queues,
            asks_for_help,
            free: u32::MAX,
            waiting: VecDeque::new(),
            running: VecDeque::new(),
            requests: VecDeque::new(),
            last_fragment: None,
        }
    }

    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.running.is_empty() && self.requests.is_empty()
    }

    pub(super) fn start(&mut self, get: Get, endpoints: &mut Endpoints, protocol: &mut Protocol) {
        let Fetch { receive, rts, len } = get.fetch;
        if len <= NOT_WORTH_SHARING {
            let has_failed = get.memory.read(get.remote.address, get.into.span().slice(0, len)).is_err();
            return get.finish(has_failed, protocol);
        }
        if self.free == 0 {
            return self.waiting.push_back(get);
        }
        let copy = self.free.trailing_zeros();
        self.free &= !(1 << copy);
        let mut request = CopyRequest { address: 0, len, chunk_bytes: RING_CHUNK, copy, round: 0 };
        let is_only_transfer = self.running.is_empty() && protocol.posted_receives() == 0 && !protocol.is_announcing();
        if !self.asks_for_help || get.suits_one_copy(is_only_transfer) {
            // With several messages under way, each side takes whole ones and makes fewer system calls.
            let parts = if self.asks_for_help && self.running.is_empty() { 2 } else { 1 };
            request.address = get.into.view().as_ptr().addr() as u64;
            request.chunk_bytes = len.div_ceil(parts).next_multiple_of(PAGE).min(LONGEST_CHUNK);
        }
        request.round = self.queues.copies[copy as usize].open(len.div_ceil(request.chunk_bytes) as u32);
        if self.asks_for_help
            && let Some(endpoint) = endpoints.get(rts.origin.sender)
        {
            let header = Header { kind: COPY_REQUEST, immediate: 0, words: [rts.origin.send.0, receive.0] };
            endpoint.try_send_record(header, request.as_bytes()); // without help, it only takes longer
        }
        if self.running.is_empty() {
            self.last_fragment = None;
        }
        self.running.push_back(RunningGet { get, request, claimed: 0, has_failed: false, is_aborted: false });
    }

    pub(super) fn on_request(&mut self, send: OperationId, receive: OperationId, request: CopyRequest) {
        self.requests.push_back(Help { send, receive, request });
    }

    /// Copies one chunk, and says whether anything moved. Receiving comes before helping. Taking over from a sender
    /// comes last, or two ranks that send to each other would each keep the other waiting.
    #[inline(never)]
    pub(super) fn step(&mut self, endpoints: &mut Endpoints, protocol: &mut Protocol) -> bool {
        let has_copied = self.running.iter_mut().any(|get| !get.request.uses_ring() && get.copy_chunk(&self.queues));
        self.finish_gets(endpoints, protocol)
            || has_copied
            || self.help(endpoints, protocol)
            || self.take_over(protocol.fragments)
    }

    /// Stops filling a receive's buffer. Says false while the sender is still writing a chunk into it.
    pub(super) fn abort(&mut self, receive: OperationId, endpoints: &mut Endpoints, protocol: &mut Protocol) -> bool {
        if let Some(index) = self.waiting.iter().position(|get| get.fetch.receive == receive) {
            protocol.finish_fetch(self.waiting.remove(index).expect("it was just found").fetch);
        }
        let Some(index) = self.running.iter().position(|running| running.get.fetch.receive == receive) else {
            return true;
        };
        let running = &mut self.running[index];
        running.is_aborted = true;
        while running.claim(&self.queues).is_some() {}
        let is_finished = running.is_finished(&self.queues, protocol);
        if is_finished {
            self.running.swap(0, index);
            self.finish_gets(endpoints, protocol);
        }
        is_finished
    }

    fn take_over(&mut self, fragments: u64) -> bool {
        if !self.running.iter().any(|get| get.request.uses_ring()) {
            return false;
        }
        let now = Instant::now();
        self.last_fragment.take_if(|(count, _)| *count != fragments);
        let (_, since) = self.last_fragment.get_or_insert((fragments, now));
        now - *since >= RING_TIMEOUT && self.running.iter_mut().any(|get| get.copy_chunk(&self.queues))
    }

    /// Says whether any has finished.
    fn finish_gets(&mut self, endpoints: &mut Endpoints, protocol: &mut Protocol) -> bool {
        let before = self.running.len();
        // Chunks are claimed oldest message first, so what is finished lies near the front.
        while let Some(index) = self.running.iter().take(4).position(|get| get.is_finished(&self.queues, protocol)) {
            let finished = self.running.remove(index).expect("it was just found");
            self.free |= 1 << finished.request.copy;
            if finished.is_aborted {
                protocol.finish_fetch(finished.get.fetch);
            } else {
                finished.get.finish(finished.has_failed, protocol);
            }
        }
        let has_finished = self.running.len() < before;
        while self.free != 0
            && let Some(get) = self.waiting.pop_front()
        {
            self.start(get, endpoints, protocol);
        }
        has_finished
    }

    fn help(&mut self, endpoints: &mut Endpoints, protocol: &mut Protocol) -> bool {
        while let Some(help) = self.requests.front() {
            if let Some(send) = protocol.operations.get(help.send)
                && let State::Announced { to } = send.state
                && let Some(data) = send.buffer.contiguous().filter(|data| help.request.len <= data.len())
                && let Some(endpoint) = endpoints.get(to)
                && let Some(has_moved) = help.give_chunk(data.view(), endpoint)
            {
                return has_moved;
            }
            self.requests.pop_front();
        }
        false
    }
}

impl Get {
    /// The two copies through a ring run side by side if neither rank has another transfer. They then take no longer,
    /// and leave the data in the caches where the program wants it.
    fn suits_one_copy(&self, is_only_transfer: bool) -> bool {
        let is_mapped = || self.memory.heap().attach(self.remote.address, self.fetch.len).is_some();
        let is_aligned = suits_kernel_copy(self.remote.address, self.into.view().as_ptr().addr() as u64);
        let suits_ring = is_only_transfer && self.fetch.len <= LONGEST_CACHED;
        matches!(self.fetch.rts.transfer, Transfer::Get(_)) && (is_aligned && !suits_ring || is_mapped())
    }

    /// Follows the last copy.
    fn finish(&self, has_failed: bool, protocol: &mut Protocol) {
        // The kernel refuses memory that it cannot pin, and a peer that has changed its user. And if the sender has
        // taken back some buffer, it alone knows whether that was this one.
        if has_failed || u64::from(self.memory.heap().control_block().revocations()) != self.remote.key {
            protocol.ask_for_pipeline(self.fetch);
        } else {
            protocol.finish_fetch(self.fetch);
        }
    }
}

impl RunningGet {
    fn shared<'a>(&self, queues: &'a ReceiveQueues) -> &'a CooperativeCopy {
        &queues.copies[self.request.copy as usize]
    }

    /// A chunk that is now this process's to copy.
    fn claim(&mut self, queues: &ReceiveQueues) -> Option<Chunk> {
        let shared = self.shared(queues);
        let chunk = self.request.chunk(shared.claim(self.request.round).or_else(|| shared.take_returned())?);
        self.claimed += chunk.len;
        Some(chunk)
    }

    fn copy_chunk(&mut self, queues: &ReceiveQueues) -> bool {
        let Some(mut run) = self.claim(queues) else { return false };
        // Chunks that were cut for the ring are too short for a system call each.
        while self.request.uses_ring()
            && run.len < LONGEST_CHUNK / 2
            && let Some(next) = self.claim(queues)
        {
            if next.offset + next.len == run.offset || run.offset + run.len == next.offset {
                run = Chunk { offset: run.offset.min(next.offset), len: run.len + next.len };
            } else {
                self.read(next);
                break;
            }
        }
        self.read(run);
        true
    }

    fn read(&mut self, Chunk { offset, len }: Chunk) {
        let Get { remote, memory, into, .. } = &self.get;
        self.has_failed |= memory.read(remote.address + offset as u64, into.span().slice(offset, len)).is_err();
    }

    fn is_finished(&self, queues: &ReceiveQueues, protocol: &mut Protocol) -> bool {
        let Fetch { receive, rts, len } = self.get.fetch;
        if !self.request.uses_ring() {
            // Only one chunk is short, so counting it as whole cannot make up for another.
            return self.claimed + self.shared(queues).helped() as usize * self.request.chunk_bytes >= len;
        }
        match protocol.operations.state(receive) {
            State::Getting { missing } if !self.is_aborted => self.claimed + (rts.len - missing) >= len,
            _ => true,
        }
    }
}

impl Help {
    /// Moves one chunk of `data`, if there is room. Gives `None` once there is nothing more to do.
    fn give_chunk(&self, data: View, endpoint: &mut Endpoint) -> Option<bool> {
        let request = &self.request;
        let memory = if request.uses_ring() { None } else { Some(endpoint.memory()?) };
        let shared = endpoint.queues().copies.get(request.copy as usize)?;
        let Some(memory) = memory else {
            let claim = || {
                let Chunk { offset, len } = request.chunk(shared.claim(request.round)?);
                Some((offset, data.slice(offset, len)))
            };
            let has_moved = endpoint.try_send_chunk(self.receive, request.chunk_bytes, claim);
            return (has_moved || shared.has_more(request.round)).then_some(has_moved);
        };
        let index = shared.claim(request.round)?;
        let Chunk { offset, len } = request.chunk(index);
        let is_copied = memory.write(request.address + offset as u64, data.slice(offset, len)).is_ok();
        shared.report(index, is_copied);
        endpoint.control_block().doorbell.ring();
        if !is_copied {
            endpoint.give_up_on_memory();
        }
        Some(true)
    }
}

impl CopyRequest {
    fn uses_ring(&self) -> bool {
        self.address == 0
    }

    /// Claims count down. The chunks go from the end, which the sender has written last, unless they come from memory,
    /// which is read fastest upwards.
    fn chunk(&self, claim: u32) -> Chunk {
        let last = self.len.div_ceil(self.chunk_bytes) - 1;
        let index = if self.len > LONGEST_CACHED { last - claim as usize } else { claim as usize };
        let offset = index * self.chunk_bytes;
        Chunk { offset, len: self.chunk_bytes.min(self.len - offset) }
    }
}
