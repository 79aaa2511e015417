//! The receiver's side: matching, and what follows a match.

use std::task::Waker;

use tutti_datatype::Buffer;
use tutti_mem::View;

use super::message::{Content, Message};
use super::state::{Action, Fetch, Protocol};
use crate::envelope::{ContextId, Envelope, Pattern};
use crate::frame::{Control, Origin};
use crate::operation::{OperationId, Outcome, State};

impl Protocol {
    #[inline(always)]
    pub(crate) fn receive(&mut self, pattern: Pattern, buffer: Buffer) -> OperationId {
        let receive = self.operations.insert(State::Posted, buffer);
        if self.unexpected.is_empty() || !self.match_unexpected(receive, pattern) {
            self.posted.push(pattern, receive);
        }
        receive
    }

    pub(crate) fn receive_message(&mut self, message: Message, buffer: Buffer) -> OperationId {
        let receive = self.operations.insert(State::Posted, buffer);
        self.pair(receive, message);
        receive
    }

    pub(crate) fn probe(&mut self, pattern: Pattern) -> Option<Outcome> {
        self.unexpected.peek(pattern).map(Message::describe)
    }

    #[inline]
    pub(crate) fn take_message(&mut self, pattern: Pattern) -> Option<Message> {
        self.unexpected.take(pattern).inspect(|message| self.unexpected_bytes -= message.footprint())
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.unexpected.iter()
    }

    pub(crate) fn take_all_messages(&mut self) -> Vec<Message> {
        self.unexpected_bytes = 0;
        self.unexpected.take_all()
    }

    /// Has the next unexpected message in a context wake a task.
    pub(crate) fn watch(&mut self, context: ContextId, waker: &Waker) {
        let wakers = self.watchers.entry(context).or_default();
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
    }

    pub(crate) fn wake_watchers(&mut self, context: ContextId) {
        for waker in self.watchers.remove(&context).unwrap_or_default() {
            waker.wake();
        }
    }

    /// Has the sender send the data in frames.
    pub(crate) fn ask_for_pipeline(&mut self, Fetch { receive, rts, len }: Fetch) {
        if let Some(operation) = self.operations.get(receive) {
            operation.state = State::Receiving { missing: len };
        }
        self.send_control(rts.origin.sender, Control::Cts { send: rts.origin.send, receive, len });
    }

    /// The data has come without frames.
    pub(crate) fn finish_fetch(&mut self, fetch: Fetch) {
        self.operations.complete(fetch.receive);
        self.send_fin(fetch.rts.origin, false);
    }

    /// A whole eager message has come.
    #[inline(always)]
    pub(crate) fn on_eager(&mut self, envelope: Envelope, immediate: u32, body: View) {
        match self.posted.take(envelope) {
            Some(receive) => self.deliver(receive, envelope, immediate, body),
            None => self.on_unexpected(envelope, immediate, body),
        }
    }

    /// A message has come whose data is not in a transport's hands.
    pub(crate) fn on_message(&mut self, message: Message) {
        match self.posted.take(message.envelope) {
            Some(receive) => self.pair(receive, message),
            None => self.keep(message),
        }
    }

    pub(super) fn on_cancel(&mut self, origin: Origin) {
        if let Some(message) = self.unexpected.take_by_key(Some(origin), Message::origin) {
            self.unexpected_bytes -= message.footprint();
            self.send_fin(origin, true);
        }
    }

    /// Notes which message a receive gets, whose data is yet to come. Returns how many of the `sent` bytes fit.
    pub(super) fn admit(
        &mut self,
        id: OperationId,
        envelope: Envelope,
        immediate: u32,
        sent: usize,
        next: State,
    ) -> usize {
        let receive = self.operations.get(id).expect("a receive is taken off the queue before it is removed");
        receive.state = next;
        receive.admit(envelope, immediate, sent)
    }

    #[inline(never)]
    fn match_unexpected(&mut self, receive: OperationId, pattern: Pattern) -> bool {
        let Some(message) = self.take_message(pattern) else { return false };
        self.pair(receive, message);
        true
    }

    #[inline(never)]
    fn on_unexpected(&mut self, envelope: Envelope, immediate: u32, body: View) {
        self.keep(Message::eager(envelope, immediate, body));
    }

    #[inline]
    pub(super) fn keep(&mut self, message: Message) {
        if !self.watchers.is_empty() {
            self.wake_watchers(message.context());
        }
        self.unexpected_bytes += message.footprint();
        self.unexpected.push(message.envelope, message);
    }

    fn pair(&mut self, receive: OperationId, Message { envelope, immediate, content }: Message) {
        match content {
            Content::Short(bytes) => self.deliver(receive, envelope, immediate, bytes[..].into()),
            Content::Long(region, origin) => {
                self.deliver(receive, envelope, immediate, region.view());
                if let Some(origin) = origin {
                    self.send_fin(origin, false);
                }
            }
            Content::Announced(rts) => {
                let len = self.admit(receive, envelope, immediate, rts.len, State::Getting { missing: rts.len });
                let fetch = Fetch { receive, rts, len };
                if len == 0 {
                    self.finish_fetch(fetch);
                } else {
                    self.actions.push_back(Action::Fetch(fetch));
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn deliver(&mut self, receive: OperationId, envelope: Envelope, immediate: u32, body: View) {
        self.operations.complete_with(
            receive,
            #[inline(always)]
            |receive| {
                let len = receive.admit(envelope, immediate, body.len());
                receive.buffer.unpack(0, body.slice(0, len));
                receive.await_device();
            },
        );
    }
}
