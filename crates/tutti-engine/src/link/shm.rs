//! The link between processes of one host: frames in the rings of the receiver's station.

use std::collections::VecDeque;
use std::sync::Arc;

use tutti_base::ProcessId;
use tutti_datatype::Buffer;
use tutti_mem::{CopyStrategy, Shared, Span, View};
use tutti_shm::{ControlBlock, Header, Heap, PeerMemory, ReceiveQueues, Ring};

use crate::frame::{self, Body, Frame};
use crate::operation::{OperationId, Operations};
use crate::protocol::{Landing, Protocol};
use crate::{Config, Envelope};

/// Announces an eager frame that comes in pieces. The body is its length.
const BEGIN: u8 = frame::LINK_KINDS;
const PIECE: u8 = frame::LINK_KINDS + 1;

/// An eager body is cut into so many pieces, so that the reader copies one while the writer copies the next.
const PIECES: usize = 8;
/// Each is a multiple of this.
const PIECE_BYTES: usize = 4 << 10;

/// Copying so many bytes takes longer than the two frames of an offer.
const WORTH_AN_OFFER: usize = 16 << 10;

/// The most frames that one poll takes from one ring, so that a busy writer cannot starve the others.
const BATCH: usize = 64;

/// The writing end of a ring at one peer.
pub(crate) struct Outlet {
    pub(super) peer: ProcessId,
    ring: Shared<Ring>,
    station: Shared<ControlBlock>,
    heap: Arc<Heap>,
    courier: CopyStrategy,
    lane: usize,
    eager_limit: usize,
    /// A message below this length needs nothing but one record.
    short_below: usize,
    /// From this length on, a message in the heap is offered, so that it is copied only once.
    lent_from: usize,
    /// This process's name, if it must take turns with other writers.
    turn: Option<u64>,
    backlog: VecDeque<Frame>,
    /// How much of the oldest frame's body is in the ring.
    written: usize,
    /// `None` until it has been tried.
    memory: Option<Option<PeerMemory>>,
}

impl Outlet {
    pub(super) fn new(config: &Config, peer: ProcessId, station: Shared<ControlBlock>, lane: usize) -> Outlet {
        // Messages to oneself are too rare to deserve one of the few private rings.
        let ring = station.open_ring(lane, config.me, peer != config.me);
        let offers_are_quick = config.settings.btl_sm_single_copy && peer != config.me;
        let (eager_limit, is_shared) =
            (config.settings.btl_sm_eager_limit.min(Ring::MAX_BURST), ring == ReceiveQueues::SHARED_RING);
        Outlet {
            peer,
            ring: station.part(|station| station.inbox(lane).ring(ring)),
            station,
            heap: config.heap.clone(),
            courier: CopyStrategy::default(),
            lane,
            eager_limit,
            short_below: if is_shared { 0 } else { CopyStrategy::SHORTEST.min(eager_limit + 1) },
            lent_from: if offers_are_quick { WORTH_AN_OFFER } else { usize::MAX },
            turn: is_shared.then_some(config.me.to_bits()),
            backlog: VecDeque::new(),
            written: 0,
            memory: (!config.settings.btl_sm_single_copy).then_some(None),
        }
    }

    pub(crate) fn station(&self) -> &Shared<ControlBlock> {
        &self.station
    }

    /// The peer's address space, if this process may copy from and to it.
    pub(crate) fn memory(&mut self) -> Option<PeerMemory> {
        self.memory.get_or_insert_with(|| self.heap.reach(self.station.clone())).clone()
    }

    /// This does not try, since a peer that has not yet started would count as one that forbids it.
    pub(crate) fn may_share_memory(&self) -> bool {
        !matches!(self.memory, Some(None))
    }

    /// Whether it has lately seemed to share no cache with the peer.
    pub(crate) fn is_distant(&self) -> bool {
        self.courier.is_distant()
    }

    pub(crate) fn give_up_on_memory(&mut self) {
        self.memory = Some(None);
    }

    pub(super) fn is_eager(&self, data: &Buffer) -> bool {
        let is_better_offered = || data.len() >= self.lent_from && self.is_lent(data);
        data.len() <= self.eager_limit && !self.station.is_congested(self.lane) && !is_better_offered()
    }

    fn is_lent(&self, data: &Buffer) -> bool {
        data.contiguous().is_some_and(|data| self.heap.lend(data.view()).is_some())
    }

    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.backlog.is_empty()
    }

    /// Sends an eager frame if that can be done at once.
    #[inline(always)]
    pub(crate) fn try_send(&mut self, header: Header, body: &Buffer) -> bool {
        self.is_eager(body) && self.try_send_unasked(header, body)
    }

    /// As [`Outlet::try_send`], at any length for which there is room.
    #[inline(always)]
    pub(crate) fn try_send_unasked(&mut self, header: Header, body: &Buffer) -> bool {
        self.is_idle()
            && !self.station.is_congested(self.lane)
            && self.write(header, body.len(), address_of(body), |offset, into| self.pack(body, offset, into))
    }

    /// As [`Outlet::try_send`], but it declines all that would take a call.
    #[inline(always)]
    pub(crate) fn try_send_short(&mut self, header: Header, body: View) -> bool {
        if body.len() >= self.short_below || !self.is_idle() || self.station.is_congested(self.lane) {
            return false;
        }
        self.ring.economize(body.len());
        let is_sent = write_whole(&self.ring, header, body.len(), 0, |_, into| into.copy_from(body));
        if is_sent {
            self.station.bell.ring();
        }
        is_sent
    }

    fn pack(&self, data: &Buffer, offset: usize, into: Span) {
        match data.contiguous() {
            Some(data) => self.courier.append(data.view().slice(offset, into.len()), into, self.ring.is_warm()),
            None => data.pack(offset, into),
        }
    }

    pub(super) fn send(&mut self, frame: Frame, operations: &mut Operations) {
        self.backlog.push_back(frame);
        self.flush(operations);
    }

    pub(super) fn release(&mut self, send: OperationId) {
        frame::release(&mut self.backlog, send);
    }

    pub(super) fn clear(&mut self) {
        (self.backlog, self.written) = Default::default();
    }

    pub(super) fn flush(&mut self, operations: &mut Operations) -> bool {
        let mut moved = false;
        while let Some(Frame { header, body }) = self.backlog.front() {
            let (mut header, start, mut len) = (*header, self.written, body.len());
            if header.kind == frame::DATA {
                // Data of any length flows as many short frames, between which other writers get their turn.
                (header.words[1], len) = (start as u64, Ring::MAX_BODY.min(len - start));
            }
            let pack = |offset, into: Span| match body {
                Body::Data { buffer, .. } => self.pack(buffer, start + offset, into),
                Body::Control(..) => body.pack(start + offset, into),
            };
            let address = if let Body::Data { buffer, .. } = body { address_of(buffer) } else { 0 };
            if !self.write(header, len, address, pack) {
                break;
            }
            moved = true;
            self.written += len;
            if self.written == body.len() {
                body.send().into_iter().for_each(|send| operations.complete(send));
                self.backlog.pop_front();
                self.written = 0;
            }
        }
        moved
    }

    /// Writes all of a frame or none of it. The body is aligned as `address` is.
    fn write(&self, header: Header, len: usize, address: usize, pack: impl Fn(usize, Span)) -> bool {
        let shortest = if self.courier.prefers_long_copies() { 2 * PIECE_BYTES } else { PIECE_BYTES };
        let piece = (len / PIECES).next_multiple_of(PIECE_BYTES).clamp(shortest, Ring::MAX_BODY);
        let write = || match header.kind {
            frame::EAGER if len > piece => write_pieces(&self.ring, header, len, address, piece, &pack),
            _ => write_whole(&self.ring, header, len, address, &pack),
        };
        self.in_turn(len, write)
    }

    /// If there is room for `most` bytes, writes the data that `claim` gives for an offset in a receive's buffer.
    pub(crate) fn stream<'a>(
        &self,
        receive: OperationId,
        most: usize,
        claim: impl FnOnce() -> Option<(usize, View<'a>)>,
    ) -> bool {
        self.in_turn(most, || {
            let has_room = self.ring.has_room(most.div_ceil(Ring::MAX_BODY), most);
            let Some((start, data)) = has_room.then(claim).flatten() else { return false };
            for offset in (0..data.len()).step_by(Ring::MAX_BODY) {
                let piece = data.slice(offset, Ring::MAX_BODY.min(data.len() - offset));
                self.ring.push_aligned(
                    frame::data(receive, start + offset),
                    piece.len(),
                    piece.as_ptr().addr(),
                    |into| self.courier.append(piece, into, self.ring.is_warm()),
                );
            }
            true
        })
    }

    /// Says whether `write`, which has up to so many `bytes`, has run and has written.
    #[inline(always)]
    fn in_turn(&self, bytes: usize, write: impl FnOnce() -> bool) -> bool {
        let is_written = match self.turn {
            Some(me) => self.ring.take_turn(me, write).unwrap_or(false),
            None => {
                self.ring.economize(bytes);
                write()
            }
        };
        if is_written {
            self.station.bell.ring();
        }
        is_written
    }
}

fn address_of(data: &Buffer) -> usize {
    data.contiguous().map_or(0, |data| data.view().as_ptr().addr())
}

#[inline(always)]
fn write_whole(ring: &Ring, header: Header, len: usize, address: usize, pack: impl Fn(usize, Span)) -> bool {
    ring.has_room(1, len).then(|| ring.push_aligned(header, len, address, |into| pack(0, into))).is_some()
}

fn write_pieces(
    ring: &Ring,
    header: Header,
    len: usize,
    address: usize,
    piece: usize,
    pack: impl Fn(usize, Span),
) -> bool {
    if !ring.has_room(1 + len.div_ceil(piece), len) {
        return false;
    }
    ring.push(Header { kind: BEGIN, ..header }, size_of::<usize>(), |into| into.write(0, &len.to_ne_bytes()));
    for offset in (0..len).step_by(piece) {
        ring.push_aligned(Header { kind: PIECE, ..header }, piece.min(len - offset), address, |into| {
            pack(offset, into)
        });
    }
    true
}

/// The reading end of all of a lane's rings.
pub(super) struct Intake {
    inbox: Shared<ReceiveQueues>,
    landings: [Option<Landing>; ReceiveQueues::RINGS],
    /// The ring to look at first.
    first: u32,
}

impl Intake {
    pub(super) fn new(station: &Shared<ControlBlock>, lane: usize) -> Intake {
        Intake { inbox: station.part(|station| station.inbox(lane)), landings: [None; ReceiveQueues::RINGS], first: 0 }
    }

    /// The indices of the rings that have a writer, from the one whose turn it is.
    #[inline(always)]
    fn rings(&self) -> impl Iterator<Item = usize> + use<> {
        const { assert!(ReceiveQueues::RINGS == u8::BITS as usize) };
        let (first, mut open) = (self.first, (self.inbox.open_rings() as u8).rotate_right(self.first));
        std::iter::from_fn(move || {
            let index = (open != 0).then(|| (open.trailing_zeros() + first) as usize % ReceiveQueues::RINGS)?;
            open &= open - 1;
            Some(index)
        })
    }

    /// The first ring that has a frame.
    #[inline(always)]
    pub(super) fn news(&self) -> Option<usize> {
        let mut rings = self.rings();
        loop {
            let index = rings.next()?;
            if !self.inbox.ring(index).is_empty() {
                return Some(index);
            }
        }
    }

    /// Hands the next frame of a ring to `take`, if that is a whole message. It stays there if `take` declines it.
    #[inline(always)]
    pub(super) fn intercept<T>(
        &mut self,
        ring: usize,
        take: impl FnOnce(Envelope, u32, View) -> Option<T>,
    ) -> Option<T> {
        let taken = self.inbox.ring(ring).pop_if(
            #[inline(always)]
            |header, body| {
                (header.kind == frame::EAGER).then(|| take(Envelope::from_words(header.words), header.note, body))?
            },
        )?;
        self.first = ring as u32 + 1;
        Some(taken)
    }

    #[inline(always)]
    pub(super) fn poll(&mut self, protocol: &mut Protocol, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        let mut moved = false;
        for index in self.rings() {
            let (ring, landing) = (self.inbox.ring(index), &mut self.landings[index]);
            for _ in 0..BATCH {
                let taken = ring.pop(
                    #[inline(always)]
                    |header, body| match header.kind {
                        frame::EAGER => protocol.on_message(Envelope::from_words(header.words), header.note, body),
                        _ => take_other(protocol, landing, header, body),
                    },
                );
                if taken.is_none() {
                    break;
                }
                moved = true;
                if enough(protocol) {
                    self.first = index as u32 + 1;
                    return true;
                }
            }
        }
        moved
    }
}

#[inline(never)]
fn take_other(protocol: &mut Protocol, landing: &mut Option<Landing>, header: Header, body: View) {
    match (header.kind, &mut *landing) {
        (BEGIN, _) => {
            let mut len = [0; size_of::<usize>()];
            body.read(0, &mut len);
            *landing = Some(protocol.begin(Header { kind: frame::EAGER, ..header }, usize::from_ne_bytes(len)));
        }
        (PIECE, Some(landing)) => protocol.land(landing, body),
        _ => protocol.on_frame(header, body),
    }
}
