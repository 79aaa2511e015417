//! The program's functions. Each type here is one signature, and calls it as its language and its ABI require.
//!
//! In C, a handle that is passed by value travels as a `usize` in every ABI, as an `int` does in a register. On a
//! little-endian machine, the address of a wide number serves for a narrow one too.

use std::ffi::{CStr, c_char};
use std::ptr;

use tutti_base::Result;

use super::caller::{self, Language, Scope};
use super::convert::{FromC, null_argument};
use super::element::Pointer;
use super::status::Status;
use crate::abi::Abi;
use crate::codes::Code;
use crate::handle::{Handle, Kind, kind, to_integer};

/// A C function or a Fortran subroutine.
#[derive(Clone, Copy)]
struct Function {
    address: usize,
    language: Language,
    abi: Abi,
}

impl Function {
    fn is_fortran(self) -> bool {
        self.language != Language::C
    }

    fn raw<K: Kind>(self, handle: Handle<K>) -> usize {
        handle.raw(self.abi).bits()
    }

    fn integer<K: Kind>(self, handle: Handle<K>) -> i32 {
        to_integer(handle, self.abi)
    }

    fn code(self, number: i32) -> Code {
        Code::new(number, self.abi)
    }

    /// Gives `call` the function as the pointer type `F`.
    ///
    /// # Safety
    /// The function has that type.
    unsafe fn call_c<F: Copy, R>(self, call: impl FnOnce(F) -> R) -> R {
        const { assert!(size_of::<F>() == size_of::<*const ()>()) };
        let _scope = Scope::for_callback();
        let pointer = ptr::with_exposed_provenance::<()>(self.address);
        // SAFETY: the caller's promise.
        call(unsafe { std::mem::transmute_copy::<*const (), F>(&pointer) })
    }

    /// Passes the addresses, and after them that of an error code, which it gives.
    ///
    /// # Safety
    /// The subroutine takes these arguments, and may take the code.
    unsafe fn call_fortran(self, addresses: &[usize]) -> i32 {
        // No callback has more. One that takes fewer ignores the rest.
        type Subroutine = extern "C" fn(usize, usize, usize, usize, usize, usize, usize);
        let mut code = 0;
        let mut words = [address(&mut code); 7];
        words[..addresses.len()].copy_from_slice(addresses);
        let [a, b, c, d, e, f, g] = words;
        // SAFETY: the caller's promise.
        unsafe { self.call_c(|subroutine: Subroutine| subroutine(a, b, c, d, e, f, g)) };
        code
    }
}

fn address<T>(value: &mut T) -> usize {
    ptr::from_mut(value).expose_provenance()
}

/// Declares types of callback. Each is an argument type, also in an `Option`. The promise of `from_c` is that the
/// function has the signature which the standard gives it, and each `unsafe` block below rests on that.
macro_rules! callbacks {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(Function);

        impl FromC<Pointer> for Option<$name> {
            unsafe fn from_c(Pointer(address): Pointer, _: &'static str, abi: Abi) -> Result<Self> {
                Ok(if address == 0 { None } else { Some($name(Function { address, language: caller::language(), abi })) })
            }
        }

        impl FromC<Pointer> for $name {
            unsafe fn from_c(raw: Pointer, name: &'static str, abi: Abi) -> Result<Self> {
                // SAFETY: the same promise.
                let callback: Option<$name> = unsafe { FromC::from_c(raw, name, abi) }?;
                callback.ok_or_else(|| null_argument(name))
            }
        }
    )*};
}

callbacks! {
    /// `MPI_Comm_copy_attr_function` and its like.
    CopyAttribute;
    /// `MPI_Comm_delete_attr_function` and its like.
    DeleteAttribute;
    /// `MPI_User_function`, in either width.
    Reduce;
    /// `MPI_Grequest_query_function`
    QueryRequest;
    /// `MPI_Grequest_free_function`
    FreeRequest;
    /// `MPI_Grequest_cancel_function`
    CancelRequest;
    /// `MPI_Datarep_conversion_function`, in either width.
    Convert;
    /// `MPI_Datarep_extent_function`
    FileExtent;
    /// `MPI_Comm_errhandler_function` and its like.
    HandleError;
    /// `MPI_T_event_cb_function`
    HandleEvent;
    /// `MPI_T_event_free_cb_function`
    FreeRegistration;
    /// `MPI_T_event_dropped_cb_function`
    CountDropped;
}

/// What an attribute's copy callback has answered.
pub struct Copied {
    pub code: Code,
    /// The duplicate's value, if it is to have the attribute.
    pub value: Option<Pointer>,
}

impl CopyAttribute {
    pub fn language(self) -> Language {
        self.0.language
    }

    pub fn call<K: Kind>(self, object: Handle<K>, mut key: i32, mut state: Pointer, mut value: Pointer) -> Copied {
        type C = extern "C" fn(usize, i32, Pointer, Pointer, &mut Pointer, &mut i32) -> i32;
        /// What `MPI_COMM_DUP_FN` is in the standard ABI.
        const DUPLICATE: usize = 1;
        if self.0.address == DUPLICATE {
            return Copied { code: self.0.code(0), value: Some(value) };
        }
        let mut copy = Pointer::NULL;
        let mut keep = 0;
        // SAFETY: the promise of `from_c`.
        let code = unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[
                    address(&mut self.0.integer(object)),
                    address(&mut key),
                    address(&mut state),
                    address(&mut value),
                    address(&mut copy),
                    address(&mut keep),
                ])
            } else {
                self.0.call_c(|function: C| function(self.0.raw(object), key, state, value, &mut copy, &mut keep))
            }
        };
        Copied { code: self.0.code(code), value: if keep != 0 { Some(copy) } else { None } }
    }
}

impl DeleteAttribute {
    pub fn language(self) -> Language {
        self.0.language
    }

    pub fn call<K: Kind>(self, object: Handle<K>, mut key: i32, mut value: Pointer, mut state: Pointer) -> Code {
        type C = extern "C" fn(usize, i32, Pointer, Pointer) -> i32;
        // SAFETY: the promise of `from_c`.
        let code = unsafe {
            if self.0.is_fortran() {
                let object = &mut self.0.integer(object);
                self.0.call_fortran(&[address(object), address(&mut key), address(&mut value), address(&mut state)])
            } else {
                self.0.call_c(|function: C| function(self.0.raw(object), key, value, state))
            }
        };
        self.0.code(code)
    }
}

impl Reduce {
    /// # Safety
    /// Both pointers lead to `count` items of the datatype.
    pub unsafe fn call(self, input: *const u8, inout: *mut u8, mut count: usize, datatype: Handle<kind::Datatype>) {
        type C = extern "C" fn(*const u8, *mut u8, &mut usize, &mut usize);
        // SAFETY: the promise of `from_c`, and the caller's.
        unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[
                    input.expose_provenance(),
                    inout.expose_provenance(),
                    address(&mut count),
                    address(&mut self.0.integer(datatype)),
                ]);
            } else {
                self.0.call_c(|function: C| function(input, inout, &mut count, &mut self.0.raw(datatype)));
            }
        }
    }
}

// In Fortran, the state of a generalized request is the address of the program's own variable.

impl QueryRequest {
    /// The function gets an empty status to fill in, also if the program ignores it.
    pub fn call(self, state: Pointer, status: Option<Status>) -> Code {
        type C = extern "C" fn(Pointer, *mut i32) -> i32;
        let code = Status::fill_as(status, self.0.abi, |status| {
            status.clear();
            // SAFETY: the promise of `from_c`.
            unsafe {
                if self.0.is_fortran() {
                    self.0.call_fortran(&[state.0, status.as_ptr().expose_provenance()])
                } else {
                    self.0.call_c(|function: C| function(state, status.as_ptr()))
                }
            }
        });
        self.0.code(code)
    }
}

impl FreeRequest {
    pub fn call(self, state: Pointer) -> Code {
        type C = extern "C" fn(Pointer) -> i32;
        // SAFETY: the promise of `from_c`.
        let code = unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[state.0])
            } else {
                self.0.call_c(|function: C| function(state))
            }
        };
        self.0.code(code)
    }
}

impl CancelRequest {
    pub fn call(self, state: Pointer, is_complete: bool) -> Code {
        type C = extern "C" fn(Pointer, i32) -> i32;
        let mut flag = i32::from(is_complete);
        // SAFETY: the promise of `from_c`.
        let code = unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[state.0, address(&mut flag)])
            } else {
                self.0.call_c(|function: C| function(state, flag))
            }
        };
        self.0.code(code)
    }
}

impl Convert {
    /// Converts from the start of the program's buffer.
    ///
    /// # Safety
    /// `memory` and `file` each have `count` elements of the datatype, in their own representations.
    pub unsafe fn call(
        self,
        memory: Pointer,
        datatype: Handle<kind::Datatype>,
        mut count: usize,
        file: *mut u8,
        mut state: Pointer,
    ) -> i32 {
        type C = extern "C" fn(Pointer, usize, usize, *mut u8, i64, Pointer) -> i32;
        let mut position = 0;
        // SAFETY: the promise of `from_c`, and the caller's.
        unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[
                    memory.0,
                    address(&mut self.0.integer(datatype)),
                    address(&mut count),
                    file.expose_provenance(),
                    address(&mut position),
                    address(&mut state),
                ])
            } else {
                self.0.call_c(|function: C| function(memory, self.0.raw(datatype), count, file, position, state))
            }
        }
    }
}

impl FileExtent {
    pub fn call(self, datatype: Handle<kind::Datatype>, extent: &mut isize, mut state: Pointer) -> i32 {
        type C = extern "C" fn(usize, &mut isize, Pointer) -> i32;
        // SAFETY: the promise of `from_c`.
        unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[address(&mut self.0.integer(datatype)), address(extent), address(&mut state)])
            } else {
                self.0.call_c(|function: C| function(self.0.raw(datatype), extent, state))
            }
        }
    }
}

impl HandleError {
    /// Gives the code, which the handler may change. In C, its variable arguments are the message and a null pointer.
    pub fn call<K: Kind>(self, object: Handle<K>, code: Code, message: &CStr) -> Code {
        let mut code = code.number_in(self.0.abi);
        type C = extern "C" fn(&mut usize, &mut i32, *const c_char, Pointer);
        // SAFETY: the promise of `from_c`.
        unsafe {
            if self.0.is_fortran() {
                self.0.call_fortran(&[address(&mut self.0.integer(object)), address(&mut code)]);
            } else {
                self.0.call_c(|function: C| {
                    function(&mut self.0.raw(object), &mut code, message.as_ptr(), Pointer::NULL)
                });
            }
        }
        self.0.code(code)
    }
}

// Only C has the tool interface.

impl HandleEvent {
    pub fn call(self, instance: Pointer, registration: Pointer, safety: i32, state: Pointer) {
        type C = extern "C" fn(Pointer, Pointer, i32, Pointer);
        // SAFETY: the promise of `from_c`.
        unsafe { self.0.call_c(|function: C| function(instance, registration, safety, state)) }
    }
}

impl FreeRegistration {
    pub fn call(self, registration: Pointer, safety: i32, state: Pointer) {
        type C = extern "C" fn(Pointer, i32, Pointer);
        // SAFETY: the promise of `from_c`.
        unsafe { self.0.call_c(|function: C| function(registration, safety, state)) }
    }
}

impl CountDropped {
    pub fn call(self, count: i64, registration: Pointer, source: i32, safety: i32, state: Pointer) {
        type C = extern "C" fn(i64, Pointer, i32, i32, Pointer);
        // SAFETY: the promise of `from_c`.
        unsafe { self.0.call_c(|function: C| function(count, registration, source, safety, state)) }
    }
}
