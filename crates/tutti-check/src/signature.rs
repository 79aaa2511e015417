//! Type signatures, in a form that travels with a message.

use std::fmt;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use tutti_base::Instrument;
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_mem::Region;

/// What a buffer of the program's is labelled with.
#[derive(Clone)]
pub enum Elements {
    Mpi(Datatype),
    /// By the name of the type.
    Rust(&'static str),
}

/// Labels the memory of items of a Rust program, under `--check`.
#[inline(always)]
pub fn label_items<T>(region: Region) -> Region {
    if Instrument::Check.is_on() { region.labelled(Elements::Rust(std::any::type_name::<T>())) } else { region }
}

/// The form in its upper two bits, and the rest in the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature(pub(crate) u32);

const FORM_SHIFT: u32 = Signature::BITS - 2;
const VALUE_MASK: u32 = (1 << FORM_SHIFT) - 1;

#[derive(Clone, Copy)]
enum Form {
    Any,
    Uniform(Basic),
    /// A number of Rust's, which matches every type that is stored like it.
    Number(Basic),
    /// With a hash.
    Mixed(u32),
}

/// Rust programs receive anything as `u8`, so that is missing.
const NUMBERS: [(&str, Basic); 11] = [
    ("i8", Basic::Int8),
    ("i16", Basic::Int16),
    ("u16", Basic::Uint16),
    ("i32", Basic::Int32),
    ("u32", Basic::Uint32),
    ("i64", Basic::Int64),
    ("u64", Basic::Uint64),
    ("isize", Basic::Int64),
    ("usize", Basic::Uint64),
    ("f32", Basic::Float),
    ("f64", Basic::Double),
];

impl Signature {
    pub(crate) const BITS: u32 = 19;
    /// It matches every other.
    pub const ANY: Signature = Signature(0);

    /// The signature of a buffer's first `len` bytes.
    pub fn of(buffer: &Buffer, len: usize) -> Signature {
        match buffer.label() {
            Some(Elements::Mpi(datatype)) => Signature::of_datatype(datatype, len),
            Some(Elements::Rust(name)) if len > 0 => {
                let element = name.trim_start_matches('[').split(';').next();
                let number = NUMBERS.iter().find(|(name, _)| Some(*name) == element);
                number.map_or(Signature::ANY, |(_, basic)| Signature::new(Form::Number(*basic)))
            }
            _ => Signature::ANY,
        }
    }

    pub fn of_datatype(datatype: &Datatype, len: usize) -> Signature {
        if let Some(basic) =
            datatype.as_basic().filter(|basic| len > 0 && *basic != Basic::Packed && basic.members().is_none())
        {
            return Signature::new(Form::Uniform(basic));
        }
        let mut runs = Runs::default();
        let mut bytes_left = len;
        let _ = datatype.for_each_run(len.div_ceil(datatype.size().max(1)), &mut |basic, count| {
            let bytes = bytes_left.min(count * basic.size());
            runs.add(basic, bytes);
            bytes_left -= bytes;
            if bytes_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        Signature::new(runs.finish())
    }

    fn new(form: Form) -> Signature {
        Signature(match form {
            Form::Any => 0,
            Form::Uniform(basic) => 1 << FORM_SHIFT | basic as u32,
            Form::Number(basic) => 2 << FORM_SHIFT | basic as u32,
            Form::Mixed(hash) => 3 << FORM_SHIFT | (hash ^ hash >> FORM_SHIFT) & VALUE_MASK,
        })
    }

    fn form(self) -> Form {
        let value = self.0 & VALUE_MASK;
        match (self.0 >> FORM_SHIFT, Basic::from_number(value as usize)) {
            (1, Some(basic)) => Form::Uniform(basic),
            (2, Some(basic)) => Form::Number(basic),
            (3, _) => Form::Mixed(value),
            _ => Form::Any,
        }
    }

    pub fn matches(self, other: Signature) -> bool {
        match (self.form(), other.form()) {
            (Form::Any, _) | (_, Form::Any) => true,
            (Form::Number(number), Form::Uniform(basic)) | (Form::Uniform(basic), Form::Number(number)) => {
                basic == Basic::Byte || number.is_stored_like(basic)
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.form() {
            Form::Any => out.write_str("any type"),
            Form::Uniform(basic) => out.write_str(basic.name()),
            Form::Number(basic) => {
                out.write_str(NUMBERS.iter().find(|(_, known)| *known == basic).map_or("a number", |(name, _)| name))
            }
            Form::Mixed(hash) => write!(out, "mixed types (signature {hash:05x})"),
        }
    }
}

/// Datatypes with one signature may cut it into different runs, so this joins adjacent ones of a type.
#[derive(Default)]
struct Runs {
    last: Option<(Basic, usize)>,
    /// Of those before the last, if there are any.
    hash: Option<u32>,
    has_packed: bool,
}

impl Runs {
    fn add(&mut self, basic: Basic, bytes: usize) {
        self.has_packed |= basic == Basic::Packed;
        match &mut self.last {
            _ if bytes == 0 => {}
            Some((last, len)) if *last == basic => *len += bytes,
            last => {
                if let Some(run) = last.replace((basic, bytes)) {
                    self.hash = Some(mix(self.hash.unwrap_or(0), run));
                }
            }
        }
    }

    fn finish(self) -> Form {
        match (self.last, self.hash) {
            (Some((basic, _)), None) if !self.has_packed => Form::Uniform(basic),
            (Some(run), Some(hash)) if !self.has_packed => Form::Mixed(mix(hash, run)),
            _ => Form::Any,
        }
    }
}

fn mix(hash: u32, (basic, bytes): (Basic, usize)) -> u32 {
    const FNV_PRIME: u32 = 0x0100_0193;
    (hash ^ basic as u32).wrapping_mul(FNV_PRIME).wrapping_add(bytes as u32).rotate_left(13)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_basic(basic: Basic, len: usize) -> Signature {
        Signature::of_datatype(&basic.into(), len)
    }

    fn of_rust(name: &'static str) -> Signature {
        Signature::of(&Region::scratch(24).labelled(Elements::Rust(name)).into(), 24)
    }

    #[test]
    fn only_the_sequence_of_predefined_types_counts() {
        assert!(of_basic(Basic::TwoInt, 16).matches(of_basic(Basic::Int, 16)));
        assert!(of_basic(Basic::DoubleInt, 8).matches(of_basic(Basic::Double, 8)));
        assert!(of_basic(Basic::Packed, 12).matches(of_basic(Basic::DoubleInt, 12)));
        assert!(!of_basic(Basic::DoubleInt, 12).matches(of_basic(Basic::LongInt, 12)));
        assert!(!of_basic(Basic::Int, 4).matches(of_basic(Basic::Float, 4)));
    }

    #[test]
    fn a_number_of_rust_matches_the_types_that_are_stored_like_it() {
        assert!(of_rust("[[f64; 1]; 3]").matches(of_rust("f64")));
        assert!(of_rust("i32").matches(of_basic(Basic::Integer, 24)));
        assert!(of_rust("app::Particle").matches(of_rust("f64")));
        assert!(!of_rust("u64").matches(of_rust("f64")));
        assert!(!of_rust("i64").matches(of_basic(Basic::Double, 24)));
    }
}
