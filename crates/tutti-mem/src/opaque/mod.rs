//! Loads, stores and copies that the compiler cannot see into.
//!
//! Another thread or process may touch a [`Region`](crate::Region) at any time. In Rust, a plain access that races is
//! undefined behaviour. These are the processor's own instructions, for which a race only gives a mix of old and new
//! bytes. For the same reason they may read padding. None needs alignment.
//!
//! x86-64 and aarch64 have the assembly. Elsewhere the loads and stores are volatile, which the compiler leaves alone too,
//! although the language makes no promise for a race between them.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod copy;
#[cfg(target_arch = "x86_64")]
mod long_copy;
mod memmove;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod portable;
mod word;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::Word128;
pub use copy::{copy, copy_ends, load, store};
pub(crate) use copy::{read, write};
#[cfg(target_arch = "x86_64")]
pub(crate) use long_copy::{copy_past_caches, is_string_slow};
pub use memmove::memmove;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use memmove::memmove as copy_past_caches;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use portable::Word128;
pub use word::Word;
#[cfg(target_arch = "x86_64")]
pub use x86_64::Word128;
