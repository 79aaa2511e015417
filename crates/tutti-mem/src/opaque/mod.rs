//! Loads, stores and copies that the compiler cannot see into.
//!
//! Another thread or process may touch a [`Region`](crate::Region) at any time. In Rust, a plain access that races is
//! undefined behaviour. These are the processor's own instructions, for which a race only gives a mix of old and new
//! bytes. For the same reason they may read padding. None needs alignment.
//!
//! Only x86-64 has the assembly. Elsewhere the loads and stores are volatile, which the compiler leaves alone too,
//! although the language makes no promise for a race between them.

mod copy;
#[cfg(not(target_arch = "x86_64"))]
mod portable;
mod word;
#[cfg(target_arch = "x86_64")]
mod x86_64;

pub use copy::{copy, copy_ends, load, memmove, store};
pub(crate) use copy::{read, write};
#[cfg(not(target_arch = "x86_64"))]
pub use portable::Word128;
pub use word::Word;
#[cfg(target_arch = "x86_64")]
pub use x86_64::Word128;
