//! What each predefined operation does, and to which types (MPI 5.0, section 6.9.2).
//!
//! Like other implementations, this takes characters and bytes for small integers.

use std::ops::{BitAnd, BitOr, BitXor};

use half::{bf16, f16};

use super::kernel::{BLOCK, Kernel, Rule, scalar, vector};
use super::number::{Complex, Extended, Number, Quad};
use super::op::Op;
use crate::basic::{Basic, Format, Kind};

macro_rules! rules {
    ($($name:ident [$($bounds:tt)*] |$a:ident, $b:ident| $value:expr;)*) => {$(
        struct $name;

        impl<T: Copy + $($bounds)*> Rule<T> for $name {
            #[inline]
            fn combine($a: T, $b: T) -> T { $value }
        }
    )*};
}

rules! {
    Sum [Number] |a, b| a.plus(b);
    Prod [Number] |a, b| a.times(b);
    Min [PartialOrd] |a, b| if a < b { a } else { b };
    Max [PartialOrd] |a, b| if a > b { a } else { b };
    Band [BitAnd<Output = T>] |a, b| a & b;
    Bor [BitOr<Output = T>] |a, b| a | b;
    Bxor [BitXor<Output = T>] |a, b| a ^ b;
    Land [From<bool> + PartialEq] |a, b| T::from(truth(a) & truth(b));
    Lor [From<bool> + PartialEq] |a, b| T::from(truth(a) | truth(b));
    Lxor [From<bool> + PartialEq] |a, b| T::from(truth(a) ^ truth(b));
}

#[inline]
fn truth<T: From<bool> + PartialEq>(value: T) -> bool {
    value != T::from(false)
}

/// A value and its index, packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Pair<V, I> {
    value: V,
    index: I,
}

/// `MPI_MAXLOC` or `MPI_MINLOC`. Of equal values, the lower index wins.
struct Locate<const MAX: bool>;

impl<V: Copy + PartialOrd, I: Copy + PartialOrd, const MAX: bool> Rule<Pair<V, I>> for Locate<MAX> {
    #[inline]
    fn combine(left: Pair<V, I>, right: Pair<V, I>) -> Pair<V, I> {
        // The fields are packed, so they must be copied to be compared.
        let Pair { value: left_value, index: left_index } = left;
        let Pair { value: right_value, index: right_index } = right;
        let is_better = if MAX { left_value > right_value } else { left_value < right_value };
        if is_better || (left_value == right_value && left_index < right_index) { left } else { right }
    }
}

/// Picks among the rules that are named like operations. The second word names the loop.
macro_rules! pick {
    ($op:ident, $loop:ident $type:ty: $($rule:ident),*) => {
        match $op { $(Op::$rule => Some(pick!(@$loop $type, $rule) as Kernel),)* _ => None }
    };
    (@vector $type:ty, $rule:ty) => { vector::<$type, $rule, { BLOCK / size_of::<$type>() }> };
    (@scalar $type:ty, $rule:ty) => { scalar::<$type, $rule> };
}

/// The kernel of an operation that computes, if it is defined for the type.
#[inline]
pub(super) fn kernel(op: Op, basic: Basic) -> Option<Kernel> {
    let row = TABLE.rows[basic as u8 as usize];
    let column = TABLE.columns[op as usize];
    TABLE.kernels[row as usize][column as usize]
}

/// All that `choose` can answer, which takes 8 ns itself. The low byte of a handle leads to its row or column.
struct Table {
    rows: [u8; 256],
    columns: [u8; 64],
    kernels: [[Option<Kernel>; Op::ALL.len()]; Basic::ALL.len()],
}

static TABLE: Table = {
    let mut table = Table { rows: [0; _], columns: [0; _], kernels: [[None; _]; _] };
    let mut cell = 0;
    while cell < Basic::ALL.len() * Op::ALL.len() {
        let row = cell / Op::ALL.len();
        let column = cell % Op::ALL.len();
        let basic = Basic::ALL[row];
        let op = Op::ALL[column];
        table.rows[basic as u8 as usize] = row as u8;
        table.columns[op as usize] = column as u8;
        table.kernels[row][column] = choose(op, basic);
        cell += 1;
    }
    table
};

const fn choose(op: Op, basic: Basic) -> Option<Kernel> {
    // Only the order of integers depends on their sign, so the other rules are shared.
    let is_ordering = matches!(op, Op::Min | Op::Max);
    let is_logical = matches!(op, Op::Land | Op::Lor | Op::Lxor);
    match basic.kind() {
        Kind::Real(Format::Double) => pick!(op, vector f64: Sum, Prod, Min, Max),
        Kind::Real(Format::Single) => pick!(op, vector f32: Sum, Prod, Min, Max),
        Kind::Real(Format::Half) => pick!(op, scalar f16: Sum, Prod, Min, Max),
        Kind::Real(Format::Bfloat16) => pick!(op, scalar bf16: Sum, Prod, Min, Max),
        Kind::Real(Format::Extended) => pick!(op, scalar Extended: Sum, Prod, Min, Max),
        Kind::Real(Format::Quad) => pick!(op, scalar Quad: Sum, Prod, Min, Max),
        Kind::Complex(Format::Double) => pick!(op, vector Complex<f64>: Sum, Prod),
        Kind::Complex(Format::Single) => pick!(op, vector Complex<f32>: Sum, Prod),
        Kind::Complex(Format::Half) => pick!(op, scalar Complex<f16>: Sum, Prod),
        Kind::Complex(Format::Bfloat16) => pick!(op, scalar Complex<bf16>: Sum, Prod),
        Kind::Complex(Format::Extended) => pick!(op, scalar Complex<Extended>: Sum, Prod),
        Kind::Complex(Format::Quad) => pick!(op, scalar Complex<Quad>: Sum, Prod),
        Kind::Signed if is_ordering => match basic.size() {
            1 => pick!(op, vector i8: Min, Max),
            2 => pick!(op, vector i16: Min, Max),
            4 => pick!(op, vector i32: Min, Max),
            8 => pick!(op, vector i64: Min, Max),
            _ => pick!(op, scalar i128: Min, Max),
        },
        Kind::Logical if !is_logical => None,
        Kind::Signed | Kind::Unsigned | Kind::Logical => match basic.size() {
            1 => pick!(op, vector u8: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            2 => pick!(op, vector u16: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            4 => pick!(op, vector u32: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            8 => pick!(op, vector u64: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            _ => pick!(op, scalar u128: Sum, Prod, Band, Bor, Bxor, Land, Lor, Lxor),
        },
        Kind::Pair(value, index) => match (value.kind(), value.size(), index.kind()) {
            (Kind::Signed, 2, _) => locate::<i16, i32>(op),
            (Kind::Signed, 4, _) => locate::<i32, i32>(op),
            (Kind::Signed, _, _) => locate::<i64, i32>(op),
            (Kind::Real(Format::Single), _, Kind::Signed) => locate::<f32, i32>(op),
            (Kind::Real(Format::Double), _, Kind::Signed) => locate::<f64, i32>(op),
            (Kind::Real(Format::Single), _, _) => locate::<f32, f32>(op),
            (Kind::Real(Format::Double), _, _) => locate::<f64, f64>(op),
            (Kind::Real(Format::Extended), _, _) => locate::<Extended, i32>(op),
            (Kind::Real(Format::Quad), _, _) => locate::<Quad, i32>(op),
            _ => None,
        },
        Kind::Marker => None,
    }
}

const fn locate<V: Copy + PartialOrd, I: Copy + PartialOrd>(op: Op) -> Option<Kernel> {
    match op {
        Op::Minloc => Some(scalar::<Pair<V, I>, Locate<false>>),
        Op::Maxloc => Some(scalar::<Pair<V, I>, Locate<true>>),
        _ => None,
    }
}
