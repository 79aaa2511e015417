//! The access mode of a file, and what it allows.

use tutti_base::{Result, ensure};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub delete_on_close: bool,
    pub append: bool,
    pub sequential: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

impl Mode {
    /// A number by which ranks can compare their modes.
    pub(crate) fn to_bits(self) -> u64 {
        let Mode { read, write, create, exclusive, delete_on_close, append, sequential } = self;
        let mut bits = 0;
        for flag in [read, write, create, exclusive, delete_on_close, append, sequential] {
            bits = bits << 1 | u64::from(flag);
        }
        bits
    }

    pub(crate) fn check_valid(self) -> Result {
        ensure!(self.write || !(self.create || self.exclusive), Amode, "a file cannot be created to be only read");
        let is_read_write = self.read && self.write;
        ensure!(!(is_read_write && self.sequential), Amode, "a sequential file cannot be both read and written");
        Ok(())
    }

    pub(crate) fn check_allows(self, direction: Direction) -> Result {
        match direction {
            Direction::Read => ensure!(self.read, Access, "the file was opened with MPI_MODE_WRONLY"),
            Direction::Write => ensure!(self.write, ReadOnly, "the file was opened with MPI_MODE_RDONLY"),
        }
        Ok(())
    }

    pub(crate) fn check_random_access(self) -> Result {
        ensure!(!self.sequential, UnsupportedOperation, "a sequential file has only its shared pointer");
        Ok(())
    }
}
