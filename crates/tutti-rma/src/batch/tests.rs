//! Batches against a model that moves one byte at a time, and against noise.

use fastrand::Rng;
use tutti_datatype::{Basic, Buffer, Datatype, Op, Reducer};
use tutti_mem::Region;

use super::{Batch, Refusal, execute};
use crate::memory::Exposed;
use crate::op::{Access, Action, Operation, Target};

const WINDOW_BYTES: usize = 1 << 20;

fn noise(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    random.fill(&mut bytes);
    bytes
}

/// Up to some batches' worth of items, which do not overlap, within half the window.
fn random_layout(random: &mut Rng, basic: Basic) -> (usize, Datatype) {
    let item = Datatype::from(basic);
    let most = 4000 >> random.u32(..12);
    let blocks = random.usize(1..=most);
    let block_len = random.usize(1..4);
    match random.u8(..4) {
        0 => (blocks * block_len * 2, item),
        1 => (1, item.vector(blocks, block_len, 5).unwrap()),
        2 => (1, item.vector(blocks, block_len, -5).unwrap()),
        _ => {
            let starts = Vec::from_iter((0..blocks).map(|block| (7 * block + random.usize(..4)) as isize));
            (1, item.indexed_block(block_len, &starts).unwrap())
        }
    }
}

fn random_action(random: &mut Rng) -> (Action, Basic) {
    match random.u8(..7) {
        0 => (Action::Put, Basic::Int32),
        1 => (Action::Get, Basic::DoubleInt),
        2 => (Action::Accumulate(Op::Sum), Basic::Uint64),
        3 => (Action::Accumulate(Op::Maxloc), Basic::ShortInt),
        4 => (Action::Accumulate(Op::Replace), Basic::LongInt),
        5 => (Action::Accumulate(Op::NoOp), Basic::Int32),
        _ => (Action::CompareAndSwap, Basic::Byte),
    }
}

/// The offset of each packed byte.
fn places(target: Target) -> Vec<usize> {
    let runs = target.datatype.cursor(0, target.count * target.datatype.size()).unwrap();
    runs.flat_map(|(offset, len)| (0..len).map(move |byte| (target.displacement + offset) as usize + byte)).collect()
}

/// What the packed bytes `old` become.
fn update(action: Action, basic: Basic, operands: &[u8], old: &[u8]) -> Vec<u8> {
    let mut new = old.to_vec();
    match action {
        Action::Get => {}
        Action::Put => new[..operands.len()].copy_from_slice(operands),
        Action::CompareAndSwap if &operands[old.len()..] == old => new.copy_from_slice(&operands[..old.len()]),
        Action::CompareAndSwap => {}
        Action::Accumulate(op) => {
            let reducer = Reducer::new(op, &basic.into()).unwrap();
            reducer.apply(operands.into(), old[..operands.len()].into(), (&mut new[..operands.len()]).into());
        }
    }
    new
}

fn run(batch: &mut Batch, memory: &Exposed) {
    let (records, results) = batch.records_and_results();
    execute(records, results, memory).unwrap();
    batch.finish().unwrap();
}

#[test]
fn operations_of_any_size_and_layout_do_what_the_model_does() {
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let mut model = noise(&mut random, WINDOW_BYTES);
        let window = Region::copy_of(&model[..]);
        let memory = Exposed::Fixed(window.clone());
        let mut batch = Batch::default();
        let mut fetched = Vec::new();
        for _ in 0..40 {
            let (action, basic) = random_action(&mut random);
            let is_swap = action == Action::CompareAndSwap;
            let (count, datatype) = match is_swap {
                true => (1 << random.u32(..17), basic.into()),
                false => random_layout(&mut random, basic),
            };
            let displacement = (WINDOW_BYTES / 2 + random.usize(..64)) as isize;
            let target = Target { rank: 0, displacement, count, datatype: &datatype };
            let places = places(target);
            let old = Vec::from_iter(places.iter().map(|place| model[*place]));
            let items =
                if random.bool() { old.len() / basic.size() } else { random.usize(..=old.len() / basic.size()) };
            let operands = match action {
                Action::Get => Vec::new(),
                Action::CompareAndSwap if random.bool() => [noise(&mut random, count), old.clone()].concat(),
                Action::CompareAndSwap => noise(&mut random, 2 * count),
                _ => noise(&mut random, items * basic.size()),
            };
            for (place, byte) in places.iter().zip(update(action, basic, &operands, &old)) {
                model[*place] = byte;
            }
            let mut result = Buffer::EMPTY;
            if action == Action::Get || is_swap || action.is_atomic() && random.bool() {
                result = Region::scratch(old.len()).into();
                fetched.push((result.clone(), old));
            }
            let access = Access { action, origin: Region::copy_of(&operands[..]).into(), result };
            let operation = Operation::new(&access, target).unwrap();
            let mut done = batch.add(&operation, 0).unwrap();
            while done < operation.len {
                assert!(!batch.is_empty(), "seed {seed}");
                run(&mut batch, &memory);
                done = batch.add(&operation, done).unwrap();
            }
            if batch.records().len() + batch.results_len() > Batch::CAPACITY {
                assert!(is_swap, "seed {seed}");
                run(&mut batch, &memory);
            }
        }
        run(&mut batch, &memory);
        assert!(window.view().to_vec() == model, "seed {seed}");
        assert!(fetched.iter().all(|(result, old)| result.packed().view().to_vec() == *old), "seed {seed}");
    }
}

#[test]
fn a_damaged_batch_touches_nothing_outside_the_window() {
    const LEN: usize = 2000;
    let mut random = Rng::with_seed(0);
    let arena = Region::try_zeroed(3 * LEN).unwrap();
    let memory = Exposed::Fixed(arena.slice(LEN, LEN));
    let results = Region::scratch(LEN);
    let mut outcomes = Vec::new();
    for _ in 0..20_000 {
        let mut batch = Batch::default();
        for _ in 0..2 {
            let (action, basic) = random_action(&mut random);
            let datatype = match action != Action::CompareAndSwap && random.bool() {
                true => Datatype::from(basic).vector(4, 1, random.isize(-9..9)).unwrap(),
                false => basic.into(),
            };
            let origin = Region::copy_of(&vec![0x5a; action.operands() * datatype.size()][..]).into();
            let access = Access { action, origin, result: Region::scratch(datatype.size()).into() };
            let target =
                Target { rank: 0, displacement: random.isize(-50..LEN as isize), count: 1, datatype: &datatype };
            batch.add(&Operation::new(&access, target).unwrap(), 0).unwrap();
        }
        let mut bytes = batch.records().to_vec();
        for _ in 0..random.u8(..4) {
            let place = random.usize(..bytes.len());
            bytes[place] = [0, 1, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..6)];
        }
        bytes.truncate(if random.u8(..8) == 0 { random.usize(..bytes.len()) } else { bytes.len() });
        outcomes.push(execute(bytes[..].into(), results.span(), &memory));
    }
    let bytes = arena.view().to_vec();
    assert!(bytes[..LEN].iter().chain(&bytes[2 * LEN..]).all(|byte| *byte == 0));
    assert!(
        [Ok(()), Err(Refusal::OutOfRange), Err(Refusal::Malformed)].iter().all(|outcome| outcomes.contains(outcome))
    );
}

#[test]
fn a_plain_or_evenly_spaced_access_takes_a_few_words_beside_its_data() {
    let overhead = |count: usize, datatype: Datatype| {
        let origin: Buffer = Region::scratch(count * datatype.size()).into();
        let access = Access { action: Action::Put, origin, result: Buffer::EMPTY };
        let mut batch = Batch::default();
        let target = Target { rank: 0, displacement: 0, count, datatype: &datatype };
        batch.add(&Operation::new(&access, target).unwrap(), 0).unwrap();
        batch.records().len() - access.origin.len()
    };
    assert_eq!(overhead(1000, Basic::Uint64.into()), 24);
    assert_eq!(overhead(1, Datatype::from(Basic::Uint64).vector(1000, 1, 3).unwrap()), 48);
}
