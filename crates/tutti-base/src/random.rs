//! Randomness for names and secrets.

use rustix::rand::{GetRandomFlags, getrandom};

/// Bytes from the kernel's generator, fit for secrets.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    const { assert!(N <= 256, "longer requests can be cut short") };
    let mut bytes = [0; N];
    rustix::io::retry_on_intr(|| getrandom(&mut bytes, GetRandomFlags::empty())).expect("Linux has getrandom");
    bytes
}
