//! The writing end of a ring at one peer.

use std::cell::OnceCell;
use std::io;
use std::sync::Arc;

use tutti_base::{ProcessId, Result, error};
use tutti_datatype::Buffer;
use tutti_mem::{CopyStrategy, Region, Shared, Span, View};
use tutti_shm::{ControlBlock, Header, PRIVATE_RINGS, PeerMemory, ReceiveQueues, Ring};
use zerocopy::IntoBytes;

use super::record::{BEGIN, FRAGMENT, FRAMES_PER_REQUEST, RingNotice};
use crate::config::Config;
use crate::frame::{self, CONTROL_BYTES, Frame};
use crate::operation::{OperationId, Operations};
use crate::trace;
use crate::trace::Topic;
use crate::transport::backlog::Backlog;

/// A longer payload is cut into fragments, so that the reader copies one while the writer copies the next. Shorter
/// fragments cost more than that gains.
const SHORTEST_FRAGMENT: usize = 8 << 10;
const FRAGMENTS: usize = 4;
/// Each is a multiple of this.
const FRAGMENT_GRAIN: usize = 4 << 10;
/// On a host with more writers than private rings, one gets its own only after so many frames.
const FRAMES_BEFORE_CLAIM: u32 = 16;

pub(super) struct Endpoint {
    pub(super) peer: ProcessId,
    /// `None` until the first frame.
    ring: Option<Shared<Ring>>,
    /// A message below this length needs nothing but one record, in a private ring.
    short_below: usize,
    control: Shared<ControlBlock>,
    lane: usize,
    backlog: Backlog,
    /// How much of the oldest frame's payload is in the ring.
    written: usize,
    /// The index of the ring, if it is this process's alone.
    private: Option<usize>,
    frames_until_claim: u32,
    strategy: CopyStrategy,
    /// For scattered data that goes past the caches.
    packing_space: OnceCell<Region>,
    /// `None` until it has been tried.
    memory: Option<Option<PeerMemory>>,
    /// The peer's, on this host.
    index: u32,
    config: Arc<Config>,
}

impl Endpoint {
    pub(super) fn new(config: Arc<Config>, peer: ProcessId, index: u32, lane: usize) -> Endpoint {
        Endpoint {
            peer,
            ring: None,
            short_below: 0,
            control: config.segment.control_block(index),
            lane,
            backlog: Backlog::default(),
            written: 0,
            private: None,
            frames_until_claim: FRAMES_BEFORE_CLAIM,
            strategy: CopyStrategy::default(),
            packing_space: OnceCell::new(),
            memory: (!config.settings.btl_sm_single_copy || peer == config.me).then_some(None),
            index,
            config,
        }
    }

    pub(super) fn control_block(&self) -> &ControlBlock {
        &self.control
    }

    pub(super) fn queues(&self) -> &ReceiveQueues {
        self.control.queues(self.lane)
    }

    pub(super) fn is_congested(&self) -> bool {
        self.ring.is_some() && self.control.is_congested(self.lane)
    }

    /// The peer's address space, if this process may copy from and to it.
    pub(super) fn memory(&mut self) -> Option<PeerMemory> {
        self.memory.get_or_insert_with(|| PeerMemory::open(self.config.heap.peer(self.index))).clone()
    }

    /// This does not try, since a peer that has not yet started would count as one that forbids it.
    pub(super) fn may_share_memory(&self) -> bool {
        !matches!(self.memory, Some(None))
    }

    pub(super) fn give_up_on_memory(&mut self) {
        self.memory = Some(None);
    }

    /// Whether it seems to share no cache with the peer. It looks anew, since a peer copy of `len` bytes would not.
    pub(super) fn is_distant(&self, len: usize) -> bool {
        self.write(|ring| {
            self.strategy.watch(len, || ring.has_reader_moved());
            false
        });
        self.strategy.is_distant()
    }

    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.backlog.is_empty()
    }

    /// The fast path of an eager send. It declines all but a message that is one record in a private ring.
    #[inline(always)]
    pub(super) fn try_send_short(&self, header: Header, body: View) -> bool {
        let Some(ring) = &self.ring else { return false };
        if body.len() >= self.short_below || !self.is_idle() || self.control.is_congested(self.lane) {
            return false;
        }
        if body.len() >= CopyStrategy::SHORTEST {
            return self.try_send_by_strategy(ring, header, body);
        }
        let has_room = ring.reserve(1, body.len());
        if has_room {
            ring.push(header, body.len(), 0, |into| into.copy_from(body));
            self.control.doorbell.ring();
        }
        has_room
    }

    #[inline(never)]
    fn try_send_by_strategy(&self, ring: &Ring, header: Header, body: View) -> bool {
        self.strategy.watch(body.len(), || ring.has_reader_moved());
        let has_room = ring.reserve(1, body.len());
        if has_room {
            ring.push(header, body.len(), body.as_ptr().addr(), |into| self.strategy.copy(body, into));
            self.control.doorbell.ring();
        }
        has_room
    }

    /// Sends an eager frame of any length, if there is room.
    pub(super) fn try_send(&mut self, header: Header, data: &Buffer) -> bool {
        let is_sent = self.is_idle()
            && !self.is_congested()
            && self.connect().unwrap_or(false)
            && self.write(|ring| self.push_eager(ring, header, data));
        if is_sent {
            self.count_frame();
        }
        is_sent
    }

    /// Sends a record of the transport's own, if there is room. It may overtake frames.
    pub(super) fn try_send_record(&mut self, header: Header, body: &[u8]) -> bool {
        self.connect().unwrap_or(false) && self.write(|ring| push_record(ring, header, body))
    }

    /// If there is room for `most` bytes, writes the data that `claim` gives for an offset in a receive's buffer.
    pub(super) fn try_send_chunk<'a>(
        &self,
        receive: OperationId,
        most: usize,
        claim: impl FnOnce() -> Option<(usize, View<'a>)>,
    ) -> bool {
        self.write(|ring| {
            self.strategy.watch(most, || ring.has_reader_moved());
            let has_room = ring.reserve(most.div_ceil(Ring::MAX_BODY), most);
            let Some((start, data)) = has_room.then(claim).flatten() else { return false };
            for offset in (0..data.len()).step_by(Ring::MAX_BODY) {
                let piece = data.slice(offset, Ring::MAX_BODY.min(data.len() - offset));
                let fill = |into: Span| self.strategy.copy(piece, into);
                ring.push(frame::data(receive, start + offset), piece.len(), piece.as_ptr().addr(), fill);
            }
            true
        })
    }

    /// Sends a control frame at once, if nothing waits before it and there is room.
    pub(super) fn try_send_control(&mut self, frame: &Frame) -> bool {
        let is_sent = frame.control.is_some() && self.is_idle() && self.write(|ring| self.push_frame(ring, frame, 0));
        if is_sent {
            self.count_frame();
        }
        is_sent
    }

    pub(super) fn enqueue(&mut self, frame: Frame) {
        self.backlog.push(frame);
    }

    pub(super) fn release(&mut self, send: OperationId) {
        self.backlog.release(send);
    }

    pub(super) fn clear(&mut self) {
        self.backlog = Backlog::default();
        self.written = 0;
    }

    /// Writes frames while there is room, and says whether anything moved.
    pub(super) fn flush(&mut self, operations: &mut Operations) -> bool {
        if let Err(error) = self.connect() {
            self.clear();
            operations.fail_sends(self.peer, &error);
            return true;
        }
        let mut moved = false;
        while let Some(frame) = self.backlog.front() {
            let rest = frame.payload_len() - self.written;
            // Data of any length flows as many short frames, between which other writers get their turn.
            let len = if frame.header.kind == frame::DATA { rest.min(Ring::MAX_BODY) } else { rest };
            if !self.write(|ring| self.push_frame(ring, frame, len)) {
                break;
            }
            moved = true;
            self.written += len;
            if len == rest {
                self.written = 0;
                if let Some(send) = self.backlog.pop().and_then(|frame| frame.send()) {
                    operations.on_payload_sent(send);
                }
            }
            self.count_frame();
        }
        moved
    }

    /// Gives the private ring back, if that can be said at once. Otherwise the reader asks again.
    pub(super) fn leave_private_ring(&mut self) {
        let (Some(private), Ok(shared)) = (self.private, self.open_shared_ring()) else { return };
        let leave = || {
            let has_room = shared.reserve(1, 0);
            if has_room {
                self.queues().disown(private);
                push_record(&shared, RingNotice::Leave(private).encode(), &[]);
            }
            has_room
        };
        if shared.with_lock(self.config.me.to_bits(), leave) == Some(true) {
            self.control.doorbell.ring();
            self.frames_until_claim = FRAMES_PER_REQUEST;
            self.use_ring(shared, None);
        }
    }

    /// Runs `write` as the ring's only writer, and says whether that has run and has written.
    #[inline]
    fn write(&self, write: impl FnOnce(&Ring) -> bool) -> bool {
        let Some(ring) = &self.ring else { return false };
        let is_written = match self.private {
            Some(_) => write(ring),
            None => ring.with_lock(self.config.me.to_bits(), || write(ring)).unwrap_or(false),
        };
        if is_written {
            self.control.doorbell.ring();
        }
        is_written
    }

    /// Pushes all of a frame or none of it. Of a data frame, that is the next `len` bytes.
    fn push_frame(&self, ring: &Ring, frame: &Frame, len: usize) -> bool {
        match (&frame.control, &frame.payload) {
            (Some(control), None) => push_record(ring, frame.header, control.as_bytes()),
            (Some(control), Some(payload)) if payload.len < CopyStrategy::SHORTEST => {
                let has_room = ring.reserve(1, CONTROL_BYTES + payload.len);
                if has_room {
                    ring.push(frame.header, CONTROL_BYTES + payload.len, 0, |into| {
                        into.write(0, control.as_bytes());
                        frame.pack(0, into.slice(CONTROL_BYTES, payload.len));
                    });
                }
                has_room
            }
            (Some(control), Some(payload)) => {
                self.push_fragments(ring, frame.header, control.as_bytes(), &payload.buffer)
            }
            (None, Some(payload)) if frame.header.kind == frame::EAGER => {
                self.push_eager(ring, frame.header, &payload.buffer)
            }
            (None, Some(payload)) => {
                self.strategy.watch(len, || ring.has_reader_moved());
                let has_room = ring.reserve(1, len);
                if has_room {
                    let header = Header { words: [frame.header.words[0], self.written as u64], ..frame.header };
                    self.push_data(ring, header, &payload.buffer, self.written, len);
                }
                has_room
            }
            (None, None) => push_record(ring, frame.header, &[]),
        }
    }

    fn push_eager(&self, ring: &Ring, header: Header, data: &Buffer) -> bool {
        if data.len() > self.fragment_len(data.len()) {
            return self.push_fragments(ring, Header { kind: BEGIN, ..header }, data.len().as_bytes(), data);
        }
        self.strategy.watch(data.len(), || ring.has_reader_moved());
        let has_room = ring.reserve(1, data.len());
        if has_room {
            self.push_data(ring, header, data, 0, data.len());
        }
        has_room
    }

    /// Pushes the record that announces a payload, and then all of that.
    fn push_fragments(&self, ring: &Ring, header: Header, announcement: &[u8], data: &Buffer) -> bool {
        self.strategy.watch(data.len(), || ring.has_reader_moved());
        let fragment_len = self.fragment_len(data.len());
        if !ring.reserve(1 + data.len().div_ceil(fragment_len), data.len()) {
            return false;
        }
        ring.push(header, announcement.len(), 0, |into| into.write(0, announcement));
        let header = Header { kind: FRAGMENT, ..Header::default() };
        for offset in (0..data.len()).step_by(fragment_len) {
            self.push_data(ring, header, data, offset, fragment_len.min(data.len() - offset));
        }
        true
    }

    fn fragment_len(&self, len: usize) -> usize {
        // A copy past the caches ends in a wait for its stores, so there it pays to have half as many.
        let factor = if self.strategy.is_distant() { 2 } else { 1 };
        let share = (factor * len).div_ceil(FRAGMENTS);
        share.next_multiple_of(FRAGMENT_GRAIN).clamp(factor * SHORTEST_FRAGMENT, Ring::MAX_BODY)
    }

    fn push_data(&self, ring: &Ring, header: Header, data: &Buffer, offset: usize, len: usize) {
        let source = data.contiguous().map(|whole| whole.view().slice(offset, len));
        ring.push(header, len, source.map_or(0, |source| source.as_ptr().addr()), |into| match source {
            Some(source) => self.strategy.copy(source, into),
            None if len >= CopyStrategy::SHORTEST && self.strategy.is_distant() => {
                let packed = self.packing_space.get_or_init(|| Region::scratch(Ring::MAX_BODY)).span().slice(0, len);
                data.pack(offset, packed);
                self.strategy.copy(packed.view(), into);
            }
            None => data.pack(offset, into),
        });
    }

    /// Says whether there is a ring.
    #[inline]
    fn connect(&mut self) -> Result<bool> {
        if self.ring.is_some() {
            return Ok(true);
        }
        self.open_first_ring().map_err(|cause| {
            error!(NoMem, "cannot map shared memory for messages to rank {}: {cause}", self.peer.rank())
        })
    }

    #[cold]
    fn open_first_ring(&mut self) -> io::Result<bool> {
        let segment = &self.config.segment;
        // A ring belongs in its reader's NUMA domain, which is known once that has started.
        let has_domains = segment.locality(self.config.local_index).is_some_and(|mine| mine.numa_node.is_some());
        if has_domains && segment.locality(self.index).is_none() {
            return Ok(false);
        }
        let is_enough_for_all = segment.local_size() as usize <= PRIVATE_RINGS + 1 && self.peer != self.config.me;
        let mut private = self.queues().ring_of(self.config.me);
        let is_new = private.is_none() && is_enough_for_all;
        if is_new {
            private = self.queues().claim(self.config.me);
        }
        let ring = match private {
            Some(private) => segment.ring(self.index, self.lane, private)?,
            None => self.open_shared_ring()?,
        };
        if let Some(private) = private.filter(|_| is_enough_for_all) {
            self.queues().open(private);
        }
        self.control.open_lane(self.lane);
        self.use_ring(ring, private);
        Ok(true)
    }

    fn open_shared_ring(&self) -> io::Result<Shared<Ring>> {
        let shared = ReceiveQueues::shared_ring(self.config.local_index, self.config.segment.local_size());
        let ring = self.config.segment.ring(self.index, self.lane, shared)?;
        self.queues().open(shared);
        Ok(ring)
    }

    #[inline]
    fn count_frame(&mut self) {
        // Messages to oneself are too rare to deserve one of the few private rings.
        if self.private.is_none() && self.peer != self.config.me {
            self.frames_until_claim -= 1;
            if self.frames_until_claim == 0 {
                self.frames_until_claim = FRAMES_PER_REQUEST;
                self.claim_private_ring();
            }
        }
    }

    #[cold]
    fn claim_private_ring(&mut self) {
        let me = self.config.me;
        let mut claimed = None;
        self.write(|shared| {
            if !shared.reserve(1, 0) {
                return false;
            }
            let Some(private) = self.queues().claim(me) else {
                return push_record(shared, RingNotice::Request(me).encode(), &[]);
            };
            let Ok(ring) = self.config.segment.ring(self.index, self.lane, private) else {
                self.queues().release(private);
                return false;
            };
            claimed = Some((ring, private));
            push_record(shared, RingNotice::Enter(private).encode(), &[])
        });
        if let Some((ring, private)) = claimed {
            self.use_ring(ring, Some(private));
        }
    }

    fn use_ring(&mut self, ring: Shared<Ring>, private: Option<usize>) {
        let Config { tracer, tuning, settings, .. } = &*self.config;
        let kind = if private.is_some() { "private" } else { "shared" };
        trace!(tracer, Connection, "writes to a {kind} ring of rank {} in lane {}", self.peer.rank(), self.lane);
        let has_fast_path = private.is_some() && tuning.forced.is_none() && !tracer.is_on(Topic::Protocol);
        let always_eager_below = tuning.shortest_get.min(settings.btl_sm_eager_limit + 1);
        self.short_below = if has_fast_path { always_eager_below.min(SHORTEST_FRAGMENT) } else { 0 };
        self.ring = Some(ring);
        self.private = private;
    }
}

fn push_record(ring: &Ring, header: Header, body: &[u8]) -> bool {
    let has_room = ring.reserve(1, body.len());
    if has_room {
        ring.push(header, body.len(), 0, |into| into.write(0, body));
    }
    has_room
}
