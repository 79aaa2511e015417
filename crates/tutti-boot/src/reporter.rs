//! Under other launchers, the ranks print their own reports. `tutti report` makes names of the addresses for them.

use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use crate::stack::{Piece, pieces};

/// What `tutti report` does, in a program that has the launcher built in.
static BUILT_IN: OnceLock<fn(&str)> = OnceLock::new();

pub const NO_COMMAND: &str = "the command `tutti` is neither beside the library nor on the PATH";

pub fn set_built_in(print: fn(&str)) {
    BUILT_IN.get_or_init(|| print);
}

pub(crate) fn built_in() -> Option<fn(&str)> {
    BUILT_IN.get().copied()
}

pub(crate) fn command() -> Option<PathBuf> {
    let installed = tutti_sys::own_path().and_then(|library| Some(library.parent()?.parent()?.join("bin")));
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = installed.into_iter().chain(env::split_paths(&path));
    folders.map(|folder| folder.join("tutti")).find(|command| command.is_file())
}

pub fn is_available() -> bool {
    built_in().is_some() || command().is_some()
}

/// Prints a report on standard error, and says whether it could. Each line is a request to the launcher, with a `rank`.
pub fn print(lines: &str) -> bool {
    if let Some(print) = built_in() {
        print(lines);
        return true;
    }
    let start = |command| Command::new(command).arg("report").env_clear().stdin(Stdio::piped()).spawn().ok();
    let Some(mut child) = command().and_then(start) else { return false };
    let is_written = child.stdin.take().is_some_and(|mut input| input.write_all(lines.as_bytes()).is_ok());
    // A program that ignores SIGCHLD gets no status.
    child.wait().ok().is_none_or(|status| status.success()) && is_written
}

/// The text of a report that cannot be printed with its places.
pub fn without_places(text: &str) -> String {
    let plain = |piece| if let Piece::Text(text) = piece { text } else { "a call" };
    pieces(text).into_iter().map(plain).collect()
}
