//! Words for what the system or a peer refuses.

use std::io;

use rustix::io::Errno;
use tutti_base::{Error, error};

pub(super) fn is_out_of_descriptors(cause: &io::Error) -> bool {
    matches!(Errno::from_io_error(cause), Some(Errno::MFILE | Errno::NFILE))
}

pub(crate) fn shortage(action: &str, cause: io::Error) -> Error {
    let advice = if is_out_of_descriptors(&cause) { "; raise the limit on open files with `ulimit -n`" } else { "" };
    error!(Other, "cannot {action}: {cause}{advice}")
}

/// Explains why this process, which `is_encrypted` or not, cannot talk to the `other`.
pub fn encryption_mismatch(other: &str, is_encrypted: bool) -> String {
    let (plain, encrypted) = if is_encrypted { (other, "this process") } else { ("this process", other) };
    format!("{encrypted} encrypts, but {plain} does not; start both with --encrypt (btl_tcp_encrypt), or neither")
}
