//! The program's functions. Each type here is one C signature, which is safe to call.
//!
//! A handle that is passed by value travels as a `usize` in every ABI, as an `int` does in a register.

use std::mem;

use super::null_argument;
use crate::prelude::*;

/// Declares types of callback. Each is an argument type, also in an `Option`, and has the method `call`.
macro_rules! callbacks {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(pub Pointer);

        impl FromC<Pointer> for Option<$name> {
            unsafe fn from_c(raw: Pointer, _: &'static str) -> Result<Self> {
                Ok((raw.0 != 0).then_some($name(raw)))
            }
        }

        impl FromC<Pointer> for $name {
            unsafe fn from_c(raw: Pointer, name: &'static str) -> Result<Self> {
                if raw.0 == 0 { Err(null_argument(name)) } else { Ok($name(raw)) }
            }
        }

        impl $name {
            pub fn call(self, $($argument: $type),*) $(-> $result)? {
                let function = std::ptr::with_exposed_provenance::<()>(self.0.0);
                // SAFETY: the promise of `from_c`: it is a function of this signature.
                unsafe { mem::transmute::<*const (), extern "C" fn($($type),*) $(-> $result)?>(function)($($argument),*) }
            }
        }
    )*};
}

callbacks! {
    /// `MPI_Comm_copy_attr_function` and its like.
    CopyAttribute(object: usize, key: i32, state: Pointer, value: Pointer, copy: &mut Pointer, keep: &mut i32) -> i32;
    /// `MPI_Comm_delete_attr_function` and its like.
    DeleteAttribute(object: usize, key: i32, value: Pointer, state: Pointer) -> i32;
    /// `MPI_User_function`, in either width: on a little-endian machine, the address of a `usize` serves for an `int`.
    Reduce(input: *const u8, inout: *mut u8, count: &mut usize, datatype: &mut usize);
    /// `MPI_Grequest_query_function`
    QueryRequest(state: Pointer, status: Status) -> i32;
    /// `MPI_Grequest_free_function`
    FreeRequest(state: Pointer) -> i32;
    /// `MPI_Grequest_cancel_function`
    CancelRequest(state: Pointer, complete: i32) -> i32;
    /// `MPI_Datarep_conversion_function`, in either width.
    Convert(memory: Pointer, datatype: usize, count: usize, file: *mut u8, position: i64, state: Pointer) -> i32;
    /// `MPI_Datarep_extent_function`
    FileExtent(datatype: usize, extent: &mut isize, state: Pointer) -> i32;
    /// `MPI_T_event_cb_function`
    HandleEvent(instance: Pointer, registration: Pointer, safety: i32, state: Pointer);
    /// `MPI_T_event_free_cb_function`
    FreeRegistration(registration: Pointer, safety: i32, state: Pointer);
    /// `MPI_T_event_dropped_cb_function`
    CountDropped(count: i64, registration: Pointer, source: i32, safety: i32, state: Pointer);
    /// `MPI_Comm_errhandler_function` and its like. Its variable arguments are the message and a null pointer. On a
    /// little-endian machine, the address of a `usize` serves for an `int` handle too.
    HandleError(object: &mut usize, code: &mut i32, message: *const std::ffi::c_char, end: Pointer);
}
