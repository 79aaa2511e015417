//! The symbols of the library. Each passes on the promise of its C or Fortran caller.
#![allow(non_snake_case, unused_mut, unused_variables, unsafe_op_in_unsafe_fn)]
#![allow(clippy::needless_question_mark, clippy::too_many_arguments, clippy::useless_conversion)]

use std::ffi::c_char;
use std::mem::zeroed;

use crate::argument::caller::{Language, Scope};
use crate::argument::{Bounded, FromC, Pointer, RawStatus, Width, handle_at, length_at};
use crate::call::{evaluate, run};
use crate::failure::Owner;
use crate::fortran::*;
use crate::handle::{Handle, RawHandle, kind};
use crate::objects::{Form, LazyBuffer, MixedBlocks, TargetBuffer, TypedBuffer, VaryingBlocks, unless_empty};
use crate::{codes, constant};

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

/// As `MPI_Error_string`, but always with the details of the calling thread's latest error. Java's exceptions use it.
#[unsafe(no_mangle)]
extern "C" fn tutti_latest_error_string(code: i32, text: &mut [u8; 1024]) -> i32 {
    let latest = codes::latest_text(code).unwrap_or_default();
    let len = latest.len().min(text.len() - 1);
    text[..len].copy_from_slice(&latest[..len]);
    text[len] = 0;
    0
}
