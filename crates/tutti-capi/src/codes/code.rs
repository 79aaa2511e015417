//! An error code, which may reach a library of another ABI than the one that it comes from.

use std::fmt;

use crate::abi::{Abi, Constant};
use crate::constant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code {
    pub number: i32,
    pub abi: Abi,
}

impl Code {
    pub fn new(number: i32, abi: Abi) -> Code {
        Code { number, abi }
    }

    pub fn is_success(self) -> bool {
        self.number == 0
    }

    /// Its name and its constant, if it is a predefined class.
    pub(super) fn as_class(self) -> Option<&'static (&'static str, Constant)> {
        constant::ERROR_CLASSES.iter().find(|(_, known)| known.get(self.abi) == self.number)
    }

    /// How far it is past `MPI_ERR_LASTCODE`. For a code that the program has added, that is the same in every ABI.
    pub(super) fn offset(self) -> i32 {
        self.number.saturating_sub(constant::ERR_LASTCODE.get(self.abi))
    }

    pub(super) fn at_offset(offset: i32, abi: Abi) -> Code {
        Code::new(constant::ERR_LASTCODE.get(abi).saturating_add(offset), abi)
    }

    /// The number for the same error.
    pub fn number_in(self, abi: Abi) -> i32 {
        if abi == self.abi || self.is_success() {
            self.number
        } else if self.offset() >= 0 {
            Code::at_offset(self.offset(), abi).number
        } else {
            self.as_class().map_or(constant::ERR_UNKNOWN, |(_, class)| *class).get(abi)
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.number.fmt(out)
    }
}
