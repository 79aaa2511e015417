//! How the launcher's functions fail.

use std::io::{self, Write};

/// An error is a sentence for the user.
pub type Result<T = ()> = std::result::Result<T, String>;

/// Prints a message of this command.
pub fn report(command: &str, message: &str) {
    // One write keeps it apart from those of other processes.
    let _ = io::stderr().write_all(format!("{command}: {}\n", message.trim_end()).as_bytes());
}
