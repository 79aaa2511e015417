//! The types that gfortran's `selected_real_kind` and `selected_int_kind` pick.

use tutti_base::{Result, ensure, error};

use crate::basic::{Basic, Format, Kind};
use crate::combiner::Combiner;
use crate::datatype::Recipe;

/// Precisions and ranges are in decimal digits.
struct RealKind {
    precision: isize,
    range: isize,
    real: Basic,
    complex: Basic,
}

const REAL_KINDS: [RealKind; 4] = [
    RealKind { precision: 6, range: 37, real: Basic::Real4, complex: Basic::Complex8 },
    RealKind { precision: 15, range: 307, real: Basic::Real8, complex: Basic::Complex16 },
    RealKind {
        precision: if matches!(Basic::LongDouble.kind(), Kind::Real(Format::Extended)) { 18 } else { 15 },
        range: 4931,
        real: Basic::LongDouble,
        complex: Basic::CLongDoubleComplex,
    },
    RealKind { precision: 33, range: 4931, real: Basic::Real16, complex: Basic::Complex32 },
];

pub(super) fn selected_kind(recipe: &Recipe) -> Result<Basic> {
    let is_given = recipe.numbers.iter().any(|number| *number != Recipe::UNDEFINED);
    ensure!(is_given, Arg, "neither a precision nor a range is given");
    let kind = match (recipe.combiner, &recipe.numbers[..]) {
        (Combiner::F90Integer, &[range]) => integer_kind(range),
        (Combiner::F90Real, &[precision, range]) => real_kind(precision, range).map(|kind| kind.real),
        (Combiner::F90Complex, &[precision, range]) => real_kind(precision, range).map(|kind| kind.complex),
        _ => None,
    };
    kind.ok_or_else(|| error!(Arg, "no Fortran kind has the precision and range {:?}", recipe.numbers))
}

fn real_kind(precision: isize, range: isize) -> Option<RealKind> {
    REAL_KINDS.into_iter().find(|kind| precision <= kind.precision && range <= kind.range)
}

fn integer_kind(range: isize) -> Option<Basic> {
    match range {
        ..=2 => Some(Basic::Integer1),
        3..=4 => Some(Basic::Integer2),
        5..=9 => Some(Basic::Integer4),
        10..=18 => Some(Basic::Integer8),
        19..=38 => Some(Basic::Integer16),
        _ => None,
    }
}
