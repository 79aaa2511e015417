//! What is done with a file by its name.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, OFlags, StatxFlags};
use tutti_base::Result;
use tutti_sys::lustre::{self, Striping};

use super::error::failure;
use crate::mode::Mode;

/// Other libraries choose a driver by such a prefix, as in `ufs:data`.
const DRIVER_PREFIXES: [&str; 6] = ["ufs", "nfs", "lustre", "gpfs", "xfs", "panfs"];

pub(crate) fn without_driver_prefix(name: &Path) -> &Path {
    match name.to_str().and_then(|name| name.split_once(':')) {
        Some((prefix, rest)) if DRIVER_PREFIXES.contains(&prefix) => Path::new(rest),
        _ => name,
    }
}

pub fn delete(name: &Path) -> Result {
    let path = without_driver_prefix(name);
    revalidate_folder(path);
    fs::remove_file(path).map_err(|cause| failure("delete", path, cause))
}

pub(super) fn open(path: &Path, mode: Mode) -> io::Result<File> {
    revalidate_folder(path);
    let mut options = OpenOptions::new();
    options.write(mode.write).create(mode.create).create_new(mode.create && mode.exclusive);
    // Mapped and sieved writes need a descriptor that can be read, but the others must work without one.
    let file = match options.read(true).open(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied && !mode.read => options.read(false).open(path),
        opened => opened,
    }?;
    if file.metadata()?.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    Ok(file)
}

/// Creates a file on Lustre, and gives the result of striping it. Gives `None` if it has created nothing: if the file
/// exists, belongs elsewhere, or has a problem that opening it will report.
pub(crate) fn create_striped(path: &Path, striping: Striping) -> Option<io::Result<()>> {
    let folder = rustix::fs::open(folder_of(path), OFlags::PATH | OFlags::CLOEXEC, rustix::fs::Mode::empty()).ok()?;
    if tutti_sys::file_system_type(folder.as_fd()).ok()? != lustre::LL_SUPER_MAGIC {
        return None;
    }
    let file =
        OpenOptions::new().write(true).create_new(true).custom_flags(lustre::O_LOV_DELAY_CREATE).open(path).ok()?;
    Some(lustre::set_striping(file.as_fd(), striping))
}

/// An NFS client trusts the names that it has looked up, for up to a minute, unless it sees that their folder has
/// changed. It would miss a file that another host has just created, or open one that has been renamed.
fn revalidate_folder(path: &Path) {
    let _ = rustix::fs::statx(CWD, folder_of(path), AtFlags::STATX_FORCE_SYNC, StatxFlags::MTIME);
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    }
}
