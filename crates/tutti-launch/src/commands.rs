//! `mpiexec` as a function, and how a command reports its end.

use std::ffi::OsString;
use std::io::{self, Write};

use crate::error::{self, Result};
use crate::head;
use crate::options;

/// Does what `mpiexec` does with these arguments, and gives its exit status.
///
/// The caller must exit with that, and do nothing else: a job is supervised by a fork of this process, and the function
/// returns there. Other threads stay behind, and must be idle.
pub fn mpiexec(words: Vec<OsString>) -> Result<u8> {
    let options = options::parse(words)?;
    match &options.text {
        Some(text) => print(text),
        None => head::run(options),
    }
}

/// Ends a command well, with this on standard output. A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> Result<u8> {
    let _ = io::stdout().write_all(text.as_bytes());
    Ok(0)
}

/// Prints the error of a command, if it has one.
pub fn exit_status(command: &str, result: Result<u8>) -> u8 {
    result.unwrap_or_else(|message| {
        error::report(command, &message);
        1
    })
}
