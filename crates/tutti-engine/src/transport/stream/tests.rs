use tutti_base::JobId;
use tutti_mem::{Region, View};

use super::{Decoder, SendQueue};
use crate::frame::{self, CONTROL_BYTES, Frame, Payload};
use crate::operation::OperationId;
use crate::protocol::Protocol;
use crate::{ContextId, Envelope, Pattern};

fn protocol() -> Protocol {
    Protocol::new(JobId::from_bits(1).process(0))
}

#[test]
fn messages_survive_any_cuts_in_the_stream() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let context = ContextId::from_seed(seed);
        let mut queue = SendQueue::default();
        let mut messages = Vec::new();
        for _ in 0..12 {
            let len = random.usize(0..200_000) >> random.u32(0..18);
            let message: Vec<u8> = (0..len).map(|index| (index + len) as u8).collect();
            let payload = Some(Payload { send: OperationId(0), buffer: Region::copy_of(&message[..]).into(), len });
            queue.push(Frame { header: frame::eager(Envelope::new(context, 0, 0), 0), control: None, payload });
            messages.push(message);
        }
        queue.set_congested(true);
        let mut decoder = Decoder::default();
        let mut sender = protocol();
        let mut receiver = protocol();
        while !queue.is_written() {
            let write = |parts: &[View]| {
                let len = parts[0].len().min(1 + (random.usize(..50_000) >> random.u32(0..16)));
                decoder.feed(parts[0].slice(0, len), &mut receiver).map(|()| len)
            };
            queue.flush(usize::MAX, &mut sender.operations, write).unwrap();
        }
        for message in &messages {
            let into = Region::scratch(message.len());
            let receive = receiver.receive(Pattern::new(context, None, None), into.clone().into());
            assert!(receiver.operations.is_done(receive) && into.view().to_vec() == *message, "seed {seed}");
        }
        assert!(decoder.is_congested());
        assert_eq!(decoder.frame_bytes(), queue.frame_bytes());
    }
}

#[test]
fn noise_is_refused_or_ignored() {
    let mut refusals = 0;
    for seed in 0..20_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut word =
            || [random.u64(0..8), CONTROL_BYTES as u64, random.u64(0..200), random.u64(..)][random.usize(0..4)];
        let noise: Vec<u8> = (0..64).flat_map(|_| word().to_le_bytes()).collect();
        if Decoder::default().feed(noise[..].into(), &mut protocol()).is_err() {
            refusals += 1;
        }
    }
    assert!((1..20_000).contains(&refusals));
}

#[test]
fn an_acknowledgement_of_bytes_that_were_never_sent_is_refused() {
    let mut queue = SendQueue::default();
    assert!(queue.acknowledge(1, &mut protocol().operations).is_err());
    assert!(!queue.resume_from(1, &mut protocol().operations));
}
