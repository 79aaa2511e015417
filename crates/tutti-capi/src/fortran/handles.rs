//! Handles, which in Fortran are integers.

use std::marker::PhantomData;

use smallvec::{SmallVec, smallvec};

use super::memory::{integer_at, load, store};
use crate::abi::{Abi, NO_ID};
use crate::argument::Element;
use crate::handle::{Handle, Kind, RawHandle, from_integer, to_integer};

#[inline(never)]
pub unsafe fn handle<K: Kind>(address: usize, abi: Abi) -> RawHandle<K> {
    let integer: i32 = load(address);
    abi.specialize(
        #[inline(always)]
        |abi| {
            let handle = from_integer::<K>(integer, abi);
            // The error for an unknown one can then say if it is another ABI's.
            if handle.id() == NO_ID { RawHandle::new(integer as u32 as usize) } else { handle.raw(abi) }
        },
    )
}

/// Handles as C has them, in place of some integers.
pub struct Handles<K> {
    address: usize,
    /// A word for each, which is enough in any ABI.
    storage: SmallVec<[usize; 4]>,
    abi: Abi,
    kind: PhantomData<K>,
}

impl<K: Kind> Handles<K> {
    #[inline(never)]
    pub unsafe fn new(address: usize, count: usize, is_read: bool, abi: Abi) -> Handles<K> {
        let mut handles = Handles { address, storage: smallvec![0; count], abi, kind: PhantomData };
        for index in 0..count {
            let raw = if is_read { handle::<K>(integer_at(address, index), abi) } else { Handle::NULL.raw(abi) };
            raw.store(handles.pointer(), index, abi);
        }
        handles
    }

    pub fn pointer(&mut self) -> *mut u8 {
        self.storage.as_mut_ptr().cast()
    }

    #[inline(never)]
    pub unsafe fn finish(mut self) {
        self.abi.specialize(
            #[inline(always)]
            |abi| {
                for index in 0..self.storage.len() {
                    let raw = RawHandle::<K>::load(self.pointer(), index, abi);
                    store(integer_at(self.address, index), to_integer(raw.handle(abi), abi));
                }
            },
        )
    }
}
