//! How places name a function to each other.

use std::any::type_name;
use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub name: Cow<'static, str>,
    /// The [`fingerprint`] of its types. A function that an optimisation pass has chosen is known by its name alone.
    pub types: Option<u32>,
}

impl Signature {
    pub fn of<A, R>(name: &'static str) -> Signature {
        Signature { name: name.into(), types: Some(fingerprint(types_of::<A, R>())) }
    }
}

pub fn types_of<A, R>() -> &'static str {
    type_name::<fn(A) -> R>()
}

/// An FNV-1a hash that leaves out the paths of modules, since a driver and its workers may be different crates.
pub fn fingerprint(types: &str) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    let mut before_path = hash;
    for byte in types.bytes() {
        hash = if byte == b':' { before_path } else { (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193) };
        if byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b'_' {
            before_path = hash;
        }
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_count_and_their_modules_do_not() {
        let point = fingerprint("fn(alloc::vec::Vec<driver::Point>) -> u8");
        assert_eq!(point, fingerprint("fn(Vec<my_worker::shapes::Point>) -> u8"));
        assert_ne!(point, fingerprint("fn(Vec<driver::Line>) -> u8"));
        assert_ne!(point, fingerprint("fn(Vec<driver::Point>) -> i8"));
    }
}
