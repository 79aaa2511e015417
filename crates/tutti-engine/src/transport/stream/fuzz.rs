//! Feeds a stream whatever frames a fuzzer chooses, while sends and receives are under way.

use tutti_base::{JobId, error};
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_mem::Region;
use zerocopy::IntoBytes;

use super::decoder::Decoder;
use super::send_queue::SendQueue;
use super::wire::{STATUS, WireHeader};
use crate::envelope::{ContextId, Envelope, Pattern};
use crate::frame::{self, CONTROL_BYTES, Transfer};
use crate::fuzz_input::Input;
use crate::protocol::{Action, Protocol};

const LENS: [usize; 4] = [0, 100, 20_000, 40_000];
/// So many bytes lie before, after and in the middle of a buffer.
const GUARD_LEN: usize = 64;
const GUARD: u8 = 0xa5;
const MOST_STEPS: usize = 200;

/// Panics if anything but a receive's buffer is written. Says whether one was.
pub fn frames(bytes: &[u8]) -> bool {
    let mut input = Input(bytes);
    let peer = JobId::from_bits(0).process(1);
    let mut protocol = Protocol::new(JobId::from_bits(0).process(0));
    let mut decoder = Decoder::default();
    let mut queue = SendQueue::default();
    let context = ContextId::from_seed(0);
    let envelope = Envelope::new(context, 1, 0);
    let mut receives = Vec::new();
    let mut sent = Vec::new();
    let mut operations = Vec::new();
    for _ in 0..MOST_STEPS {
        let mut arriving = Vec::new();
        match input.byte() % 8 {
            _ if input.is_empty() => break,
            0 => {
                let guarded = Guarded::new(&mut input);
                operations.push(protocol.receive(Pattern::new(context, None, None), guarded.buffer.clone()));
                receives.push(guarded);
            }
            1 => {
                let guarded = Guarded::new(&mut input);
                operations.push(protocol.announce(peer, envelope, 0, guarded.buffer.clone(), Transfer::Pipelined));
                sent.push(guarded);
            }
            2 if !operations.is_empty() => protocol.cancel(operations[usize::from(input.byte()) % operations.len()]),
            3 => {
                let len = input.byte().into();
                arriving = input.bytes(len).to_vec();
            }
            _ => arriving = next_frame(&mut input, envelope),
        }
        let piece_len = if input.byte() < 128 { usize::MAX } else { 1 + arriving.len() / 3 };
        let taken = feed(&mut decoder, &arriving, piece_len, &mut protocol);
        if taken.and(queue.acknowledge(decoder.acknowledged(), &mut protocol.operations)).is_err() {
            break;
        }
        while let Some(action) = protocol.actions.pop_front() {
            match action {
                Action::Send(_, frame) => queue.push(frame),
                Action::Fetch(fetch) => protocol.ask_for_pipeline(fetch),
                Action::Revoke(_) => {}
            }
        }
        let write = |parts: &[tutti_mem::View]| Ok(parts.iter().map(|part| part.to_vec().len()).sum());
        queue.flush(usize::MAX, &mut protocol.operations, write).expect("no write fails");
    }
    decoder.abandon(&error!(ProcFailed, "the input has ended"), &mut protocol);
    assert!(!sent.iter().any(Guarded::is_written), "a send's buffer has been written");
    receives.iter().filter(|guarded| guarded.is_written()).count() > 0
}

/// It is near enough to a real frame to be taken now and then.
fn next_frame(input: &mut Input, envelope: Envelope) -> Vec<u8> {
    let kind = match input.byte() {
        byte @ ..240 => byte % 10,
        240..250 => STATUS,
        _ => input.byte(),
    };
    let words = if input.byte() < 128 { envelope.words() } else { [input.number(), input.number()] };
    let mut control = Vec::new();
    let mut len = input.number();
    if !matches!(kind, frame::EAGER | frame::DATA | STATUS) {
        control = [input.number(), input.number(), len, input.number(), input.number()].map(u64::to_le_bytes).concat();
        debug_assert_eq!(control.len(), CONTROL_BYTES);
        len *= u64::from(input.byte() < 64);
    }
    let header = WireHeader {
        kind,
        flags: input.byte(),
        reserved: [0; 2],
        immediate: u32::from(input.byte()).into(),
        words: words.map(Into::into),
        body_len: len.wrapping_add(control.len() as u64).into(),
        acknowledged: if input.byte() < 224 { 0 } else { input.number() }.into(),
    };
    [header.as_bytes(), &control, &vec![!GUARD; len.min(1 << 16) as usize]].concat()
}

/// As a transport does, it puts long bodies straight in their place.
fn feed(decoder: &mut Decoder, mut bytes: &[u8], piece_len: usize, protocol: &mut Protocol) -> std::io::Result<()> {
    while !bytes.is_empty() {
        let into = decoder.destination(protocol).unwrap_or_else(|| Region::scratch(bytes.len()));
        let (piece, rest) = bytes.split_at(piece_len.min(into.len()).min(bytes.len()));
        into.span().write(0, piece);
        decoder.feed(into.view().slice(0, piece.len()), protocol)?;
        bytes = rest;
    }
    Ok(())
}

/// A buffer in two halves, perhaps with a gap, in memory that shows every write.
struct Guarded {
    memory: Region,
    buffer: Buffer,
    half: usize,
    gap: usize,
}

impl Guarded {
    fn new(input: &mut Input) -> Guarded {
        let choice = usize::from(input.byte());
        let half = LENS[choice / 2 % LENS.len()] / 2;
        let gap = choice % 2 * GUARD_LEN;
        let memory = Region::copy_of(&vec![GUARD; 2 * GUARD_LEN + 2 * half + gap][..]);
        let blocks = [(half, GUARD_LEN as isize), (half, (GUARD_LEN + half + gap) as isize)];
        let datatype = Datatype::from(Basic::Byte).hindexed(&blocks).expect("the blocks are small");
        let buffer = Buffer::within(&memory, 0, 1, &datatype).expect("the blocks lie within");
        Guarded { memory, buffer, half, gap }
    }

    /// Panics if the guards are.
    fn is_written(&self) -> bool {
        let bytes = self.memory.view().to_vec();
        let guards = [(0, GUARD_LEN), (GUARD_LEN + self.half, self.gap), (bytes.len() - GUARD_LEN, GUARD_LEN)];
        for (start, len) in guards {
            assert!(bytes[start..start + len] == [GUARD; GUARD_LEN][..len], "a frame has written outside a buffer");
        }
        bytes != vec![GUARD; bytes.len()]
    }
}

#[test]
fn bad_frames_write_nothing_outside_a_buffer() {
    assert!((0..5000).filter(|seed| frames(&crate::fuzz_input::noise(*seed))).count() > 100);
}
