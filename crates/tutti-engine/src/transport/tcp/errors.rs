//! Words for what the system refuses.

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
