//! An error class with its explanation.

use std::{fmt, io, num};

use crate::class::Class;

/// The result of a call that can fail.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// An MPI error class, and a sentence that names the bad value and what would be right.
///
/// It is one pointer wide, so that a `Result` travels in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Class, String)>);

impl Error {
    /// See [`crate::error!`] and [`crate::ensure!`], which format the message.
    #[cold]
    #[inline(never)]
    pub fn new(class: Class, message: impl fmt::Display) -> Error {
        Error(Box::new((class, message.to_string())))
    }

    /// What kind of thing went wrong.
    pub fn class(&self) -> Class {
        self.0.0
    }

    /// What went wrong, in words.
    pub fn message(&self) -> &str {
        &self.0.1
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.message(), self.class().name())
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Error {
        let class = match cause.kind() {
            io::ErrorKind::NotFound => Class::NoSuchFile,
            io::ErrorKind::PermissionDenied => Class::Access,
            io::ErrorKind::AlreadyExists => Class::FileExists,
            io::ErrorKind::StorageFull => Class::NoSpace,
            _ => Class::Io,
        };
        Error::new(class, cause)
    }
}

impl From<num::ParseIntError> for Error {
    fn from(cause: num::ParseIntError) -> Error {
        Error::new(Class::Arg, cause)
    }
}

impl From<num::ParseFloatError> for Error {
    fn from(cause: num::ParseFloatError) -> Error {
        Error::new(Class::Arg, cause)
    }
}

/// Makes an [`Error`]: `error!(Rank, "rank {rank} is not below {size}")`.
#[macro_export]
macro_rules! error {
    ($class:ident, $($message:tt)+) => {
        $crate::Error::new($crate::Class::$class, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless a condition holds: `ensure!(tag >= 0, Tag, "tag {tag} is negative")`.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+).into());
        }
    };
}
