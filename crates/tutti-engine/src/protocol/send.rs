//! The sender's side.

use tutti_base::ProcessId;
use tutti_datatype::Buffer;
use tutti_shm::Header;

use super::state::{Action, Protocol};
use crate::envelope::Envelope;
use crate::frame::{self, Control, Frame, Origin, Payload, Rts, Transfer};
use crate::operation::{OperationId, State};

impl Protocol {
    /// Starts an eager send whose transport could not take it at once.
    pub(crate) fn queue(&mut self, to: ProcessId, header: Header, buffer: Buffer) -> OperationId {
        let send = self.operations.insert(State::Queued { to }, Buffer::EMPTY);
        let payload = Some(Payload { send, len: buffer.len(), buffer });
        self.actions.push_back(Action::Send(to, Frame { header, control: None, payload }));
        send
    }

    /// Starts a send with an RTS.
    pub(crate) fn announce(
        &mut self,
        to: ProcessId,
        envelope: Envelope,
        immediate: u32,
        buffer: Buffer,
        transfer: Transfer,
    ) -> OperationId {
        let len = buffer.len();
        let (kept, payload) =
            if transfer == Transfer::Payload { (Buffer::EMPTY, Some(buffer)) } else { (buffer, None) };
        let send = self.operations.insert(State::Announced { to }, kept);
        self.last_announced = Some(send);
        let rts = Rts { origin: Origin { sender: self.me, send }, len, transfer };
        let mut frame = Control::Rts { envelope, immediate, rts }.encode();
        frame.payload = payload.map(|buffer| Payload { send, buffer, len });
        self.actions.push_back(Action::Send(to, frame));
        send
    }

    pub(super) fn on_cts(&mut self, send: OperationId, receive: OperationId, len: usize) {
        let Some(operation) = self.operations.get(send) else { return };
        let State::Announced { to } = operation.state else { return };
        operation.state = State::Queued { to };
        let buffer = operation.buffer.clone();
        let payload = Some(Payload { send, len: len.min(buffer.len()), buffer });
        self.actions.push_back(Action::Send(to, Frame { header: frame::data(receive, 0), control: None, payload }));
    }

    pub(super) fn on_fin(&mut self, send: OperationId, cancelled: bool) {
        if let State::Announced { .. } = self.operations.state(send) {
            self.operations.complete_with(send, |operation| {
                operation.outcome.cancelled = cancelled;
                operation.await_device();
            });
        }
    }

    /// Takes back a receive or an RTS that has not been matched.
    pub(crate) fn cancel(&mut self, id: OperationId) {
        match self.operations.state(id) {
            State::Posted => {
                self.posted.remove(id);
                self.operations.complete_with(id, |operation| operation.outcome.cancelled = true);
            }
            State::Announced { to } => self.send_control(to, Control::Cancel(Origin { sender: self.me, send: id })),
            _ => {}
        }
    }
}
