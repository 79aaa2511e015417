use fastrand::Rng;
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_mem::Region;

use crate::model::Model;
use crate::{for_seeds, noise, region};

fn for_models(seeds: u64, case: impl Fn(&mut Rng, &Model) + std::panic::RefUnwindSafe) {
    for_seeds(seeds, |rng| {
        let depth = rng.usize(0..4);
        let model = Model::random(rng, depth);
        case(rng, &model);
    });
}

fn some_range(rng: &mut Rng, len: usize) -> (usize, usize) {
    let offset = if rng.bool() { 0 } else { rng.usize(0..=len) };
    (offset, if rng.bool() { len - offset } else { rng.usize(0..=len - offset) })
}

/// Random memory that holds some items, their buffer, and the index in that memory of each packed byte.
fn place(rng: &mut Rng, model: &Model) -> (Region, Buffer, Vec<usize>) {
    let count = rng.usize(0..if model.elements.len() < 20 { 300 } else { 4 });
    let bytes = model.bytes(count);
    let low = *bytes.iter().min().unwrap_or(&0);
    let high = bytes.iter().max().map_or(0, |last| last + 1);
    let memory = region(&noise(rng, (high - low) as usize));
    let buffer = Buffer::within(&memory, -low, count, &model.datatype).unwrap();
    assert!(bytes.is_empty() || Buffer::within(&memory, 1 - low, count, &model.datatype).is_err());
    assert!(bytes.is_empty() || Buffer::within(&memory, -1 - low, count, &model.datatype).is_err());
    (memory, buffer, bytes.iter().map(|place| (place - low) as usize).collect())
}

fn overlaps(places: &[usize]) -> bool {
    let mut sorted = places.to_vec();
    sorted.sort_unstable();
    sorted.windows(2).any(|pair| pair[0] == pair[1])
}

#[test]
fn sizes_and_bounds_match_the_full_type_map() {
    for_models(3000, |_, model| {
        let datatype = &model.datatype;
        let bytes = model.bytes(1);
        assert_eq!(datatype.size(), bytes.len());
        assert_eq!((datatype.lower_bound(), datatype.upper_bound()), model.bounds.unwrap_or((0, 0)));
        assert_eq!(datatype.extent(), model.extent());
        assert_eq!(
            datatype.true_bounds(),
            *bytes.iter().min().unwrap_or(&0)..bytes.iter().max().map_or(0, |at| at + 1)
        );
    });
}

#[test]
fn elements_are_counted_in_any_prefix() {
    for_models(500, |_, model| {
        let mut bytes = 0;
        for (index, (_, size)) in model.elements.repeat(2).into_iter().enumerate().take(300) {
            assert_eq!(model.datatype.elements_in(bytes), Some(index));
            assert_eq!(model.datatype.size_of_elements(index), Some(bytes));
            assert!(size == 1 || model.datatype.elements_in(bytes + size - 1).is_none());
            bytes += size;
        }
    });
}

#[test]
fn cursor_gives_the_longest_runs_from_any_offset_also_after_a_trip() {
    for_models(2000, |rng, model| {
        let bytes = model.bytes(3);
        let (offset, len) = some_range(rng, bytes.len());
        let runs: Vec<_> = bytes[offset..][..len].chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len())).collect();
        let mut wire = Vec::new();
        model.datatype.encode(&mut wire);
        for datatype in [&model.datatype, &Datatype::decode(&wire).unwrap()] {
            assert_eq!(datatype.cursor(offset, len).unwrap().collect::<Vec<_>>(), runs);
        }
    });
}

#[test]
fn any_range_is_packed_and_unpacked_and_nothing_else_is_touched() {
    for_models(1500, |rng, model| {
        let (memory, buffer, places) = place(rng, model);
        assert_eq!(buffer.len(), places.len());
        let (offset, len) = some_range(rng, places.len());
        let places = &places[offset..][..len];
        let mut expected = memory.view().to_vec();
        let mut packed = vec![0; len];
        buffer.pack(offset, packed.as_mut_slice().into());
        assert_eq!(packed, places.iter().map(|at| expected[*at]).collect::<Vec<_>>());
        if !overlaps(places) {
            let fresh = noise(rng, len);
            buffer.unpack(offset, fresh.as_slice().into());
            for (place, byte) in places.iter().zip(fresh) {
                expected[*place] = byte;
            }
            assert_eq!(memory.view().to_vec(), expected);
        }
    });
}

#[test]
fn any_two_layouts_copy_into_each_other() {
    for_models(500, |rng, model| {
        let other = Model::random(rng, 1);
        let mut both = [place(rng, model), place(rng, &other)];
        both.sort_by_key(|(_, buffer, _)| buffer.len());
        let [(from, source, reads), (into, target, writes)] = both;
        if !overlaps(&writes) {
            let from = from.view().to_vec();
            let mut expected = into.view().to_vec();
            for (read, write) in reads.iter().zip(writes) {
                expected[write] = from[*read];
            }
            target.copy_from(&source);
            assert_eq!(into.view().to_vec(), expected);
        }
    });
}

#[test]
fn addresses_serve_as_displacements_from_a_null_origin() {
    let first = region(&[1, 2]);
    let second = region(&[3, 4]);
    let places = [&second, &first].map(|part| part.span().as_ptr().expose_provenance() as isize);
    let datatype = Datatype::BYTE.hindexed_block(2, &places).unwrap();
    // SAFETY: both regions outlive the buffer.
    let buffer = unsafe { Buffer::from_raw(std::ptr::null_mut(), 1, &datatype) }.unwrap();
    let mut packed = [0; 4];
    buffer.pack(0, packed.as_mut_slice().into());
    assert_eq!(packed, [3, 4, 1, 2]);
}

#[test]
fn bound_markers_stick_to_derived_types() {
    let fields = [(1, -3, Basic::Lb.into()), (1, 0, Basic::Int.into()), (1, 6, Basic::Ub.into())];
    let twice = Datatype::structure(&fields).unwrap().contiguous(2).unwrap();
    assert_eq!((twice.lower_bound(), twice.upper_bound(), twice.true_bounds()), (-3, 15, 0..13));
    assert_eq!(twice.uniform(), Some(Basic::Int));
}
