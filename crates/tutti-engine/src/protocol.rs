//! The rules of sending and receiving, with no I/O and no clock: frames and calls go in, [`Action`]s come out.
//!
//! A short message travels at once. A long or synchronous one is offered, and its send ends only after a receive has matched it.

use std::collections::VecDeque;

use smallvec::SmallVec;
use tutti_base::{Error, ProcessId};
use tutti_datatype::Buffer;
use tutti_mem::{Region, View, copy_past_caches, copy_shared};
use tutti_shm::{Header, Ring};

use crate::frame::{self, Body, CONTROL_BYTES, Control, Frame, Help, Offer};
use crate::matcher::{Posted, Unexpected};
use crate::operation::{OperationId, Operations, State};
use crate::{ContextId, Envelope, Outcome, Pattern};

/// A longer message cannot stay in the receiving core's own cache, and only pushes other data out of the shared one.
pub(crate) const VERY_LONG: usize = 2 << 20;

pub(crate) struct Protocol {
    me: ProcessId,
    pub(crate) operations: Operations,
    pub(crate) actions: VecDeque<Action>,
    posted: Posted<OperationId>,
    unexpected: Unexpected<Message>,
    /// The memory that unexpected messages hold.
    pub(crate) unexpected_bytes: usize,
    /// How many pieces of data have come.
    pub(crate) landings: u64,
}

/// What the lane must do for the protocol.
pub(crate) enum Action {
    Send(ProcessId, Frame),
    Fetch(Fetch),
    Help(ProcessId, OperationId, Help),
    Revoke(ContextId),
}

/// How a sender would have the data of its offer move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Enclosed,
    /// Through the ring, even if the receiver could copy it.
    Streamed,
    Fetched,
}

/// Bring `len` bytes of an offer into a receive's buffer, by whatever way is best.
#[derive(Clone, Copy)]
pub(crate) struct Fetch {
    pub(crate) receive: OperationId,
    pub(crate) offer: Offer,
    pub(crate) len: usize,
}

/// A message that has arrived and has no receive yet.
pub struct Message {
    envelope: Envelope,
    note: u32,
    content: Content,
}

enum Content {
    Bytes(SmallVec<[u8; Ring::INLINE_BODY]>),
    Assembled(Region),
    /// With all of its data, or none.
    Offer(Offer, Box<[u8]>),
}

/// Where the rest of a body goes that a link delivers in pieces.
#[derive(Clone, Copy)]
pub(crate) struct Landing {
    receive: OperationId,
    offset: usize,
}

impl Message {
    /// What a probe reports.
    pub fn describe(&self) -> Outcome {
        let len = match &self.content {
            Content::Bytes(bytes) => bytes.len(),
            Content::Assembled(region) => region.len(),
            Content::Offer(offer, _) => offer.len,
        };
        Outcome { source: self.envelope.source(), tag: self.envelope.tag(), len, note: self.note, ..Outcome::default() }
    }

    pub fn context(&self) -> ContextId {
        self.envelope.context()
    }

    pub(crate) fn lane(&self) -> usize {
        self.envelope.context().lane()
    }

    fn footprint(&self) -> usize {
        size_of::<Message>()
            + if let Content::Offer(_, enclosure) = &self.content { enclosure.len() } else { self.describe().len }
    }
}

/// What the program does.
impl Protocol {
    pub(crate) fn new(me: ProcessId) -> Protocol {
        Protocol {
            me,
            operations: Operations::default(),
            actions: VecDeque::new(),
            posted: Posted::new(),
            unexpected: Unexpected::new(),
            unexpected_bytes: 0,
            landings: 0,
        }
    }

    /// Starts a send whose link could not take it at once.
    pub(crate) fn queue(&mut self, to: ProcessId, header: Header, buffer: Buffer) -> OperationId {
        let send = self.operations.insert(State::Queued { to }, Buffer::EMPTY);
        self.actions
            .push_back(Action::Send(to, Frame { header, body: Body::Data { send, len: buffer.len(), buffer } }));
        send
    }

    pub(crate) fn offer(
        &mut self,
        to: ProcessId,
        envelope: Envelope,
        note: u32,
        buffer: Buffer,
        withdrawals: u32,
        way: Way,
    ) -> OperationId {
        let mut enclosure = vec![0; if way == Way::Enclosed { buffer.len() } else { 0 }];
        buffer.pack(0, enclosure[..].as_mut().into());
        let (len, address) = (buffer.len(), buffer.contiguous().map_or(0, |region| region.view().as_ptr() as u64));
        let send = self.operations.insert(State::Offered { to }, buffer);
        let offer = Offer { sender: self.me, send, len, address, withdrawals, prefers_stream: way == Way::Streamed };
        self.actions.push_back(Action::Send(to, Control::Offer { envelope, note, offer }.encode(enclosure.into())));
        send
    }

    #[inline(always)]
    pub(crate) fn receive(&mut self, pattern: Pattern, buffer: Buffer) -> OperationId {
        let receive = self.operations.insert(State::Posted, buffer);
        if self.unexpected.is_empty() || !self.pair_with_unexpected(receive, pattern) {
            self.posted.push(pattern, receive);
        }
        receive
    }

    #[inline(never)]
    fn pair_with_unexpected(&mut self, receive: OperationId, pattern: Pattern) -> bool {
        self.take_message(pattern).map(|message| self.pair(receive, message)).is_some()
    }

    pub(crate) fn receive_message(&mut self, message: Message, buffer: Buffer) -> OperationId {
        let receive = self.operations.insert(State::Posted, buffer);
        self.pair(receive, message);
        receive
    }

    #[inline(always)]
    pub(crate) fn expects_messages(&self) -> bool {
        !self.posted.is_empty()
    }

    /// Whether a new receive and the next message would have only each other to match.
    #[inline(always)]
    pub(crate) fn is_clear(&self) -> bool {
        self.posted.is_empty() && self.unexpected.is_empty()
    }

    pub(crate) fn probe(&mut self, pattern: Pattern) -> Option<Outcome> {
        self.unexpected.peek(pattern).map(Message::describe)
    }

    #[inline(always)]
    pub(crate) fn take_message(&mut self, pattern: Pattern) -> Option<Message> {
        self.unexpected.take(pattern).inspect(|message| self.unexpected_bytes -= message.footprint())
    }

    pub(crate) fn take_message_if(&mut self, wanted: impl Fn(&Message) -> bool) -> Option<Message> {
        self.unexpected.take_if(wanted).inspect(|message| self.unexpected_bytes -= message.footprint())
    }

    /// Takes back a receive or an offer that has not been matched.
    pub(crate) fn cancel(&mut self, id: OperationId) {
        match self.operations.state(id) {
            State::Posted => {
                self.posted.remove(id);
                self.operations.end(id, |outcome| outcome.cancelled = true);
            }
            State::Offered { to } => self.tell(to, Control::Cancel { sender: self.me, send: id }),
            _ => {}
        }
    }

    /// Has the sender stream the data.
    pub(crate) fn accept(&mut self, Fetch { receive, offer, len }: Fetch) {
        if let Some(operation) = self.operations.get(receive) {
            operation.state = State::Landing { missing: len };
        }
        self.tell(offer.sender, Control::Accept { send: offer.send, receive, len });
    }

    /// The data has come without the sender's part in it.
    pub(crate) fn fetched(&mut self, fetch: Fetch) {
        self.operations.complete(fetch.receive);
        self.tell(fetch.offer.sender, Control::Done { send: fetch.offer.send, cancelled: false });
    }

    pub(crate) fn tell(&mut self, peer: ProcessId, control: Control) {
        self.actions.push_back(Action::Send(peer, control.encode(Box::default())));
    }
}

/// What peers do. Frames that name an operation which is gone, or in another state, are dropped.
impl Protocol {
    pub(crate) fn on_frame(&mut self, header: Header, body: View) {
        match header.kind {
            frame::EAGER => self.on_message(Envelope::from_words(header.words), header.note, body),
            frame::DATA => {
                let mut landing = self.begin(header, body.len());
                self.land(&mut landing, body);
            }
            _ => self.on_control(Control::decode(header, body), body),
        }
    }

    #[inline(always)]
    pub(crate) fn on_message(&mut self, envelope: Envelope, note: u32, body: View) {
        match self.posted.take(envelope) {
            Some(receive) => self.deliver(receive, envelope, note, body),
            None => self.on_unexpected(envelope, note, body),
        }
    }

    #[inline(never)]
    fn on_unexpected(&mut self, envelope: Envelope, note: u32, body: View) {
        let content = if body.len() <= Ring::INLINE_BODY {
            let mut bytes = [0; Ring::INLINE_BODY];
            body.read(0, &mut bytes[..body.len()]);
            Content::Bytes(SmallVec::from_buf_and_len(bytes, body.len()))
        } else {
            Content::Assembled(Region::copy_of(body))
        };
        self.keep(Message { envelope, note, content });
    }

    fn on_control(&mut self, control: Option<Control>, body: View) {
        match control {
            Some(Control::Offer { envelope, note, offer }) => {
                let enclosure = body.slice(CONTROL_BYTES, body.len() - CONTROL_BYTES).to_vec().into();
                self.arrive(Message { envelope, note, content: Content::Offer(offer, enclosure) });
            }
            Some(Control::Accept { send, receive, len }) => {
                let Some(operation) = self.operations.get(send) else { return };
                let State::Offered { to } = operation.state else { return };
                operation.state = State::Queued { to };
                let buffer = std::mem::replace(&mut operation.buffer, Buffer::EMPTY);
                let body = Body::Data { send, len: len.min(buffer.len()), buffer };
                self.actions.push_back(Action::Send(to, Frame { header: frame::data(receive, 0), body }));
            }
            Some(Control::Help { send, help }) => {
                if let State::Offered { to } = self.operations.state(send) {
                    self.actions.push_back(Action::Help(to, send, help));
                }
            }
            Some(Control::Done { send, cancelled }) => {
                if let State::Offered { .. } = self.operations.state(send) {
                    self.operations.end(send, |outcome| outcome.cancelled = cancelled);
                }
            }
            Some(Control::Cancel { sender, send }) => {
                let is_it = |offer: &Offer| (offer.sender, offer.send) == (sender, send);
                if self
                    .take_message_if(|each| matches!(&each.content, Content::Offer(offer, _) if is_it(offer)))
                    .is_some()
                {
                    self.tell(sender, Control::Done { send, cancelled: true });
                }
            }
            Some(Control::Revoke(context)) => self.actions.push_back(Action::Revoke(context)),
            None => {}
        }
    }

    /// Starts an eager or data frame whose body of `len` bytes, at least one, follows through [`Protocol::land`].
    pub(crate) fn begin(&mut self, header: Header, len: usize) -> Landing {
        if header.kind == frame::DATA {
            return Landing { receive: OperationId(header.words[0]), offset: header.words[1] as usize };
        }
        let envelope = Envelope::from_words(header.words);
        let receive = match self.posted.take(envelope) {
            Some(receive) => {
                self.matched(receive, envelope, header.note, len, State::Landing { missing: len });
                receive
            }
            None => self.operations.insert(State::Assembling { header, missing: len }, Region::scratch(len).into()),
        };
        Landing { receive, offset: 0 }
    }

    /// The memory for up to `len` more bytes of a landing, if it is contiguous. They still count only once they land.
    pub(crate) fn room(&mut self, landing: &Landing, len: usize) -> Option<Region> {
        let operation = self.operations.get(landing.receive)?;
        let region = operation.buffer.contiguous().filter(|region| region.len() > landing.offset)?;
        matches!(operation.state, State::Landing { .. } | State::Assembling { .. })
            .then(|| region.slice(landing.offset, len.min(region.len() - landing.offset)))
    }

    pub(crate) fn land(&mut self, landing: &mut Landing, piece: View) {
        let Some(operation) = self.operations.get(landing.receive) else { return };
        let (State::Landing { missing } | State::Copying { missing } | State::Assembling { missing, .. }) =
            &mut operation.state
        else {
            return;
        };
        self.landings += 1;
        let room = operation.buffer.len().saturating_sub(landing.offset);
        let part = piece.slice(0, piece.len().min(room));
        match operation.buffer.contiguous().map(Region::span) {
            _ if room == 0 => {}
            // A socket has read a long piece straight into its place.
            Some(all) if all.view().as_ptr().wrapping_add(landing.offset) == part.as_ptr() => {}
            Some(all) if operation.outcome.len > VERY_LONG => {
                copy_past_caches(part, all.slice(landing.offset, part.len()))
            }
            Some(all) => copy_shared(part, all.slice(landing.offset, part.len())),
            None => operation.buffer.unpack(landing.offset, part),
        }
        landing.offset = landing.offset.saturating_add(piece.len());
        *missing = missing.saturating_sub(piece.len());
        match (operation.state, operation.buffer.contiguous()) {
            (State::Landing { missing: 0 }, _) => self.operations.complete(landing.receive),
            (State::Assembling { header, missing: 0 }, Some(region)) => {
                let content = Content::Assembled(region.clone());
                self.operations.remove(landing.receive);
                self.arrive(Message { envelope: Envelope::from_words(header.words), note: header.note, content });
            }
            _ => {}
        }
    }

    /// Ends a landing whose rest will never come.
    pub(crate) fn abandon(&mut self, landing: Landing, error: &Error) {
        match self.operations.state(landing.receive) {
            State::Assembling { .. } => _ = self.operations.remove(landing.receive),
            State::Landing { .. } => {
                self.operations.end(landing.receive, |outcome| outcome.error = Some(error.clone()))
            }
            _ => {}
        }
    }

    pub(crate) fn arrive(&mut self, message: Message) {
        match self.posted.take(message.envelope) {
            Some(receive) => self.pair(receive, message),
            None => self.keep(message),
        }
    }

    fn keep(&mut self, message: Message) {
        self.unexpected_bytes += message.footprint();
        self.unexpected.push(message.envelope, message);
    }

    fn pair(&mut self, receive: OperationId, Message { envelope, note, content }: Message) {
        match content {
            Content::Bytes(bytes) => self.deliver(receive, envelope, note, bytes[..].into()),
            Content::Assembled(region) => self.deliver(receive, envelope, note, region.view()),
            Content::Offer(offer, enclosure) if enclosure.len() == offer.len => {
                self.deliver(receive, envelope, note, enclosure[..].into());
                self.tell(offer.sender, Control::Done { send: offer.send, cancelled: false });
            }
            Content::Offer(offer, _) => {
                let len = self.matched(receive, envelope, note, offer.len, State::Copying { missing: offer.len });
                self.actions.push_back(Action::Fetch(Fetch { receive, offer, len }));
            }
        }
    }

    #[inline(always)]
    fn deliver(&mut self, receive: OperationId, envelope: Envelope, note: u32, body: View) {
        self.operations.finish(
            receive,
            #[inline(always)]
            |receive| {
                let len = receive.admit(envelope, note, body.len());
                receive.buffer.unpack(0, body.slice(0, len));
            },
        );
    }

    /// Notes which message a receive gets, whose data is yet to come. Returns how many of the `sent` bytes fit.
    fn matched(&mut self, id: OperationId, envelope: Envelope, note: u32, sent: usize, next: State) -> usize {
        let receive = self.operations.get(id).expect("a receive is taken off the queue before it is removed");
        receive.state = next;
        receive.admit(envelope, note, sent)
    }
}
