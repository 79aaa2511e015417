//! Handles, which in Fortran are integers.

use std::marker::PhantomData;

use smallvec::{SmallVec, smallvec};

use super::memory::{integer_at, load, store};
use crate::argument::Element;
use crate::handle::{Handle, Kind, RawHandle, from_integer, to_integer};

#[inline(never)]
pub unsafe fn handle<K: Kind>(address: usize) -> RawHandle<K> {
    from_integer::<K>(load(address)).raw()
}

/// Handles as C has them, in place of some integers.
pub struct Handles<K> {
    address: usize,
    /// A word for each, which is enough in any ABI.
    storage: SmallVec<[usize; 4]>,
    kind: PhantomData<K>,
}

impl<K: Kind> Handles<K> {
    #[inline(never)]
    pub unsafe fn new(address: usize, count: usize, is_read: bool) -> Handles<K> {
        let mut handles = Handles { address, storage: smallvec![0; count], kind: PhantomData };
        for index in 0..count {
            let raw = if is_read { handle::<K>(integer_at(address, index)) } else { Handle::NULL.raw() };
            raw.store(handles.pointer(), index);
        }
        handles
    }

    pub fn pointer(&mut self) -> *mut u8 {
        self.storage.as_mut_ptr().cast()
    }

    #[inline(never)]
    pub unsafe fn finish(mut self) {
        for index in 0..self.storage.len() {
            let raw = RawHandle::<K>::load(self.pointer(), index);
            store(integer_at(self.address, index), to_integer(raw.handle()));
        }
    }
}
