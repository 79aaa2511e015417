//! The name that a program gives to a communicator, a datatype or a window.

use std::ffi::CStr;

use tutti_base::Result;
use tutti_sys::Lock;

use crate::argument::{Out, OutString};

/// Bytes in the program's own encoding.
#[derive(Default)]
pub struct Name(Lock<Vec<u8>>);

impl Name {
    pub fn new(name: &str) -> Name {
        Name(Lock::new(name.into()))
    }

    /// The body of `MPI_Comm_set_name` and its like. Trailing blanks do not count, but leading ones do.
    pub fn set(&self, name: &CStr) {
        let mut bytes = name.to_bytes();
        while let [rest @ .., b' '] = bytes {
            bytes = rest;
        }
        *self.0.lock() = bytes.into();
    }

    /// The body of `MPI_Comm_get_name` and its like.
    pub fn get(&self, name: OutString, length: Out<usize>) -> Result {
        length.set(name.write(&*self.0.lock())?)
    }

    /// For messages.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into()
    }
}
