use std::sync::Arc;

use fastrand::Rng;
use tutti_base::Class;
use tutti_datatype::{Basic, Datatype, Op, Reducer, UserOp};

use crate::{for_seeds, noise, region};

/// Reduces at a random alignment, into other memory and into each operand.
fn check(rng: &mut Rng, reducer: &Reducer, left: &[u8], right: &[u8], expected: &[u8]) {
    for target in 0..3 {
        let skew = if rng.bool() { 0 } else { rng.usize(0..16) };
        let mut contents = [left, right, &vec![0; left.len()]].map(|bytes| [&vec![7; skew], bytes, &[7]].concat());
        let memory = contents.each_ref().map(|bytes| region(bytes));
        let spans = memory.each_ref().map(|memory| memory.span().slice(skew, left.len()));
        reducer.apply(spans[0].view(), spans[1].view(), spans[target]);
        contents[target][skew..][..left.len()].copy_from_slice(expected);
        assert_eq!(memory.map(|memory| memory.view().to_vec()), contents);
    }
}

/// Compares a kernel with `model`, on values that `draw` picks and `bytes` encodes.
fn compare<T: Copy>(
    rng: &mut Rng,
    (op, basic): (Op, Basic),
    draw: impl Fn(&mut Rng) -> T,
    bytes: impl Fn(T) -> Vec<u8>,
    model: impl Fn(T, T) -> T,
) {
    let count = if rng.bool() { rng.usize(0..3) } else { rng.usize(0..150) };
    let pairs: Vec<_> = (0..count).map(|_| (draw(rng), draw(rng))).collect();
    let all = |pick: &dyn Fn(T, T) -> T| pairs.iter().flat_map(|(a, b)| bytes(pick(*a, *b))).collect::<Vec<_>>();
    check(rng, &Reducer::new(op, &basic.into()).unwrap(), &all(&|a, _| a), &all(&|_, b| b), &all(&model));
}

fn integer(op: Op, a: i128, b: i128) -> i128 {
    match op {
        Op::Sum => a.wrapping_add(b),
        Op::Prod => a.wrapping_mul(b),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Band => a & b,
        Op::Bor => a | b,
        Op::Bxor => a ^ b,
        Op::Land => (a != 0 && b != 0).into(),
        Op::Lor => (a != 0 || b != 0).into(),
        Op::Lxor => ((a != 0) != (b != 0)).into(),
        Op::Replace => a,
        _ => b,
    }
}

/// A small whole number in the format of a real type.
fn real(basic: Basic, value: i128) -> Vec<u8> {
    let (exponent_bits, fraction_bits, shown) = match basic {
        Basic::Real2 => (5, 10, 0),
        Basic::Bfloat16 | Basic::CBf16 => (8, 7, 0),
        Basic::Float => (8, 23, 0),
        Basic::Double => (11, 52, 0),
        Basic::LongDouble if cfg!(target_arch = "x86_64") => (15, 63, 1),
        _ => (15, 112, 0),
    };
    let bits = value.unsigned_abs().checked_ilog2().map_or(0, |log| {
        let fraction = (value.unsigned_abs() << (fraction_bits - log)) % (1 << (fraction_bits + shown));
        let head = u128::from(value < 0) << exponent_bits | ((1 << (exponent_bits - 1)) - 1 + u128::from(log));
        head << (fraction_bits + shown) | fraction
    });
    bits.to_le_bytes()[..basic.size()].to_vec()
}

#[test]
fn integer_kernels_match_scalar_code() {
    use Basic::*;
    for_seeds(6, |rng| {
        for basic in [Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Uint64, Integer16] {
            let unused = 128 - 8 * basic.size();
            let signed = !basic.name().contains("UINT");
            let any = |rng: &mut Rng| if signed { rng.i128(..) >> unused } else { (rng.u128(..) >> unused) as i128 };
            let draw = |rng: &mut Rng| if rng.u8(0..4) == 0 { 0 } else { any(rng) };
            for &op in Op::ALL.iter().filter(|op| !matches!(op, Op::Minloc | Op::Maxloc)) {
                compare(rng, (op, basic), draw, |n| n.to_le_bytes()[..basic.size()].to_vec(), |a, b| integer(op, a, b));
            }
        }
    });
}

#[test]
fn bfloat16_kernels_match_scalar_code() {
    // The product of two such numbers is exact in eight bits.
    let draw = |rng: &mut Rng| rng.i128(1..16) * if rng.bool() { 1 } else { -1 };
    for_seeds(6, |rng| {
        for basic in [Basic::Bfloat16, Basic::CBf16] {
            for op in [Op::Sum, Op::Prod, Op::Min, Op::Max] {
                compare(rng, (op, basic), draw, |value| real(basic, value), |left, right| integer(op, left, right));
            }
        }
    });
}

#[test]
fn real_and_complex_kernels_match_scalar_code() {
    use Basic::*;
    let kinds = [
        (Real2, Complex4),
        (Float, Complex8),
        (Double, Complex16),
        (LongDouble, CLongDoubleComplex),
        (Real16, Complex32),
    ];
    let draw = |rng: &mut Rng| rng.i128(1..30) * if rng.bool() { 1 } else { -1 };
    for_seeds(6, |rng| {
        for (basic, complex) in kinds {
            for op in [Op::Sum, Op::Prod, Op::Min, Op::Max] {
                compare(rng, (op, basic), draw, |n| real(basic, n), |a, b| integer(op, a, b));
            }
            let draw = |rng: &mut Rng| (draw(rng), draw(rng));
            let bytes = |(a, b)| [real(basic, a), real(basic, b)].concat();
            compare(rng, (Op::Sum, complex), draw, bytes, |a, b| (a.0 + b.0, a.1 + b.1));
            compare(rng, (Op::Prod, complex), draw, bytes, |a, b| (a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0));
        }
    });
}

#[test]
fn of_equal_values_the_lower_index_is_located() {
    use Basic::*;
    let encode = |basic: Basic, n: i128| match basic {
        Short | Int | Long | Integer => n.to_le_bytes()[..basic.size()].to_vec(),
        Real => real(Float, n),
        DoublePrecision => real(Double, n),
        _ => real(basic, n),
    };
    for_seeds(4, |rng| {
        for pair in
            [FloatInt, DoubleInt, LongInt, TwoInt, ShortInt, LongDoubleInt, TwoReal, TwoDoublePrecision, TwoInteger]
        {
            let (value, index) = pair.members().unwrap();
            let draw = |rng: &mut Rng| (rng.i128(-2..2), rng.i128(-9..9));
            let bytes = |(a, b)| [encode(value, a), encode(index, b)].concat();
            compare(rng, (Op::Minloc, pair), draw, bytes, |a, b| a.min(b));
            compare(rng, (Op::Maxloc, pair), draw, bytes, |a, b| if (-a.0, a.1) < (-b.0, b.1) { a } else { b });
        }
    });
}

#[test]
fn undefined_pairs_are_refused() {
    let mixed = Datatype::structure(&[(1, 0, Basic::Int.into()), (1, 4, Basic::Float.into())]).unwrap();
    let pairs =
        [(Op::Band, Basic::Double), (Op::Max, Basic::Complex), (Op::Sum, Basic::CBool), (Op::Maxloc, Basic::Int)];
    for (op, datatype) in pairs.map(|(op, basic)| (op, basic.into())).into_iter().chain([(Op::Sum, mixed)]) {
        assert_eq!(Reducer::new(op, &datatype).unwrap_err().class(), Class::Op);
    }
    assert_eq!(Reducer::new(Op::Sum, &Datatype::basic(Basic::Int).vector(2, 1, 2).unwrap()).unwrap().unit(), 4);
}

/// Subtracts 32-bit words, which it finds by its datatype.
struct Subtract(Datatype);

impl UserOp for Subtract {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        let runs = self.0.cursor(0, count * self.0.size()).unwrap();
        for at in runs.flat_map(|(start, len)| (start..start + len as isize).step_by(4)) {
            let input = input.wrapping_offset(at).cast::<u32>();
            let inout = inout.wrapping_offset(at).cast::<u32>();
            assert!(input.is_aligned() && inout.is_aligned());
            // SAFETY: these are words of the items that the caller passes.
            unsafe { *inout = (*input).wrapping_sub(*inout) };
        }
    }
}

#[test]
fn a_user_operation_sees_aligned_items_in_order() {
    let int = Datatype::basic(Basic::Int);
    let column = int.vector(3, 1, 5).unwrap();
    let others = [int.hindexed(&[(2, -24)]), column.resized(0, 4), column.resized(0, -48), Ok(column), Ok(int)];
    let types = others.map(Result::unwrap);
    for_seeds(30, |rng| {
        let datatype = rng.choice(&types).unwrap();
        let len = datatype.size() * rng.usize(0..2000);
        let left = noise(rng, len);
        let right = noise(rng, len);
        let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect::<Vec<_>>();
        let expected = words(&left).into_iter().zip(words(&right)).flat_map(|(a, b)| a.wrapping_sub(b).to_le_bytes());
        let reducer = Reducer::user(Arc::new(Subtract(datatype.clone())), false, datatype);
        check(rng, &reducer, &left, &right, &expected.collect::<Vec<_>>());
    });
}

#[test]
fn a_user_operation_is_not_given_operands_that_overlap_in_part() {
    let int = Datatype::basic(Basic::Int);
    let reducer = Reducer::user(Arc::new(Subtract(int.clone())), false, &int);
    let memory = region([10u32, 20, 30].map(u32::to_ne_bytes).as_flattened());
    let right = region([1u32, 2].map(u32::to_ne_bytes).as_flattened());
    reducer.apply(memory.view().slice(0, 8), right.view(), memory.span().slice(4, 8));
    assert_eq!(memory.view().to_vec(), [10u32, 9, 18].map(u32::to_ne_bytes).as_flattened());
}
