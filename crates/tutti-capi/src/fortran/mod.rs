//! What the generated Fortran entries convert their arguments with. Fortran passes everything by address.
//!
//! Every function here has the contract of [`FromC::from_c`]: its address is what a Fortran program has passed for a
//! parameter of that kind.
#![allow(unsafe_op_in_unsafe_fn)]

mod choice;
mod procedures;
mod sentinels;
mod text;

use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut as at;

pub use choice::Choice;
pub use procedures::procedure;
pub use sentinels::{integers, status};
pub use text::{Room, Text, Texts};

use crate::handle::{from_integer, to_integer};
use crate::prelude::*;

/// Which interface has made a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Classic,
    /// `mpi_f08`, with buffers as addresses.
    Modern,
    /// `mpi_f08`, with buffers as array descriptors.
    Descriptors,
}

#[inline(always)]
pub unsafe fn load<T>(address: usize) -> T {
    at::<T>(address).read_unaligned()
}

/// An optional argument that is absent has no address.
#[inline(always)]
pub unsafe fn store(address: usize, value: i32) {
    if address != 0 {
        at::<i32>(address).write(value);
    }
}

#[inline(never)]
pub unsafe fn handle<K: Kind>(address: usize) -> Raw<K> {
    from_integer::<K>(load(address)).raw()
}

/// The index of a request, which Fortran counts from 1. A call that fails may have found one all the same.
pub struct Index {
    address: usize,
    from_zero: i32,
}

impl Index {
    pub fn new(address: usize) -> Index {
        Index { address, from_zero: constant::UNDEFINED.get() }
    }

    pub fn pointer(&mut self) -> *mut i32 {
        &raw mut self.from_zero
    }

    pub unsafe fn finish(self) {
        store(self.address, if self.from_zero >= 0 { self.from_zero + 1 } else { self.from_zero });
    }
}

/// The same for an array of them, whose length is at `count`.
pub unsafe fn count_from_one(indices: usize, count: usize, code: i32) {
    if code == 0 || code == crate::codes::of(Class::InStatus) {
        for place in 0..load::<i32>(count) {
            let address = indices + 4 * place as usize;
            store(address, load::<i32>(address) + 1);
        }
    }
}

/// The address of a buffer that has been detached. Only `mpi_f08` has a variable that can hold it.
pub struct Detached {
    variable: Option<usize>,
    address: usize,
}

impl Detached {
    pub fn new(variable: usize, style: Style) -> Detached {
        Detached { variable: (style != Style::Classic).then_some(variable), address: 0 }
    }

    pub fn pointer(&mut self) -> *mut usize {
        &raw mut self.address
    }

    pub unsafe fn finish(self) {
        let is_automatic = self.address == constant::BUFFER_AUTOMATIC.unsigned();
        if let Some(variable) = self.variable {
            at::<usize>(variable).write(if is_automatic { sentinels::automatic_buffer() } else { self.address });
        }
    }
}

/// The count at an address, or 1 without one, on the root. Elsewhere it means nothing, and this gives 0.
pub unsafe fn at_root(root: usize, comm: usize, count: usize) -> usize {
    let is_root =
        handle::<kind::Comm>(comm).handle().object().is_ok_and(|comm: &CommObject| comm.rank() as i32 == load(root));
    if !is_root {
        0
    } else if count == 0 {
        1
    } else {
        load::<i32>(count).max(0) as usize
    }
}

/// How many datatypes an `MPI_Alltoallw` has on the side that sends from `buffer`, or else on the other.
pub unsafe fn blocks(comm: usize, of_neighbors: bool, buffer: Option<Pointer>) -> usize {
    let count = |comm: &CommObject| match of_neighbors {
        true => comm.neighbors().map(|lists| lists[usize::from(buffer.is_some())].len()),
        false => Ok(comm.peers().size() as usize),
    };
    let is_in_place = buffer == Some(Pointer(constant::IN_PLACE.unsigned()));
    handle::<kind::Comm>(comm).handle().object().and_then(count).ok().filter(|_| !is_in_place).unwrap_or(0)
}

/// Handles as C has them, in place of some integers.
pub struct Handles<K> {
    address: usize,
    raw: smallvec::SmallVec<[usize; 4]>,
    kind: PhantomData<K>,
}

impl<K: Kind> Handles<K> {
    #[inline(never)]
    pub unsafe fn new(address: usize, count: usize, is_read: bool) -> Handles<K> {
        let mut this = Handles { address, raw: smallvec::smallvec![0; count], kind: PhantomData };
        for index in 0..count {
            if is_read { handle::<K>(address + 4 * index) } else { Handle::NULL.raw() }.store(this.pointer(), index);
        }
        this
    }

    pub fn pointer(&mut self) -> *mut u8 {
        self.raw.as_mut_ptr().cast()
    }

    #[inline(never)]
    pub unsafe fn finish(mut self) {
        (0..self.raw.len()).for_each(|index| {
            store(self.address + 4 * index, to_integer(Raw::<K>::load(self.pointer(), index).handle()))
        });
    }
}

/// Addresses as C has them, in place of some default integers.
pub struct Narrow(usize, Vec<i64>);

impl Narrow {
    pub unsafe fn new(address: usize, count: usize) -> Narrow {
        Narrow(address, (0..count).map(|index| load::<i32>(address + 4 * index).into()).collect())
    }

    pub fn pointer(&mut self) -> *mut i64 {
        self.1.as_mut_ptr()
    }

    pub unsafe fn finish(self) {
        store(self.0, self.1[0] as i32);
    }
}
