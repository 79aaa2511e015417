//! The reading end of all of a lane's rings.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_base::{ProcessId, error};
use tutti_mem::{Shared, View};
use tutti_shm::{Header, PRIVATE_RINGS, ReceiveQueues, Ring, SHARED_RINGS};
use zerocopy::{FromBytes, IntoBytes};

use super::record::{BEGIN, COPY_REQUEST, CopyRequest, FRAGMENT, FRAMES_PER_REQUEST, RingNotice};
use crate::config::Config;
use crate::envelope::Envelope;
use crate::frame::{self, CONTROL_BYTES, Control};
use crate::operation::OperationId;
use crate::protocol::{Fragments, Protocol};
use crate::wait_policy::pause_between_polls;

/// The most records that one poll takes from one ring, so that a busy writer cannot starve the others.
const BATCH: usize = 64;
/// A ring is recalled for a writer that is so many times as busy as its owner.
const RECALL_RATIO: u32 = 4;

pub(super) struct Receiver {
    queues: Shared<ReceiveQueues>,
    rings: Vec<OpenRing>,
    /// A bit for each of them.
    mapped: u32,
    /// The place in `rings` to look at first.
    first: usize,
    /// What is left to the transport.
    pub(super) events: VecDeque<Event>,
    /// For each writer that has asked for a private ring, how busy those had been until then.
    requests: FxHashMap<ProcessId, [Option<Usage>; PRIVATE_RINGS]>,
    lane: usize,
    config: Arc<Config>,
}

struct OpenRing {
    ring: Shared<Ring>,
    index: usize,
    /// Where the payload goes that was announced last.
    fragments: Option<Fragments>,
}

#[derive(Clone, Copy)]
struct Usage {
    owner: ProcessId,
    records: u32,
}

pub(super) enum Event {
    /// A receiver asks for help with a message of this process.
    CopyRequest { send: OperationId, receive: OperationId, request: CopyRequest },
    /// This writer should give its private ring back.
    Recall(ProcessId),
    /// This reader wants its private ring back.
    Recalled(ProcessId),
}

impl Receiver {
    pub(super) fn new(config: Arc<Config>, lane: usize) -> Receiver {
        Receiver {
            queues: config.control.part(|control| control.queues(lane)),
            rings: Vec::new(),
            mapped: 0,
            first: 0,
            events: VecDeque::new(),
            requests: FxHashMap::default(),
            lane,
            config,
        }
    }

    /// Whether a poll would surely find nothing.
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.queues.open_rings() == self.mapped && self.rings.iter().all(|open| open.ring.is_empty())
    }

    /// Waits for a record for so many `polls`. If that is a whole message, `take` may have it.
    #[inline(always)]
    pub(super) fn receive_in_place<T>(
        &mut self,
        polls: u32,
        take: impl FnOnce(Envelope, u32, View) -> Option<T>,
    ) -> Option<T> {
        let place = self.wait_for_record(polls)?;
        self.first = place; // if it is only probed for, the receive must come to it first
        let taken = self.rings[place].ring.pop_if(
            #[inline(always)]
            |header, body| match header.kind {
                frame::EAGER => take(Envelope::from_words(header.words), header.immediate, body),
                _ => None,
            },
        )?;
        self.first = place + 1;
        Some(taken)
    }

    #[inline(always)]
    fn wait_for_record(&self, polls: u32) -> Option<usize> {
        let mut place = self.first;
        for poll in 0..polls {
            if poll > 0 {
                pause_between_polls();
            }
            if self.queues.open_rings() != self.mapped {
                return None;
            }
            for _ in 0..self.rings.len() {
                if place >= self.rings.len() {
                    place = 0;
                }
                if !self.rings[place].ring.is_empty() {
                    return Some(place);
                }
                place += 1;
            }
        }
        None
    }

    /// Takes records until the protocol has `enough`, and says whether there were any.
    #[inline(always)]
    pub(super) fn poll(&mut self, protocol: &mut Protocol, enough: impl Fn(&mut Protocol) -> bool) -> bool {
        if self.queues.open_rings() != self.mapped {
            self.map_rings();
        }
        let mut moved = false;
        let mut place = self.first;
        for _ in 0..self.rings.len() {
            if place >= self.rings.len() {
                place = 0;
            }
            for _ in 0..BATCH {
                let Some(notice) = self.rings[place].pop(protocol, &mut self.events) else { break };
                moved = true;
                if let Some(notice) = notice {
                    self.on_notice(notice, protocol);
                    return true;
                }
                if enough(protocol) {
                    self.first = place + 1;
                    return true;
                }
            }
            place += 1;
        }
        moved
    }

    /// Frees the shared rings from a writer that has died.
    pub(super) fn evict(&mut self, writer: ProcessId) {
        self.map_rings();
        for open in self.rings.iter().filter(|open| open.index >= PRIVATE_RINGS) {
            open.ring.evict(writer.to_bits());
        }
    }

    #[cold]
    fn map_rings(&mut self) {
        let new = self.queues.open_rings() & !self.mapped;
        for index in (0..PRIVATE_RINGS + SHARED_RINGS).filter(|index| new & 1 << index != 0) {
            match self.config.segment.ring(self.config.local_index, self.lane, index) {
                Ok(ring) => self.rings.push(OpenRing { ring, index, fragments: None }),
                Err(cause) => self.config.events.abort(error!(NoMem, "cannot map shared memory for messages: {cause}")),
            }
        }
        self.mapped |= new;
    }

    #[cold]
    fn on_notice(&mut self, notice: RingNotice, protocol: &mut Protocol) {
        match notice {
            RingNotice::Enter(index) => self.queues.open(index),
            RingNotice::Leave(index) => {
                self.map_rings();
                if let Some(place) = self.rings.iter().position(|open| open.index == index) {
                    let mut left = self.rings.swap_remove(place);
                    while let Some(notice) = left.pop(protocol, &mut self.events) {
                        if let Some(notice) = notice {
                            self.on_notice(notice, protocol);
                        }
                    }
                    self.mapped &= !(1 << index);
                    self.queues.release(index);
                }
            }
            RingNotice::Request(writer) => {
                let idle_owner = self.idle_owner(writer);
                self.events.extend(idle_owner.map(Event::Recall));
            }
            RingNotice::Recall(reader) => self.events.push_back(Event::Recalled(reader)),
        }
    }

    /// The owner of the private ring that has been least busy since the last request of `writer`, if it was far less
    /// busy than that.
    fn idle_owner(&mut self, writer: ProcessId) -> Option<ProcessId> {
        let mut now = [None; PRIVATE_RINGS];
        for open in self.rings.iter().filter(|open| open.index < PRIVATE_RINGS) {
            now[open.index] = self.queues.owner(open.index).map(|owner| Usage { owner, records: open.ring.popped() });
        }
        let before = self.requests.insert(writer, now)?;
        let mut least = FRAMES_PER_REQUEST / RECALL_RATIO;
        let mut idlest = None;
        for (now, before) in now.into_iter().zip(before) {
            if let (Some(now), Some(before)) = (now, before)
                && now.owner == before.owner
                && now.records.wrapping_sub(before.records) < least
            {
                least = now.records.wrapping_sub(before.records);
                idlest = Some(now.owner);
            }
        }
        idlest
    }
}

impl OpenRing {
    /// Takes one record, if there is any. A notice is left to the caller.
    #[inline(always)]
    fn pop(&mut self, protocol: &mut Protocol, events: &mut VecDeque<Event>) -> Option<Option<RingNotice>> {
        self.ring.pop_if(
            #[inline(always)]
            |header, body| {
                if header.kind != frame::EAGER {
                    return Some(take_other(header, body, &mut self.fragments, protocol, events));
                }
                protocol.on_eager(Envelope::from_words(header.words), header.immediate, body);
                Some(None)
            },
        )
    }
}

#[inline(never)]
fn take_other(
    header: Header,
    body: View,
    fragments: &mut Option<Fragments>,
    protocol: &mut Protocol,
    events: &mut VecDeque<Event>,
) -> Option<RingNotice> {
    match header.kind {
        frame::DATA => protocol.on_whole(header, body),
        BEGIN => *fragments = Some(protocol.begin(Header { kind: frame::EAGER, ..header }, read(body))),
        FRAGMENT => protocol.on_fragment(fragments.as_mut()?, body),
        COPY_REQUEST => {
            let [send, receive] = header.words.map(OperationId);
            events.push_back(Event::CopyRequest { send, receive, request: read(body) });
        }
        kind if kind < frame::TRANSPORT_KINDS => {
            let control = Control::decode(header, read(body))?;
            match body.len() - CONTROL_BYTES {
                0 => *fragments = protocol.on_control(control),
                len => protocol.on_control_with_payload(control, body.slice(CONTROL_BYTES, len)),
            }
        }
        _ => return RingNotice::decode(header),
    }
    None
}

fn read<T: FromBytes + IntoBytes>(body: View) -> T {
    let mut value = T::new_zeroed();
    body.read(0, value.as_mut_bytes());
    value
}
