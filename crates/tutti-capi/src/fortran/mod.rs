//! What the generated Fortran entries convert their arguments with. Fortran passes everything by address.
//!
//! An argument that C wants in another form is held by a value for the length of the call. Its `pointer` is what C
//! gets, and its `finish` stores a result in the program's variable.
//!
//! # Safety
//! Every unsafe function here has the contract of `FromC::from_c`: its address is what a Fortran program has passed for
//! a parameter of that kind.
#![allow(unsafe_op_in_unsafe_fn)]

mod choice;
mod handles;
mod lengths;
mod memory;
mod numbers;
mod profilers;
mod sentinels;
mod text;

pub use choice::{Choice, DetachedBuffer, Style};
pub use handles::{Handles, handle};
pub use lengths::{count_at_root, is_root, receive_type_count, send_type_count};
pub use memory::{load, store};
pub use numbers::{Index, NarrowAddresses, count_from_one};
pub use profilers::Wrapper;
pub use sentinels::{integers, procedure, status};
pub use text::{Text, TextCapacity, TextLists, Texts};
