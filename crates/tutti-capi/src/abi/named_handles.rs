//! The predefined handles.

use super::description::{Abi, PREDEFINED_IDS};

pub(crate) struct NamedHandle {
    pub id: u32,
    pub name: &'static str,
    /// Its value in Fortran, in each ABI.
    pub integers: [i32; 3],
}

/// Sorted by number.
pub(crate) static NAMED_HANDLES: &[NamedHandle] = &include!(concat!(env!("OUT_DIR"), "/named_handles.rs"));

static INTEGERS: [[i32; PREDEFINED_IDS]; 3] = {
    let mut integers = [[-1; PREDEFINED_IDS]; 3];
    let mut rest = NAMED_HANDLES;
    while let [named, others @ ..] = rest {
        let id = named.id as usize;
        [integers[0][id], integers[1][id], integers[2][id]] = named.integers;
        rest = others;
    }
    integers
};

impl Abi {
    /// The value in Fortran of the predefined handle with a number, or -1 if there is none.
    #[inline(always)]
    pub(crate) fn predefined_integer(self, id: usize) -> i32 {
        INTEGERS[self as usize][id]
    }
}
