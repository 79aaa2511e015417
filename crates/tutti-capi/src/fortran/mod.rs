//! What the generated Fortran entries convert their arguments with. Fortran passes everything by address.
//!
//! Every function here has the contract of [`FromC::from_c`]: its address is what a Fortran program has passed for a
//! parameter of that kind.
#![allow(unsafe_op_in_unsafe_fn)]

mod choice;
mod procedures;
mod sentinels;
mod text;

use std::cell::Cell as Variable;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance_mut as at;

pub use choice::{Choice, Section};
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

/// Whose conventions a callback or an attribute follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
    /// With attributes that are default integers, as in MPI-1.
    OldFortran,
}

thread_local! {
    static LANGUAGE: Variable<Language> = const { Variable::new(Language::C) };
}

impl Language {
    /// That of the present call.
    pub fn current() -> Language {
        LANGUAGE.get()
    }

    /// The same, for a call that goes on to run callbacks, whose own calls may be in C.
    pub fn take() -> Language {
        LANGUAGE.replace(Language::C)
    }
}

/// Marks the present call as Fortran's.
pub struct Speaking;

impl Speaking {
    pub fn fortran(is_old: bool) -> Speaking {
        LANGUAGE.set(if is_old { Language::OldFortran } else { Language::Fortran });
        Speaking
    }
}

impl Drop for Speaking {
    fn drop(&mut self) {
        Language::take();
    }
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

pub unsafe fn count_from_one(indices: usize, count: i32, code: i32) {
    let is_set = code == 0 || code == crate::codes::of(Class::InStatus);
    for address in (0..count).filter(|_| is_set).map(|index| indices + 4 * index as usize) {
        store(address, load::<i32>(address) + i32::from(load::<i32>(address) >= 0));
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
        false => Ok(comm.team().peers().size() as usize),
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
