//! The generated entries: one for each function of C and of Fortran, which also takes the caller's ABI.
//!
//! # Safety
//! Each passes on the promise of its C or Fortran caller.
#![allow(non_snake_case, unused_mut, unused_variables, unsafe_op_in_unsafe_fn)]
#![allow(clippy::missing_safety_doc, clippy::needless_question_mark, clippy::too_many_arguments)]
#![allow(clippy::useless_conversion)]

pub use std::ffi::c_char;
use std::mem::zeroed;

use crate::abi::Abi;
use crate::argument::caller::{Language, Scope};
use crate::argument::{Bounded, FromC, Width, handle_at, length_at};
pub use crate::argument::{Pointer, RawStatus};
use crate::call::{evaluate, run};
use crate::constant;
use crate::failure::Owner;
use crate::fortran::*;
pub use crate::fortran::{Style, load, store};
use crate::handle::Handle;
pub use crate::handle::{RawHandle, kind};
use crate::objects::{Form, LazyBuffer, MixedBlocks, TargetBuffer, TypedBuffer, VaryingBlocks, unless_empty};

include!(concat!(env!("OUT_DIR"), "/entries.rs"));
