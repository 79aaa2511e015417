//! Numbers that differ between Fortran and C.

use tutti_base::Class;

use super::memory::{integer_at, load, store};
use crate::abi::Abi;
use crate::{codes, constant};

/// The index of a request, which Fortran counts from 1. A call that fails may have found one all the same.
pub struct Index {
    address: usize,
    from_zero: i32,
}

impl Index {
    pub fn new(address: usize, abi: Abi) -> Index {
        Index { address, from_zero: constant::UNDEFINED.get(abi) }
    }

    pub fn pointer(&mut self) -> *mut i32 {
        &raw mut self.from_zero
    }

    pub unsafe fn finish(self) {
        store(self.address, if self.from_zero >= 0 { self.from_zero + 1 } else { self.from_zero });
    }
}

/// The same for an array of them, whose length is at `count`, after a call that has returned `code`.
pub unsafe fn count_from_one(indices: usize, count: usize, code: i32, abi: Abi) {
    if code == 0 || code == codes::of(Class::InStatus, abi).number {
        for place in 0..load::<i32>(count) {
            let address = integer_at(indices, place as usize);
            store(address, load::<i32>(address) + 1);
        }
    }
}

/// Addresses as C has them, in place of the default integers of MPI-1. Only a single one is ever a result.
pub struct NarrowAddresses {
    address: usize,
    wide: Vec<i64>,
}

impl NarrowAddresses {
    pub unsafe fn new(address: usize, count: usize) -> NarrowAddresses {
        let wide = (0..count).map(|index| load::<i32>(integer_at(address, index)).into()).collect();
        NarrowAddresses { address, wide }
    }

    pub fn pointer(&mut self) -> *mut i64 {
        self.wide.as_mut_ptr()
    }

    pub unsafe fn finish(self) {
        store(self.address, self.wide[0] as i32);
    }
}
