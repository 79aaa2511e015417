//! The predefined handles.

use super::description::abi;

pub(crate) struct NamedHandle {
    pub id: u32,
    pub name: &'static str,
    /// Its value in Fortran, in each ABI.
    integers: [i32; 3],
}

/// Sorted by number.
pub(crate) static NAMED_HANDLES: &[NamedHandle] = &include!(concat!(env!("OUT_DIR"), "/named_handles.rs"));

impl NamedHandle {
    pub fn integer(&self) -> i32 {
        self.integers[abi().column]
    }
}
