//! Handles as arguments and results.

use tutti_base::Result;

use super::convert::{FromC, ToC};
use super::element::Element;
use super::variable::Out;
use crate::abi::Abi;
use crate::handle::{Handle, Kind, Object, RawHandle, WithHandle};

impl<K: Kind> FromC<RawHandle<K>> for Handle<K> {
    #[inline(always)]
    unsafe fn from_c(raw: RawHandle<K>, _: &'static str, abi: Abi) -> Result<Self> {
        Ok(raw.handle(abi))
    }
}

impl<T: Object> FromC<RawHandle<T::Kind>> for &T {
    #[inline(always)]
    unsafe fn from_c(raw: RawHandle<T::Kind>, _: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the program does not free an object while a call has it as an argument.
        Ok(unsafe { raw.object::<T>(abi) }?.object())
    }
}

impl<T: Object> FromC<RawHandle<T::Kind>> for WithHandle<'_, T> {
    #[inline(always)]
    unsafe fn from_c(raw: RawHandle<T::Kind>, _: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: as for a reference.
        unsafe { raw.object(abi) }
    }
}

impl<T: Object> FromC<RawHandle<T::Kind>> for Option<&T> {
    unsafe fn from_c(raw: RawHandle<T::Kind>, name: &'static str, abi: Abi) -> Result<Self> {
        if raw.handle(abi).is_null() {
            return Ok(None);
        }
        // SAFETY: the same promise.
        Ok(Some(unsafe { FromC::from_c(raw, name, abi) }?))
    }
}

impl<K: Kind> ToC<RawHandle<K>> for Handle<K> {
    #[inline(always)]
    fn to_c(self, abi: Abi) -> Result<RawHandle<K>> {
        Ok(self.raw(abi))
    }
}

impl<T: Object> ToC<RawHandle<T::Kind>> for T {
    #[inline(always)]
    fn to_c(self, abi: Abi) -> Result<RawHandle<T::Kind>> {
        Ok(T::table().insert(self)?.raw(abi))
    }
}

impl<K: Kind, T: ToC<RawHandle<K>>> ToC<RawHandle<K>> for Option<T> {
    fn to_c(self, abi: Abi) -> Result<RawHandle<K>> {
        match self {
            Some(value) => value.to_c(abi),
            None => Ok(Handle::NULL.raw(abi)),
        }
    }
}

/// The handle in a variable of the program's, or the null handle if it passed none.
///
/// # Safety
/// `variable` is null or valid.
pub unsafe fn handle_at<K: Kind>(variable: *const RawHandle<K>, abi: Abi) -> Handle<K> {
    if variable.is_null() {
        return Handle::NULL;
    }
    // SAFETY: the caller's promise.
    unsafe { RawHandle::load(variable.cast(), 0, abi) }.handle(abi)
}

/// A variable with a handle that the call may free. Freeing consumes it, which ends every borrow of the object.
pub struct HandleVariable<'a, T: Object> {
    variable: Out<'a, Handle<T::Kind>>,
    handle: Handle<T::Kind>,
}

impl<T: Object> FromC<*mut RawHandle<T::Kind>> for HandleVariable<'_, T> {
    unsafe fn from_c(raw: *mut RawHandle<T::Kind>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let variable = unsafe { Out::from_c(raw, name, abi) }?;
        // SAFETY: the variable is valid, and not null.
        let given = unsafe { RawHandle::load(raw.cast(), 0, abi) };
        given.check_abi::<T>(abi)?;
        Ok(HandleVariable { handle: given.handle(abi), variable })
    }
}

impl<T: Object> HandleVariable<'_, T> {
    pub fn handle(&self) -> Handle<T::Kind> {
        self.handle
    }

    pub fn get(&self) -> Result<WithHandle<'_, T>> {
        // SAFETY: the program lends the object to this call, and the call frees it only by consuming `self`.
        unsafe { WithHandle::new(self.handle) }
    }

    /// Frees the handle, sets the variable to the null handle, and gives the object.
    pub fn take(self) -> Result<T> {
        self.handle.check_freeable()?;
        // SAFETY: the program frees no object that it uses elsewhere, and the borrows of `get` have ended.
        let object = unsafe { T::table().remove(self.handle) }.ok_or_else(|| self.handle.invalid())?;
        self.clear()?;
        Ok(object)
    }

    /// Sets the variable to the null handle, and leaves the object alone.
    pub fn clear(self) -> Result {
        self.variable.set(Handle::NULL)
    }
}
