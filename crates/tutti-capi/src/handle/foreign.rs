//! Recognises a handle of another ABI, so that the error can say so.

use tutti_base::{Error, Result};

use super::id::{Handle, RawHandle};
use super::kind::Kind;
use super::object::{Object, WithHandle};
use super::table::RESERVED_ID;
use crate::abi::{Abi, ID_BITS};

impl<K: Kind> RawHandle<K> {
    /// The object that a caller of `abi` means.
    ///
    /// # Safety
    /// As for [`Handle::object`].
    #[inline(always)]
    pub unsafe fn object<'a, T: Object<Kind = K>>(self, abi: Abi) -> Result<WithHandle<'a, T>> {
        // SAFETY: the caller's promise.
        unsafe { WithHandle::new(self.handle(abi)) }.map_err(|error| self.explain::<T>(abi, error))
    }

    #[cold]
    fn explain<T: Object<Kind = K>>(self, abi: Abi, error: Error) -> Error {
        self.check_abi::<T>(abi).err().unwrap_or(error)
    }

    /// Fails if this stands for nothing in `abi`, but does in another.
    pub fn check_abi<T: Object<Kind = K>>(self, abi: Abi) -> Result {
        let own = self.handle(abi);
        if T::table().contains(own) || own.id() == RESERVED_ID || own.name().is_some() || self.bits() == 0 {
            return Ok(());
        }
        let made = Some(Handle::new(self.bits() as u32 % (1 << ID_BITS))).filter(|made| T::table().contains(*made));
        let candidates = Handle::<K>::all_named().iter().map(|named| Handle::<K>::new(named.id)).chain(made);
        // Half a pointer fits two ABIs, so those in the process come first.
        for other in Abi::loaded().chain(Abi::ALL).filter(|other| *other != abi) {
            let has_ints = abi.description().int_handles || other.description().int_handles;
            let known_bits = if has_ints { u32::MAX as usize } else { usize::MAX };
            let is_meant = |handle: &Handle<K>| (handle.raw(other).bits() ^ self.bits()) & known_bits == 0;
            if let Some(meant) = candidates.clone().find(is_meant) {
                return Err(wrong_abi(meant, other, abi));
            }
        }
        Ok(())
    }
}

fn wrong_abi<K: Kind>(handle: Handle<K>, its_abi: Abi, callers_abi: Abi) -> Error {
    let message = format_args!(
        "the {} is {} of the {} ABI, but the caller has the {} ABI; \
         build both for one ABI (mpicc --abi), or pass its Fortran integer",
        K::NAME,
        handle.name().unwrap_or("a handle"),
        its_abi.description().name,
        callers_abi.description().name,
    );
    Error::new(K::CLASS, message)
}
