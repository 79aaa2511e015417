//! The program's functions. Each type here is one signature, which is safe to call in its language.
//!
//! In C, a handle that is passed by value travels as a `usize` in every ABI, as an `int` does in a register. On a
//! little-endian machine, the address of a wide number serves for a narrow one too.

use std::ffi::c_char;

use super::caller::{self, Language, Scope};
use super::null_argument;
use crate::handle::integer_of;
use crate::prelude::*;

/// Declares types of callback. Each is an argument type, also in an `Option`, and has the method `call`. In brackets are
/// the addresses that its Fortran form takes, before the error code if it has a result.
macro_rules! callbacks {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $([$($fortran:expr),*])?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(pub Pointer, #[allow(dead_code)] pub Language);

        impl FromC<Pointer> for Option<$name> {
            unsafe fn from_c(raw: Pointer, _: &'static str) -> Result<Self> {
                Ok((raw.0 != 0).then(|| $name(raw, caller::language())))
            }
        }

        impl FromC<Pointer> for $name {
            unsafe fn from_c(raw: Pointer, name: &'static str) -> Result<Self> {
                if raw.0 == 0 { Err(null_argument(name)) } else { Ok($name(raw, caller::language())) }
            }
        }

        impl $name {
            pub fn call(self, $($argument: $type),*) $(-> $result)? {
                let _scope = Scope::for_callback();
                let function = std::ptr::with_exposed_provenance::<()>(self.0.0);
                $(if self.1 != Language::C {
                    // SAFETY: the promise of `from_c`: it is a subroutine with these arguments.
                    return Returned::from_code(unsafe { call_fortran(function, &[$(address($fortran)),*]) });
                })?
                // SAFETY: the promise of `from_c`: it is a function of this signature.
                unsafe { std::mem::transmute::<*const (), extern "C" fn($($type),*) $(-> $result)?>(function)($($argument),*) }
            }
        }
    )*};
}

trait Returned {
    fn from_code(code: i32) -> Self;
}

impl Returned for i32 {
    fn from_code(code: i32) -> i32 {
        code
    }
}

impl Returned for () {
    fn from_code(_: i32) {}
}

fn address<T>(value: *mut T) -> usize {
    value.expose_provenance()
}

/// A copy that a subroutine may write to.
fn copy<T: Copy>(value: T) -> std::cell::Cell<T> {
    value.into()
}

/// The error code follows the arguments. A subroutine that takes fewer words than seven ignores the rest.
unsafe fn call_fortran(subroutine: *const (), arguments: &[usize]) -> i32 {
    let mut code = 0;
    let words: [usize; 7] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(address(&raw mut code)));
    let [a, b, c, d, e, f, g] = words;
    // SAFETY: the caller's promise.
    unsafe {
        std::mem::transmute::<*const (), extern "C" fn(usize, usize, usize, usize, usize, usize, usize)>(subroutine)(
            a, b, c, d, e, f, g,
        )
    };
    code
}

callbacks! {
    /// `MPI_Comm_copy_attr_function` and its like.
    CopyAttribute(object: usize, key: i32, state: Pointer, value: Pointer, new: &mut Pointer, keep: &mut i32) -> i32
        [copy(integer_of(object)).as_ptr(), copy(key).as_ptr(), copy(state).as_ptr(), copy(value).as_ptr(), new, keep];
    /// `MPI_Comm_delete_attr_function` and its like.
    DeleteAttribute(object: usize, key: i32, value: Pointer, state: Pointer) -> i32
        [copy(integer_of(object)).as_ptr(), copy(key).as_ptr(), copy(value).as_ptr(), copy(state).as_ptr()];
    /// `MPI_User_function`, in either width.
    Reduce(input: *const u8, inout: *mut u8, count: &mut usize, datatype: &mut usize)
        [input.cast_mut(), inout, count, copy(integer_of(*datatype)).as_ptr()];
    /// `MPI_Grequest_query_function`
    QueryRequest(state: Pointer, status: Status) -> i32 [state.0 as *mut u8, status.as_ptr()];
    /// `MPI_Grequest_free_function`
    FreeRequest(state: Pointer) -> i32 [state.0 as *mut u8];
    /// `MPI_Grequest_cancel_function`
    CancelRequest(state: Pointer, complete: i32) -> i32 [state.0 as *mut u8, copy(complete).as_ptr()];
    /// `MPI_Datarep_conversion_function`, in either width.
    Convert(memory: Pointer, datatype: usize, count: usize, file: *mut u8, position: i64, state: Pointer) -> i32
        [memory.0 as *mut u8, copy(integer_of(datatype)).as_ptr(), copy(count).as_ptr(), file, copy(position).as_ptr(), copy(state).as_ptr()];
    /// `MPI_Datarep_extent_function`
    FileExtent(datatype: usize, extent: &mut isize, state: Pointer) -> i32 [copy(integer_of(datatype)).as_ptr(), extent, copy(state).as_ptr()];
    /// `MPI_Comm_errhandler_function` and its like. Its variable arguments are the message and a null pointer.
    HandleError(object: &mut usize, code: &mut i32, message: *const c_char, end: Pointer) [copy(integer_of(*object)).as_ptr(), code];
    /// `MPI_T_event_cb_function`
    HandleEvent(instance: Pointer, registration: Pointer, safety: i32, state: Pointer);
    /// `MPI_T_event_free_cb_function`
    FreeRegistration(registration: Pointer, safety: i32, state: Pointer);
    /// `MPI_T_event_dropped_cb_function`
    CountDropped(count: i64, registration: Pointer, source: i32, safety: i32, state: Pointer);
}
