//! Reading and writing runs of a file, each an offset and a length.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use tutti_error::{Class, Error, Result};
use tutti_os::{Region, Span, View};

/// Runs with smaller gaps than this between them are read in one piece, up to the second size.
const SIEVE_GAP: u64 = 16 << 10;
const SIEVE_BYTES: u64 = 1 << 20;
/// So many runs, each starting less than the second size after the last, are written faster through a mapping.
const FEWEST_MAPPED: usize = 8;
const MAPPED_STRIDE: u64 = 2 << 10;

pub(crate) struct Disk {
    pub file: fs::File,
    pub path: PathBuf,
    pub may_map: bool,
}

pub(crate) fn failure(action: &str, path: &Path, cause: io::Error) -> Error {
    let class = match cause.kind() {
        ErrorKind::NotFound => Class::NoSuchFile,
        ErrorKind::AlreadyExists => Class::FileExists,
        ErrorKind::PermissionDenied => Class::Access,
        ErrorKind::StorageFull | ErrorKind::FileTooLarge | ErrorKind::WriteZero => Class::NoSpace,
        ErrorKind::QuotaExceeded => Class::Quota,
        ErrorKind::ReadOnlyFilesystem => Class::ReadOnly,
        ErrorKind::InvalidFilename | ErrorKind::IsADirectory | ErrorKind::NotADirectory => Class::BadFile,
        ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy => Class::FileInUse,
        _ => Class::Io,
    };
    Error::new(class, format_args!("cannot {action} {}: {cause}", path.display()))
}

/// Room for bytes of a file, aligned as they are in its cache. Otherwise the kernel can take five times as long to copy.
fn sieve(offset: u64, len: usize) -> Region {
    const LINE: usize = 64;
    let room = Region::scratch(len + LINE);
    room.slice((offset as usize).wrapping_sub(room.view().as_ptr().addr()) % LINE, len)
}

impl Disk {
    pub fn attempt<T>(&self, action: &str, call: impl FnOnce(&fs::File) -> io::Result<T>) -> Result<T> {
        call(&self.file).map_err(|cause| failure(action, &self.path, cause))
    }

    pub fn write(&self, runs: impl IntoIterator<Item = (u64, usize)>, data: View) -> Result {
        let (mut runs, mut done, mut close_runs) = (runs.into_iter().peekable(), 0, Vec::new());
        while let Some(mut last @ (start, _)) = runs.next() {
            close_runs.clear();
            while let Some(run) = runs.next_if(|(at, _)| {
                (last.0 + last.1 as u64..last.0 + MAPPED_STRIDE).contains(at) && at - start < SIEVE_BYTES
            }) {
                close_runs.push(std::mem::replace(&mut last, run));
            }
            let before = data.slice(done, close_runs.iter().map(|run| run.1).sum());
            // This makes the file long enough for the others.
            self.write_run(last.0, data.slice(done + before.len(), last.1))?;
            self.write_close_runs(&close_runs, before)?;
            done += before.len() + last.1;
        }
        Ok(())
    }

    fn write_close_runs(&self, runs: &[(u64, usize)], data: View) -> Result {
        // If the mapping fails, plain writes do the work, or say why they cannot.
        if self.may_map && runs.len() >= FEWEST_MAPPED && tutti_os::write_mapped(self.file.as_fd(), runs, data).is_ok()
        {
            return Ok(());
        }
        let write = |done, (at, len): &(u64, usize)| self.write_run(*at, data.slice(done, *len)).map(|()| done + len);
        runs.iter().try_fold(0, write).map(drop)
    }

    fn write_run(&self, offset: u64, data: View) -> Result {
        let mut done = 0;
        while done < data.len() {
            done += self.attempt("write to", |file| {
                match tutti_os::write_at(file.as_fd(), data.slice(done, data.len() - done), offset + done as u64) {
                    Ok(0) => Err(ErrorKind::WriteZero.into()),
                    result => result,
                }
            })?;
        }
        Ok(())
    }

    /// Gives the number of bytes before the end of the file.
    pub fn read(&self, runs: impl Iterator<Item = (u64, usize)>, into: Span) -> Result<usize> {
        let (mut runs, mut done, mut close_runs) = (runs.peekable(), 0, Vec::new());
        while let Some((start, len)) = runs.next() {
            let mut end = start + len as u64;
            close_runs.clear();
            close_runs.push((start, len));
            while let Some(run) = runs
                .next_if(|(at, len)| (start..end + SIEVE_GAP).contains(at) && at + *len as u64 - start <= SIEVE_BYTES)
            {
                end = end.max(run.0 + run.1 as u64);
                close_runs.push(run);
            }
            let sieve = (close_runs.len() > 1).then(|| sieve(start, (end - start) as usize));
            let found = self.read_run(start, sieve.as_ref().map_or_else(|| into.slice(done, len), Region::span))?;
            for (offset, len) in close_runs.iter().map(|(at, len)| (found.min((at - start) as usize), *len)) {
                let present = len.min(found - offset);
                sieve.iter().for_each(|sieve| into.slice(done, present).copy_from(sieve.view().slice(offset, present)));
                done += present;
                if present < len {
                    return Ok(done);
                }
            }
        }
        Ok(done)
    }

    fn read_run(&self, offset: u64, into: Span) -> Result<usize> {
        let mut done = 0;
        while done < into.len() {
            match self.attempt("read", |file| {
                tutti_os::read_at(file.as_fd(), into.slice(done, into.len() - done), offset + done as u64)
            })? {
                0 => break,
                len => done += len,
            }
        }
        Ok(done)
    }
}
