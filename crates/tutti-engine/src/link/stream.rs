//! Frames as a stream of bytes: each is 32 bytes of header, all little-endian, and then its body.

use std::collections::VecDeque;
use std::io;

use tutti_os::{Header, Region, View};

use crate::frame::{self, Body, CONTROL_BYTES, Frame, MOST_ENCLOSED};
use crate::operation::{OperationId, Operations};
use crate::protocol::{Landing, Protocol};

/// Its first word says whether the sender holds too many unexpected messages.
const CONGESTION: u8 = frame::LINK_KINDS;
const HEADER_BYTES: usize = 32;
/// The longest body that may come before it is matched.
const MAX_EAGER: usize = 16 << 20;
/// Small frames are gathered into writes of about this size.
const STAGE_BYTES: usize = 64 << 10;
/// So long a body is written from, and read into, the user's memory.
const IN_PLACE: usize = 16 << 10;

pub(super) fn congestion(congested: bool) -> Frame {
    Frame {
        header: Header { kind: CONGESTION, note: 0, words: [congested.into(), 0] },
        body: Body::Control([[0; 8]; 5], Box::default()),
    }
}

/// The frames that wait to go to one peer.
#[derive(Default)]
pub(crate) struct Outbox {
    backlog: VecDeque<Frame>,
    /// How much of the oldest frame's body has left it, once its header has.
    begun: Option<usize>,
    stage: Vec<u8>,
    written: usize,
    /// The sends whose last bytes are on the stage.
    staged: Vec<OperationId>,
    pub(super) peer_is_congested: bool,
}

impl Outbox {
    pub(super) fn push(&mut self, frame: Frame) {
        self.backlog.push_back(frame);
    }

    pub(super) fn is_idle(&self) -> bool {
        self.backlog.is_empty() && self.stage.is_empty()
    }

    /// Whether a frame is partly written.
    pub(super) fn is_torn(&self) -> bool {
        self.written > 0 || self.begun.is_some_and(|offset| offset > 0 || self.stage.is_empty())
    }

    pub(super) fn release(&mut self, send: OperationId) {
        frame::release(&mut self.backlog, send);
    }

    /// Writes until all is out or `write` would block, and gives the number of bytes.
    pub(super) fn flush(
        &mut self,
        operations: &mut Operations,
        mut write: impl FnMut([View; 2]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let mut total = 0;
        while !self.is_idle() {
            let direct = self.fill().unwrap_or(Region::EMPTY);
            let waiting = &self.stage[self.written..];
            let from_stage = waiting.len();
            let count = match write([waiting.into(), direct.view()]) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                result => result?,
            };
            total += count;
            self.written += count.min(from_stage);
            if count > from_stage {
                self.advance(count - from_stage);
            }
            if count >= from_stage {
                self.staged.drain(..).for_each(|send| operations.complete(send));
                self.stage.clear();
                self.written = 0;
            }
            if count == 0 {
                break;
            }
        }
        if self.is_idle() && self.stage.capacity() > 4096 {
            self.stage = Vec::new(); // or memory would grow with the number of peers
        }
        Ok(total)
    }

    /// Moves frames to the stage. If it comes to a long body, it stops and gives the rest of that.
    fn fill(&mut self) -> Option<Region> {
        while self.written == 0 && self.stage.len() < STAGE_BYTES {
            let Frame { header: Header { kind, note, words }, body } = self.backlog.front()?;
            let offset = *self.begun.get_or_insert_with(|| {
                let header = [u64::from(*note) << 32 | u64::from(*kind), words[0], words[1], body.len() as u64];
                self.stage.extend(header.map(u64::to_le_bytes).as_flattened());
                0
            });
            let rest = body.len() - offset;
            if let Body::Data { buffer, .. } = body
                && let Some(region) = buffer.contiguous().filter(|_| rest >= IN_PLACE)
            {
                return Some(region.slice(offset, rest));
            }
            let (start, len) = (self.stage.len(), rest.min(STAGE_BYTES));
            self.stage.resize(start + len, 0);
            body.pack(offset, (&mut self.stage[start..]).into());
            self.advance(len);
        }
        None
    }

    fn advance(&mut self, len: usize) {
        self.begun = self.begun.map(|offset| offset + len);
        if self.begun == self.backlog.front().map(|frame| frame.body.len()) {
            self.staged.extend(self.backlog.pop_front().and_then(|frame| frame.body.send()));
            self.begun = None;
        }
    }
}

/// Makes frames of the bytes from one peer.
#[derive(Default)]
pub(super) struct Decoder {
    /// The start of a header, or of a control frame.
    head: smallvec::SmallVec<[u8; HEADER_BYTES + CONTROL_BYTES]>,
    /// Where a body goes, and how much of it is missing.
    body: Option<(Landing, usize)>,
    /// What the peer last said about its congestion, until that is taken.
    pub(super) congested: Option<bool>,
}

impl Decoder {
    /// The memory that the next bytes belong in, if there are many and they can be read straight into it.
    pub(super) fn destination(&self, protocol: &mut Protocol) -> Option<Region> {
        let (landing, missing) = self.body.as_ref().filter(|(_, missing)| *missing >= IN_PLACE)?;
        protocol.room(landing, *missing)
    }

    /// Fails on bytes that no [`Outbox`] can have written.
    pub(super) fn feed(&mut self, mut bytes: View, protocol: &mut Protocol) -> io::Result<()> {
        while !bytes.is_empty() {
            if let Some((landing, missing)) = &mut self.body {
                let piece = split(&mut bytes, *missing);
                protocol.land(landing, piece);
                *missing -= piece.len();
                self.body.take_if(|(_, missing)| *missing == 0);
            } else if self.gather(&mut bytes, HEADER_BYTES) {
                let [lead, first, second, len] =
                    std::array::from_fn(|i| u64::from_le_bytes(self.head.as_chunks().0[i]));
                let (header, len) =
                    (Header { kind: lead as u8, note: (lead >> 32) as u32, words: [first, second] }, len as usize);
                match header.kind {
                    frame::EAGER if len > MAX_EAGER => return Err(io::ErrorKind::InvalidData.into()),
                    frame::EAGER | frame::DATA if len <= bytes.len() => {
                        protocol.on_frame(header, split(&mut bytes, len))
                    }
                    frame::EAGER | frame::DATA => self.body = Some((protocol.begin(header, len), len)),
                    _ if !(CONTROL_BYTES..=CONTROL_BYTES + MOST_ENCLOSED).contains(&len) => {
                        return Err(io::ErrorKind::InvalidData.into());
                    }
                    _ if !self.gather(&mut bytes, HEADER_BYTES + len) => break,
                    CONGESTION => self.congested = Some(first != 0),
                    _ => protocol.on_frame(header, self.head[HEADER_BYTES..].into()),
                }
                self.head.clear();
            }
        }
        Ok(())
    }

    /// Extends the head, and says whether it has `len` bytes.
    fn gather(&mut self, bytes: &mut View, len: usize) -> bool {
        let (had, piece) = (self.head.len(), split(bytes, len.saturating_sub(self.head.len())));
        self.head.resize(had + piece.len(), 0);
        piece.read(0, &mut self.head[had..]);
        self.head.len() >= len
    }
}

/// Takes up to `most` bytes off the front.
fn split<'a>(bytes: &mut View<'a>, most: usize) -> View<'a> {
    let front = bytes.slice(0, most.min(bytes.len()));
    *bytes = bytes.slice(front.len(), bytes.len() - front.len());
    front
}

#[cfg(test)]
mod tests {
    use tutti_os::JobId;

    use super::*;
    use crate::{ContextId, Envelope, Pattern};

    fn protocol() -> Protocol {
        Protocol::new(JobId::from_bits(1).process(0))
    }

    #[test]
    fn messages_survive_any_cuts_in_the_stream() {
        for seed in 0..200 {
            let (mut random, context) = (fastrand::Rng::with_seed(seed), ContextId::from_seed(seed));
            let (mut outbox, mut decoder, mut sender, mut receiver) =
                (Outbox::default(), Decoder::default(), protocol(), protocol());
            let lens: Vec<usize> = (0..12).map(|_| random.usize(0..200_000) >> random.u32(0..18)).collect();
            let messages: Vec<Vec<u8>> = lens.iter().map(|len| (0..*len).map(|i| (i + len) as u8).collect()).collect();
            for message in &messages {
                let (header, len) = (frame::eager(Envelope::new(context, 0, 0), 0), message.len());
                let body = Body::Data { send: OperationId(0), buffer: Region::copy_of(&message[..]).into(), len };
                outbox.push(Frame { header, body });
                outbox.push(congestion(true));
            }
            while !outbox.is_idle() {
                let write = |parts: [View; 2]| {
                    let part = parts[usize::from(parts[0].is_empty())];
                    let len = part.len().min(1 + (random.usize(..50_000) >> random.u32(0..16)));
                    decoder.feed(part.slice(0, len), &mut receiver).map(|()| len)
                };
                outbox.flush(&mut sender.operations, write).unwrap();
            }
            for message in &messages {
                let into = Region::scratch(message.len());
                let receive = receiver.receive(Pattern::new(context, None, None), into.clone().into());
                assert!(receiver.operations.is_done(receive) && into.view().to_vec() == *message, "seed {seed}");
            }
            assert_eq!(decoder.congested, Some(true));
        }
    }

    #[test]
    fn noise_is_refused_or_ignored() {
        let refusals = (0..20_000).filter(|seed| {
            let mut random = fastrand::Rng::with_seed(*seed);
            let mut word =
                || [random.u64(0..8), CONTROL_BYTES as u64, random.u64(0..200), random.u64(..)][random.usize(0..4)];
            let noise: Vec<u8> = (0..64).flat_map(|_| word().to_le_bytes()).collect();
            Decoder::default().feed(noise[..].into(), &mut protocol()).is_err()
        });
        assert!((1..20_000).contains(&refusals.count()));
    }
}
