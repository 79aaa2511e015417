//! The system calls on an open file, repeated until they are complete, and with errors that name the file.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::PathBuf;

use rustix::fs::{AtFlags, SeekFrom, StatxFlags};
use rustix::io::Errno;
use tutti_base::{Error, Result};
use tutti_mem::{Span, View};

use super::error::failure;
use super::file_system::FileSystem;

pub(super) struct Descriptor {
    pub file: File,
    pub path: PathBuf,
    pub file_system: FileSystem,
}

impl Descriptor {
    pub fn failure(&self, action: &str, cause: impl Into<io::Error>) -> Error {
        failure(action, &self.path, cause.into())
    }

    pub fn write_at(&self, offset: u64, data: View) -> Result {
        let mut done = 0;
        while done < data.len() {
            match tutti_mem::write_at(self.file.as_fd(), data.slice(done, data.len() - done), offset + done as u64) {
                Ok(0) => return Err(self.failure("write to", ErrorKind::WriteZero)),
                Ok(len) => done += len,
                Err(cause) => return Err(self.failure("write to", cause)),
            }
        }
        Ok(())
    }

    /// Gives the number of bytes read, which is less than asked for only at the end of the file.
    pub fn read_at(&self, offset: u64, into: Span) -> Result<usize> {
        let done = self.read_to_known_end(offset, into)?;
        let rest = into.slice(done, into.len() - done);
        let position = offset + done as u64;
        // Even a direct read may stop at the size that this host last heard of.
        if !rest.is_empty() && self.file_system == FileSystem::LikeNfs && self.size()? > position {
            return Ok(done + self.read_to_known_end(position, rest)?);
        }
        Ok(done)
    }

    fn read_to_known_end(&self, offset: u64, into: Span) -> Result<usize> {
        let mut done = 0;
        while done < into.len() {
            match tutti_mem::read_at(self.file.as_fd(), into.slice(done, into.len() - done), offset + done as u64) {
                Ok(0) => break,
                Ok(len) => done += len,
                Err(cause) => return Err(self.failure("read", cause)),
            }
        }
        Ok(done)
    }

    /// The size at the server, and not the one that this host has cached.
    pub fn size(&self) -> Result<u64> {
        let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC;
        let size = match rustix::fs::statx(&self.file, "", flags, StatxFlags::SIZE) {
            // Before Linux 4.11. NFS asks its server for this too, if the descriptor is direct.
            Err(Errno::NOSYS) => rustix::fs::seek(&self.file, SeekFrom::End(0)),
            status => status.map(|status| status.stx_size),
        };
        size.map_err(|cause| self.failure("measure", cause))
    }
}
