//! How the launcher's functions fail.

use std::io::{self, Write};

/// An error is a sentence for the user.
pub type Result<T = ()> = std::result::Result<T, String>;

/// Prints a message of this command.
pub fn report(command: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{command}: {}", message.trim_end());
}
