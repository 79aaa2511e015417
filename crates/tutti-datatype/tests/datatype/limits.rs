use tutti_base::Class;
use tutti_datatype::{Basic, Buffer, Datatype, MAX_DEPTH, Order};

use crate::for_seeds;
use crate::model::Model;

const INT: Datatype = Datatype::basic(Basic::Int);

#[test]
fn a_buffer_is_four_words() {
    assert_eq!(size_of::<Buffer>(), 4 * size_of::<usize>());
}

#[test]
fn huge_counts_are_never_unrolled() {
    let huge = INT.vector(1 << 25, 1, 2).unwrap().vector(1 << 25, 1, 3).unwrap();
    assert_eq!(huge.size(), 1 << 52);
    assert_eq!(huge.cursor(huge.size() - 4, 4).unwrap().collect::<Vec<_>>(), [(huge.extent() - 4, 4)]);
}

#[test]
fn overflow_and_bad_arguments_are_errors() {
    assert_eq!(INT.contiguous(1 << 62).unwrap_err().class(), Class::Count);
    assert_eq!(INT.hvector(3, 1, isize::MAX).unwrap_err().class(), Class::Count);
    assert_eq!(INT.hindexed(&[(1, isize::MIN), (1, 8)]).unwrap_err().class(), Class::Count);
    assert_eq!(INT.resized(1, isize::MAX).unwrap_err().class(), Class::Count);
    assert_eq!(INT.subarray(&[4], &[2], &[3], Order::C).unwrap_err().class(), Class::Arg);
    assert_eq!(Datatype::f90_real(Some(40), None).unwrap_err().class(), Class::Arg);
    assert_eq!(Datatype::f90_real(Some(7), None).unwrap().uniform(), Some(Basic::Real8));
}

#[test]
fn the_deepest_type_works_and_a_deeper_one_is_refused() {
    let grow = |inner: Datatype| Datatype::structure(&[(1, 0, Basic::Short.into()), (1, 8, inner)]);
    let deepest = (0..MAX_DEPTH).fold(INT.clone(), |inner, _| grow(inner).unwrap());
    let mut wire = Vec::new();
    deepest.encode(&mut wire);
    assert_eq!(Datatype::decode(&wire).unwrap().cursor(0, deepest.size()).unwrap().count(), MAX_DEPTH + 1);
    assert!(deepest.for_each_run(1, &mut |_, _| std::ops::ControlFlow::Continue(())).is_continue());
    assert_eq!(grow(deepest).unwrap_err().class(), Class::Type);
}

#[test]
fn a_type_that_is_used_twice_travels_once() {
    let double =
        |half: Datatype, _| Datatype::structure(&[(1, 0, half.clone()), (1, half.extent() + 4, half)]).unwrap();
    let mut wire = Vec::new();
    (0..40).fold(INT.clone(), double).encode(&mut wire);
    assert!(wire.len() < 4096);
    assert_eq!(Datatype::decode(&wire).unwrap().size(), 4 << 40);
}

#[test]
fn a_damaged_description_is_refused_or_stays_within_its_bounds() {
    for_seeds(3000, |rng| {
        let mut wire = Vec::new();
        Model::random(rng, 2).datatype.encode(&mut wire);
        assert!(Datatype::decode(&wire[..rng.usize(0..wire.len())]).is_err());
        for _ in 0..rng.usize(1..3) {
            let word = [isize::MIN, isize::MAX, -1, 0, rng.isize(0..120), 1 << rng.u8(0..63)][rng.usize(0..6)];
            let at = rng.usize(0..wire.len() / 8);
            wire[at * 8..][..8].copy_from_slice(&word.to_le_bytes());
        }
        if let Ok(datatype) = Datatype::decode(&wire) {
            let bounds = datatype.true_bounds();
            for (start, len) in datatype.cursor(0, datatype.size().min(999)).unwrap() {
                assert!(start >= bounds.start && start + len as isize <= bounds.end);
            }
        }
    });
}
