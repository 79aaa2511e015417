//! Handles as integers, which are their values in Fortran.

use super::id::Handle;
use super::kind::Kind;
use super::table::RESERVED_ID;
use crate::abi::{ID_BITS, NAMED_HANDLES, NO_ID, abi, encode};

pub fn to_integer<K: Kind>(handle: Handle<K>) -> i32 {
    if !handle.is_predefined() {
        return handle.raw().bits() as i32;
    }
    handle.named().map_or(-1, |named| named.integer())
}

/// The same for a handle of any kind, as C has it.
pub fn integer_of(raw: usize) -> i32 {
    match NAMED_HANDLES.iter().find(|named| encode(named.id) == raw) {
        Some(named) => named.integer(),
        None => raw as i32,
    }
}

pub fn from_integer<K: Kind>(integer: i32) -> Handle<K> {
    let id = (integer ^ abi().dynamic_tag as i32) as u32;
    if (RESERVED_ID..1 << ID_BITS).contains(&id) {
        return Handle::new(id);
    }
    let named = Handle::<K>::all_named().iter().find(|named| named.integer() == integer);
    Handle::new(named.map_or(NO_ID, |named| named.id))
}
