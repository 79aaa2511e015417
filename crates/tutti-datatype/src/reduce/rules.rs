//! What each predefined operation does, and to which types (MPI 5.0, section 6.9.2).
//!
//! Like other implementations, this takes characters and bytes for small integers.

use std::ops::{BitAnd, BitOr, BitXor};

use half::{bf16, f16};

use super::Op;
use super::kernel::{BLOCK, Kernel, Rule, scalar, vector};
use super::number::{Complex, Extended, Number, Quad};
use crate::basic::{Basic, Format, Kind};

macro_rules! rules {
    ($($name:ident [$($bounds:tt)*] |$a:ident, $b:ident| $value:expr;)*) => {$(
        struct $name;

        impl<T: Copy + $($bounds)*> Rule<T> for $name {
            #[inline(always)]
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

#[inline(always)]
fn truth<T: From<bool> + PartialEq>(value: T) -> bool {
    value != T::from(false)
}

/// A value and its index, packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Pair<V, I>(V, I);

/// `MPI_MAXLOC` or `MPI_MINLOC`. Of equal values, the lower index wins.
struct Locate<const MAX: bool>;

impl<V: Copy + PartialOrd, I: Copy + PartialOrd, const MAX: bool> Rule<Pair<V, I>> for Locate<MAX> {
    #[inline(always)]
    fn combine(left: Pair<V, I>, right: Pair<V, I>) -> Pair<V, I> {
        let (Pair(a, i), Pair(b, j)) = (left, right);
        let better = if MAX { a > b } else { a < b };
        if better || (a == b && i < j) { left } else { right }
    }
}

/// Picks among the rules that are named like operations. `fast` asks for vector code.
macro_rules! pick {
    ($op:ident, $speed:ident $type:ty: $($rule:ident),*) => {
        match $op { $(Op::$rule => Some(pick!(@$speed $type, $rule) as Kernel),)* _ => None }
    };
    (@fast $type:ty, $rule:ty) => { vector::<$type, $rule, { BLOCK / size_of::<$type>() }> };
    (@plain $type:ty, $rule:ty) => { scalar::<$type, $rule> };
}

/// The kernel of an operation that computes, if it is defined for the type.
#[inline]
pub(super) fn kernel(op: Op, basic: Basic) -> Option<Kernel> {
    TABLE.kernels[TABLE.rows[basic as u8 as usize] as usize][TABLE.columns[op as usize] as usize]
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
        let (row, column) = (cell / Op::ALL.len(), cell % Op::ALL.len());
        let (basic, op) = (Basic::ALL[row], Op::ALL[column]);
        table.rows[basic as u8 as usize] = row as u8;
        table.columns[op as usize] = column as u8;
        table.kernels[row][column] = choose(op, basic);
        cell += 1;
    }
    table
};

const fn choose(op: Op, basic: Basic) -> Option<Kernel> {
    // Only the order of integers depends on their sign, so the other rules are shared.
    let (ordering, logical) = (matches!(op, Op::Min | Op::Max), matches!(op, Op::Land | Op::Lor | Op::Lxor));
    match basic.kind() {
        Kind::Real(Format::Double) => pick!(op, fast f64: Sum, Prod, Min, Max),
        Kind::Real(Format::Single) => pick!(op, fast f32: Sum, Prod, Min, Max),
        Kind::Real(Format::Half) => pick!(op, plain f16: Sum, Prod, Min, Max),
        Kind::Real(Format::Bfloat16) => pick!(op, plain bf16: Sum, Prod, Min, Max),
        Kind::Real(Format::Extended) => pick!(op, plain Extended: Sum, Prod, Min, Max),
        Kind::Real(Format::Quad) => pick!(op, plain Quad: Sum, Prod, Min, Max),
        Kind::Complex(Format::Double) => pick!(op, fast Complex<f64>: Sum, Prod),
        Kind::Complex(Format::Single) => pick!(op, fast Complex<f32>: Sum, Prod),
        Kind::Complex(Format::Half) => pick!(op, plain Complex<f16>: Sum, Prod),
        Kind::Complex(Format::Bfloat16) => pick!(op, plain Complex<bf16>: Sum, Prod),
        Kind::Complex(Format::Extended) => pick!(op, plain Complex<Extended>: Sum, Prod),
        Kind::Complex(Format::Quad) => pick!(op, plain Complex<Quad>: Sum, Prod),
        Kind::Signed if ordering => match basic.size() {
            1 => pick!(op, fast i8: Min, Max),
            2 => pick!(op, fast i16: Min, Max),
            4 => pick!(op, fast i32: Min, Max),
            8 => pick!(op, fast i64: Min, Max),
            _ => pick!(op, plain i128: Min, Max),
        },
        Kind::Logical if !logical => None,
        Kind::Signed | Kind::Unsigned | Kind::Logical => match basic.size() {
            1 => pick!(op, fast u8: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            2 => pick!(op, fast u16: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            4 => pick!(op, fast u32: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            8 => pick!(op, fast u64: Sum, Prod, Min, Max, Band, Bor, Bxor, Land, Lor, Lxor),
            _ => pick!(op, plain u128: Sum, Prod, Band, Bor, Bxor, Land, Lor, Lxor),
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
