//! Two protocols, stepped against each other in orders that a seed picks.

use std::collections::VecDeque;

use tutti_base::{Class, JobId, ProcessId, error};
use tutti_mem::Region;

use super::{Action, Fragments, Protocol};
use crate::envelope::{ContextId, Envelope, Pattern};
use crate::frame::{self, Control, Frame, RemoteMemory, Transfer};
use crate::operation::{OperationId, Outcome, State};

const LEN: usize = 100;
const MEMORY: RemoteMemory = RemoteMemory { address: 1, key: 2 };
/// `None` is an eager send.
const TRANSFERS: [Option<Transfer>; 5] = [
    None,
    Some(Transfer::Payload),
    Some(Transfer::Get(MEMORY)),
    Some(Transfer::Cooperative(MEMORY)),
    Some(Transfer::Pipelined),
];

/// One message from the first side to the second.
struct Exchange {
    sides: [Protocol; 2],
    /// The frames on their way to each side.
    wires: [VecDeque<Frame>; 2],
    /// The frame whose payload is arriving, and how much of it has.
    arriving: Option<(Frame, Fragments, usize)>,
    send: OperationId,
    receive: Option<OperationId>,
    data: Vec<u8>,
    into: Region,
    random: fastrand::Rng,
}

fn process(side: usize) -> ProcessId {
    JobId::from_bits(1).process(side as u32)
}

impl Exchange {
    fn start(transfer: Option<Transfer>, room: usize, seed: u64) -> Exchange {
        let mut sides = [0, 1].map(|side| Protocol::new(process(side)));
        let data: Vec<u8> = (1..=LEN as u8).collect();
        let buffer = Region::copy_of(&data[..]).into();
        let envelope = Envelope::new(ContextId::from_seed(0), 0, 5);
        let send = match transfer {
            None => sides[0].queue(process(1), frame::eager(envelope, 9), buffer),
            Some(transfer) => sides[0].announce(process(1), envelope, 9, buffer, transfer),
        };
        let into = Region::copy_of(&vec![0; room][..]);
        let random = fastrand::Rng::with_seed(seed);
        Exchange { sides, wires: Default::default(), arriving: None, send, receive: None, data, into, random }
    }

    fn post_receive(&mut self) {
        let pattern = Pattern::new(ContextId::from_seed(0), None, None);
        self.receive = Some(self.sides[1].receive(pattern, self.into.clone().into()));
    }

    fn step(&mut self) {
        let side = self.random.usize(..2);
        match self.sides[side].actions.pop_front() {
            Some(Action::Send(_, frame)) => self.wires[1 - side].push_back(frame),
            // A get may fail, and leave the data to a pipeline.
            Some(Action::Fetch(fetch)) if fetch.rts.transfer != Transfer::Pipelined && self.random.bool() => {
                self.into.span().write(0, &self.data[..fetch.len]);
                self.sides[1].finish_fetch(fetch);
            }
            Some(Action::Fetch(fetch)) => self.sides[1].ask_for_pipeline(fetch),
            Some(Action::Revoke(_)) => unreachable!(),
            None => self.deliver(side),
        }
    }

    fn deliver(&mut self, side: usize) {
        if let Some((frame, mut fragments, done)) = self.arriving.take_if(|_| side == 1) {
            let fragment = Region::scratch(self.random.usize(1..=frame.payload_len() - done));
            frame.pack(done, fragment.span());
            self.sides[1].on_fragment(&mut fragments, fragment.view());
            if done + fragment.len() < frame.payload_len() {
                self.arriving = Some((frame, fragments, done + fragment.len()));
            } else {
                self.sides[0].operations.on_payload_sent(frame.send().unwrap());
            }
        } else if let Some(frame) = self.wires[side].pop_front() {
            let fragments = match frame.control {
                Some(words) => self.sides[side].on_control(Control::decode(frame.header, words).unwrap()),
                None => Some(self.sides[side].begin(frame.header, frame.payload_len())),
            };
            if let Some(fragments) = fragments {
                self.arriving = Some((frame, fragments, 0));
            }
        }
    }

    fn steps(&mut self, count: usize) {
        (0..count).for_each(|_| self.step());
    }

    fn send_outcome(&mut self) -> Option<Outcome> {
        self.sides[0].operations.take_if_done(self.send)
    }

    /// Checks all that a successful or truncated receive has stored.
    fn receive_outcome(&mut self) -> Option<Outcome> {
        let outcome = self.sides[1].operations.take_if_done(self.receive?)?;
        if !outcome.cancelled && outcome.error.as_ref().is_none_or(|error| error.class() == Class::Truncate) {
            let len = self.into.len().min(LEN);
            assert_eq!((outcome.tag, outcome.immediate, outcome.len), (5, 9, len));
            assert_eq!(outcome.error.is_some(), len < LEN);
            assert_eq!(self.into.view().to_vec()[..len], self.data[..len]);
        }
        Some(outcome)
    }

    fn assert_nothing_is_left(&self) {
        for side in &self.sides {
            assert!(side.has_empty_queues() && side.unexpected_bytes == 0 && !side.operations.is_any_owed());
        }
    }
}

/// Each transfer, with each room for the message, after each number of steps.
fn explore(check: impl Fn(Exchange, bool)) {
    for transfer in TRANSFERS {
        for room in [0, LEN / 2, LEN, 2 * LEN] {
            for seed in 0..300 {
                println!("{transfer:?} into {room} bytes with seed {seed}");
                let mut exchange = Exchange::start(transfer, room, seed);
                exchange.steps(seed as usize % 30);
                check(exchange, transfer.is_some());
            }
        }
    }
}

#[test]
fn a_message_arrives_whenever_its_receive_is_posted() {
    explore(|mut exchange, waits_for_match| {
        assert!(!waits_for_match || exchange.send_outcome().is_none());
        exchange.post_receive();
        exchange.steps(200);
        assert!(exchange.send_outcome().unwrap().error.is_none());
        assert!(!exchange.receive_outcome().unwrap().cancelled);
        exchange.assert_nothing_is_left();
    });
}

#[test]
fn a_cancelled_send_is_either_received_or_reported_as_cancelled() {
    explore(|mut exchange, _| {
        let is_receive_first = exchange.random.bool();
        if is_receive_first {
            exchange.post_receive();
        }
        let steps = exchange.random.usize(..10);
        exchange.steps(steps);
        exchange.sides[0].cancel(exchange.send);
        exchange.steps(steps);
        if !is_receive_first {
            exchange.post_receive();
        }
        exchange.steps(200);
        assert_eq!(exchange.send_outcome().unwrap().cancelled, exchange.receive_outcome().is_none());
        assert_eq!(exchange.sides[1].unexpected_bytes, 0);
    });
}

#[test]
fn a_cancelled_receive_leaves_its_message_to_the_next() {
    explore(|mut exchange, _| {
        exchange.post_receive();
        let steps = exchange.random.usize(..10);
        exchange.steps(steps);
        exchange.sides[1].cancel(exchange.receive.unwrap());
        exchange.steps(200);
        if exchange.receive_outcome().unwrap().cancelled {
            exchange.post_receive();
            exchange.steps(200);
            assert!(!exchange.receive_outcome().unwrap().cancelled);
        }
        assert!(exchange.send_outcome().is_some());
        exchange.assert_nothing_is_left();
    });
}

#[test]
fn a_death_at_any_step_leaves_no_wrong_result_and_no_wait_for_fragments() {
    explore(|mut exchange, _| {
        exchange.post_receive();
        let steps = exchange.random.usize(..20);
        exchange.steps(steps);
        let failure = error!(ProcFailed, "it has died");
        exchange.sides[0].operations.fail_sends(process(1), &failure);
        assert!(exchange.send_outcome().is_some());
        if let Some((_, fragments, _)) = exchange.arriving.take() {
            exchange.sides[1].abandon(fragments, &failure);
            let state = exchange.sides[1].operations.state(exchange.receive.unwrap());
            assert!(matches!(state, State::Posted | State::Done));
            assert!(!exchange.sides[1].operations.is_any_owed());
        }
        exchange.receive_outcome();
    });
}
