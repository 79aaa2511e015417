//! Handles as integers, which are their values in Fortran.
//!
//! No integer means one thing in one ABI and another in the next. So libraries of different ABIs can pass handles to
//! each other in this form.

use super::id::{Handle, RawHandle};
use super::kind::Kind;
use super::table::could_be_given_out;
use crate::abi::{Abi, NAMED_HANDLES, NO_ID};

/// Open MPI numbers the predefined handles of each kind from 0, and stays below this.
const OPEN_MPI_INTEGERS: usize = 80;

#[inline]
pub fn to_integer<K: Kind>(handle: Handle<K>, abi: Abi) -> i32 {
    let id = handle.id();
    if !handle.is_predefined() {
        (abi.description().dynamic_tag as u32 | id) as i32
    } else if (K::NULL..K::END).contains(&id) {
        abi.predefined_integer(id as usize)
    } else {
        -1
    }
}

/// An integer of `abi`, or else of another ABI that is in the process. Any other gives a handle that stands for nothing.
#[inline]
pub fn from_integer<K: Kind>(integer: i32, abi: Abi) -> Handle<K> {
    from_own_integer(integer, abi).unwrap_or_else(|| from_foreign_integer(integer))
}

#[cold]
fn from_foreign_integer<K: Kind>(integer: i32) -> Handle<K> {
    Abi::loaded().find_map(|abi| from_own_integer(integer, abi)).unwrap_or(Handle::new(NO_ID))
}

#[inline(always)]
fn from_own_integer<K: Kind>(integer: i32, abi: Abi) -> Option<Handle<K>> {
    let bits = integer as u32;
    let id = match abi {
        Abi::Standard => bits,
        Abi::Mpich => RawHandle::<K>::new(bits as usize).handle(Abi::Mpich).id(),
        Abi::OpenMpi => const { &ids_in_open_mpi::<K>() }.get(bits as usize).map_or(bits, |id| u32::from(*id)),
    };
    let is_named = (K::NULL..K::END).contains(&id) && abi.predefined_integer(id as usize) == integer;
    if is_named || could_be_given_out(id) { Some(Handle::new(id)) } else { None }
}

const fn ids_in_open_mpi<K: Kind>() -> [u16; OPEN_MPI_INTEGERS] {
    let mut ids = [NO_ID as u16; OPEN_MPI_INTEGERS];
    let mut rest = NAMED_HANDLES;
    while let [named, others @ ..] = rest {
        if K::NULL <= named.id && named.id < K::END {
            ids[named.integers[Abi::OpenMpi as usize] as usize] = named.id as u16;
        }
        rest = others;
    }
    ids
}
