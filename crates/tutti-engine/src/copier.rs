//! Moves large messages within a host, with both sides at work.
//!
//! The receiver reads chunks from the sender's memory, and invites the sender to write others. They claim chunks from a
//! shared counter, so the receiver finishes alone if the sender is busy.
//!
//! For data that may be in a cache, two copies through the ring cost less than pinning small pages for one. Then the
//! sender streams its chunks, and the receiver reads none itself for as long as they keep coming.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tutti_base::ProcessId;
use tutti_mem::{Region, Shared, View};
use tutti_shm::{CooperativeCopy, PeerMemory, ReceiveQueues};

use crate::frame::{Control, Help};
use crate::link::{Links, Outlet};
use crate::operation::{OperationId, State};
use crate::protocol::{Fetch, Protocol, VERY_LONG};
use crate::race::Race;

/// Below this, two copies through a ring beat one system call.
pub(crate) const WORTH_A_SYSTEM_CALL: usize = 16 << 10;
/// Bounds how long one side waits for the other's last chunk, and how long the lane stays locked.
const MAX_CHUNK: usize = 512 << 10;
/// So short a copy is over before the sender could join in.
const NOT_WORTH_SHARING: usize = 32 << 10;
const PAGE: usize = 4096;
const STREAMED_CHUNK: usize = 64 << 10;
/// A sender that has streamed nothing for so long is taken to be busy.
const PATIENCE: Duration = Duration::from_micros(8);

pub(crate) struct Copier {
    inbox: Shared<ReceiveQueues>,
    lane: usize,
    /// Whether senders have a core of their own to help on.
    invites: bool,
    /// A bit for each of the inbox's shared copies that is not in use.
    free: u64,
    waiting: VecDeque<Source>,
    pulls: VecDeque<Pull>,
    invitations: VecDeque<(ProcessId, OperationId, Help)>,
    /// The protocol's count of landings, and since when it has stood there.
    lull: Option<(u64, Instant)>,
    race: Race,
}

pub(crate) struct Source {
    pub(crate) fetch: Fetch,
    pub(crate) memory: PeerMemory,
    pub(crate) target: Region,
}

struct Pull {
    source: Source,
    help: Help,
    /// The bytes of the chunks that this process has claimed.
    claimed: usize,
    failure: Option<std::io::Error>,
    is_abandoned: bool,
    /// When it started, if it is in the race.
    start: Option<Instant>,
}

impl Copier {
    pub(crate) fn new(inbox: Shared<ReceiveQueues>, lane: usize, invites: bool) -> Copier {
        let (waiting, pulls, invitations) = Default::default();
        Copier { inbox, lane, invites, free: u64::MAX, waiting, pulls, invitations, lull: None, race: Race::default() }
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.pulls.is_empty() && self.invitations.is_empty()
    }

    pub(crate) fn start(&mut self, source: Source, protocol: &mut Protocol) {
        if source.fetch.len <= NOT_WORTH_SHARING {
            let Source { fetch, memory, target } = &source;
            return source.finish(memory.read(fetch.offer.address, target.span().slice(0, fetch.len)).err(), protocol);
        }
        if self.free == 0 {
            return self.waiting.push_back(source);
        }
        let copy = self.free.trailing_zeros();
        self.free &= self.free - 1;
        let Fetch { receive, offer, len } = source.fetch;
        // With several messages under way, each side takes whole ones and makes fewer system calls.
        let parts = if self.invites && self.pulls.is_empty() { 2 } else { 1 };
        let races = self.invites && len > VERY_LONG && source.memory.map(offer.address, len).is_none();
        let is_streamed = if races { self.race.enter(len) } else { self.invites && offer.prefers_stream };
        let (address, chunk_bytes) = match is_streamed {
            true => (0, STREAMED_CHUNK),
            false => (source.target.view().as_ptr() as u64, len.div_ceil(parts).next_multiple_of(PAGE).min(MAX_CHUNK)),
        };
        let round = self.inbox.copies[copy as usize].open(len.div_ceil(chunk_bytes) as u32);
        let help = Help { copy, round, receive, address, len, chunk_bytes };
        if self.invites {
            protocol.tell(offer.sender, Control::Help { send: offer.send, help });
        }
        self.lull.take_if(|_| self.pulls.is_empty());
        self.pulls.push_back(Pull {
            source,
            help,
            claimed: 0,
            failure: None,
            is_abandoned: false,
            start: races.then(Instant::now),
        });
    }

    pub(crate) fn invite(&mut self, receiver: ProcessId, send: OperationId, help: Help) {
        self.invitations.push_back((receiver, send, help));
    }

    /// Copies one chunk, and says whether anything moved. Receiving comes before helping. Taking over a stream comes
    /// last, or two ranks that stream to each other would each keep the other waiting.
    #[inline(never)]
    pub(crate) fn step(&mut self, protocol: &mut Protocol, links: &mut Links) -> bool {
        let copied = self.pulls.iter_mut().any(|pull| !pull.help.is_streamed() && pull.copy_chunk(&self.inbox));
        self.finish_pulls(protocol) || copied || self.help(protocol, links) || self.take_over(protocol.landings)
    }

    fn take_over(&mut self, landings: u64) -> bool {
        self.pulls.iter().any(|pull| pull.help.is_streamed())
            && !self.is_patient(landings)
            && self.pulls.iter_mut().any(|pull| pull.copy_chunk(&self.inbox))
    }

    fn is_patient(&mut self, landings: u64) -> bool {
        let now = Instant::now();
        self.lull.take_if(|lull| lull.0 != landings);
        now - self.lull.get_or_insert((landings, now)).1 < PATIENCE
    }

    fn finish_pulls(&mut self, protocol: &mut Protocol) -> bool {
        let before = self.pulls.len();
        // Chunks are claimed oldest pull first, so what is finished lies near the front.
        while let Some(index) = self.pulls.iter().take(4).position(|pull| pull.is_finished(&self.inbox, protocol)) {
            let pull = self.pulls.remove(index).expect("it was just found");
            self.free |= 1 << pull.help.copy;
            if let Some(start) = pull.start {
                self.race.finish(pull.help.is_streamed(), pull.help.len, start, Instant::now());
            }
            match pull.is_abandoned {
                true => protocol.fetched(pull.source.fetch),
                false => pull.source.finish(pull.failure, protocol),
            }
        }
        let finished = self.pulls.len() < before;
        while self.free != 0
            && let Some(source) = self.waiting.pop_front()
        {
            self.start(source, protocol);
        }
        finished
    }

    fn help(&mut self, protocol: &mut Protocol, links: &mut Links) -> bool {
        while let Some(&(receiver, send, help)) = self.invitations.front() {
            if let Some(data) = protocol.operations.get(send).and_then(|send| send.buffer.contiguous())
                && let Ok(Some(outlet)) = links.outlet(receiver)
                && help.len <= data.len()
                && let Some(has_moved) = help.give(data.view(), outlet, self.lane)
            {
                return has_moved;
            }
            self.invitations.pop_front();
        }
        false
    }

    /// Stops filling a receive's buffer. Returns false while the sender is still writing a chunk into it.
    pub(crate) fn abandon(&mut self, receive: OperationId, protocol: &mut Protocol) -> bool {
        if let Some(index) = self.waiting.iter().position(|source| source.fetch.receive == receive) {
            protocol.fetched(self.waiting.remove(index).expect("it was just found").fetch);
        }
        let Some(index) = self.pulls.iter().position(|pull| pull.source.fetch.receive == receive) else { return true };
        let pull = &mut self.pulls[index];
        pull.is_abandoned = true;
        while pull.claim(&self.inbox).is_some() {}
        let finished = pull.is_finished(&self.inbox, protocol);
        if finished {
            self.pulls.swap(0, index);
            self.finish_pulls(protocol);
        }
        finished
    }
}

impl Source {
    /// Follows the last copy.
    fn finish(&self, failure: Option<std::io::Error>, protocol: &mut Protocol) {
        // The kernel refuses memory that it cannot pin, and a peer that has changed its user. And if the sender has
        // taken back some buffer, it alone knows whether that was this one.
        if failure.is_some() || self.memory.station().withdrawals() != self.fetch.offer.withdrawals {
            protocol.accept(self.fetch);
        } else {
            protocol.fetched(self.fetch);
        }
    }
}

impl Pull {
    fn shared<'a>(&self, inbox: &'a ReceiveQueues) -> &'a CooperativeCopy {
        &inbox.copies[self.help.copy as usize]
    }

    /// The offset and length of a chunk that is now this process's to copy.
    fn claim(&mut self, inbox: &ReceiveQueues) -> Option<(usize, usize)> {
        let chunk = self.shared(inbox).claim(self.help.round).or_else(|| self.shared(inbox).take_returned())?;
        Some(self.help.chunk(chunk)).inspect(|(_, len)| self.claimed += len)
    }

    fn copy_chunk(&mut self, inbox: &ReceiveQueues) -> bool {
        let Some((offset, len)) = self.claim(inbox) else { return false };
        let Source { fetch, memory, target } = &self.source;
        if let Err(cause) = memory.read(fetch.offer.address + offset as u64, target.span().slice(offset, len)) {
            self.failure = Some(cause);
        }
        true
    }

    fn is_finished(&self, inbox: &ReceiveQueues, protocol: &mut Protocol) -> bool {
        let Fetch { receive, offer, len } = self.source.fetch;
        match protocol.operations.state(receive) {
            // Only one chunk is short, so counting it as whole cannot make up for another.
            _ if !self.help.is_streamed() => {
                self.claimed + self.shared(inbox).helped() as usize * self.help.chunk_bytes >= len
            }
            State::Copying { missing } if !self.is_abandoned => self.claimed + (offer.len - missing) >= len,
            _ => true,
        }
    }
}

impl Help {
    /// Moves one chunk of `data`, if there is room. Gives `None` once there is nothing more to do.
    fn give(&self, data: View, outlet: &mut Outlet, lane: usize) -> Option<bool> {
        let memory = if self.is_streamed() { None } else { Some(outlet.memory()?) };
        let copy = outlet.station().inbox(lane).copies.get(self.copy as usize)?;
        let part = |(offset, len)| (offset, data.slice(offset, len));
        let Some(memory) = memory else {
            let claim = || copy.claim(self.round).map(|chunk| part(self.chunk(chunk)));
            return Some(outlet.stream(self.receive, self.chunk_bytes, claim))
                .filter(|moved| *moved || copy.has_more(self.round));
        };
        let chunk = copy.claim(self.round)?;
        let (offset, data) = part(self.chunk(chunk));
        let is_copied = memory.write(self.address + offset as u64, data).is_ok();
        copy.report(chunk, is_copied);
        outlet.station().bell.ring();
        if !is_copied {
            outlet.give_up_on_memory();
        }
        Some(true)
    }

    fn is_streamed(&self) -> bool {
        self.address == 0
    }

    /// The offset and length of a chunk. Claims count down, so the end goes first, which a sender has cached if it has
    /// just written the data. What outgrows the caches goes upwards, as memory is read fastest that way.
    fn chunk(&self, index: u32) -> (usize, usize) {
        let (index, last) = (index as usize, self.len.div_ceil(self.chunk_bytes) - 1);
        let offset = if self.len > VERY_LONG { last - index } else { index } * self.chunk_bytes;
        (offset, self.chunk_bytes.min(self.len - offset))
    }
}
