//! Control frames, and payloads that a transport delivers in fragments.

use tutti_base::Error;
use tutti_mem::{Region, View};
use tutti_shm::Header;

use super::message::{Content, Message};
use super::state::{Action, Protocol};
use crate::envelope::Envelope;
use crate::frame::{self, Control, Origin, Transfer};
use crate::operation::{OperationId, State};

/// A longer message would only push other data out of the caches.
const LONGEST_CACHED: usize = 8 << 20;

/// Where the rest of a payload goes.
#[derive(Clone, Copy)]
pub(crate) struct Fragments {
    receive: OperationId,
    offset: usize,
    /// The send that waits for a FIN.
    origin: Option<Origin>,
}

impl Protocol {
    /// Says where the frame's payload goes, if it has one.
    pub(crate) fn on_control(&mut self, control: Control) -> Option<Fragments> {
        match control {
            Control::Rts { envelope, immediate, rts } if rts.transfer == Transfer::Payload && rts.len > 0 => {
                let fragments = self.begin(frame::eager(envelope, immediate), rts.len);
                return Some(Fragments { origin: Some(rts.origin), ..fragments });
            }
            Control::Rts { envelope, immediate, rts } => {
                self.on_message(Message { envelope, immediate, content: Content::Announced(rts) });
            }
            Control::Cts { send, receive, len } => self.on_cts(send, receive, len),
            Control::Fin { send, cancelled } => self.on_fin(send, cancelled),
            Control::Cancel(origin) => self.on_cancel(origin),
            Control::Revoke(context) => self.actions.push_back(Action::Revoke(context)),
        }
        None
    }

    /// An RTS has come in one piece with its payload.
    pub(crate) fn on_control_with_payload(&mut self, control: Control, payload: View) {
        let Control::Rts { envelope, immediate, rts } = control else { return };
        match self.posted.take(envelope) {
            Some(receive) => {
                self.deliver(receive, envelope, immediate, payload);
                self.send_fin(rts.origin, false);
            }
            None => {
                let content = Content::Long(Region::copy_of(payload), Some(rts.origin));
                self.keep(Message { envelope, immediate, content });
            }
        }
    }

    /// An eager or data frame has come in one piece.
    pub(crate) fn on_whole(&mut self, header: Header, payload: View) {
        if header.kind == frame::EAGER {
            self.on_eager(Envelope::from_words(header.words), header.immediate, payload);
        } else {
            let mut fragments = self.begin(header, payload.len());
            self.on_fragment(&mut fragments, payload);
        }
    }

    /// Starts an eager or data frame whose `len` bytes, at least one, follow through [`Protocol::on_fragment`].
    pub(crate) fn begin(&mut self, header: Header, len: usize) -> Fragments {
        if header.kind == frame::DATA {
            return Fragments { receive: OperationId(header.words[0]), offset: header.words[1] as usize, origin: None };
        }
        let envelope = Envelope::from_words(header.words);
        let receive = match self.posted.take(envelope) {
            Some(receive) => {
                self.admit(receive, envelope, header.immediate, len, State::Receiving { missing: len });
                receive
            }
            None => self.operations.insert(State::Reassembling { header, missing: len }, Region::scratch(len).into()),
        };
        Fragments { receive, offset: 0, origin: None }
    }

    /// The memory for up to `len` more bytes, if it is contiguous. They still count only in [`Protocol::on_fragment`].
    pub(crate) fn destination(&mut self, fragments: &Fragments, len: usize) -> Option<Region> {
        let operation = self.operations.get(fragments.receive)?;
        let region = operation.buffer.contiguous().filter(|region| region.len() > fragments.offset)?;
        matches!(operation.state, State::Receiving { .. } | State::Reassembling { .. })
            .then(|| region.slice(fragments.offset, len.min(region.len() - fragments.offset)))
    }

    pub(crate) fn on_fragment(&mut self, fragments: &mut Fragments, fragment: View) {
        let offset = fragments.offset;
        fragments.offset = offset.saturating_add(fragment.len());
        let Some(operation) = self.operations.get(fragments.receive) else {
            // The receive was given up, but its sender must not wait for ever.
            if let Some(origin) = fragments.origin.take() {
                self.send_fin(origin, false);
            }
            return;
        };
        let (State::Receiving { missing } | State::Getting { missing } | State::Reassembling { missing, .. }) =
            &mut operation.state
        else {
            return;
        };
        self.fragments += 1;
        *missing = missing.saturating_sub(fragment.len());
        let fitting = fragment.slice(0, fragment.len().min(operation.buffer.len().saturating_sub(offset)));
        match operation.buffer.contiguous().map(Region::span) {
            _ if fitting.is_empty() => {}
            // A socket has read a long fragment straight into its place.
            Some(whole) if whole.view().as_ptr().wrapping_add(offset) == fitting.as_ptr() => {}
            Some(whole) if operation.outcome.len > LONGEST_CACHED => {
                whole.slice(offset, fitting.len()).copy_past_caches(fitting);
            }
            _ => {
                operation.buffer.start_pipeline();
                operation.buffer.unpack(offset, fitting);
            }
        }
        match operation.state {
            State::Receiving { missing: 0 } => {
                self.operations.complete(fragments.receive);
                if let Some(origin) = fragments.origin {
                    self.send_fin(origin, false);
                }
            }
            State::Reassembling { header, missing: 0 } => {
                let content = Content::Long(operation.buffer.packed(), fragments.origin);
                self.operations.remove(fragments.receive);
                self.on_message(Message {
                    envelope: Envelope::from_words(header.words),
                    immediate: header.immediate,
                    content,
                });
            }
            _ => {}
        }
    }

    /// Ends a payload whose rest will never come.
    pub(crate) fn abandon(&mut self, fragments: Fragments, error: &Error) {
        match self.operations.state(fragments.receive) {
            State::Reassembling { .. } => self.operations.remove(fragments.receive),
            State::Receiving { .. } => self.operations.fail(fragments.receive, error),
            _ => {}
        }
    }
}
