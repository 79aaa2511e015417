//! Reads the tables, and stores generated code.

use std::path::PathBuf;
use std::{env, fs};

/// The lines of a table that are neither empty nor comments.
pub(crate) fn rows(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Stores generated code where the crate being built includes it, and gives its path.
pub(crate) fn write_generated(name: &str, code: &str) -> PathBuf {
    let folder = env::var_os("OUT_DIR").expect("only build scripts generate code");
    let path = PathBuf::from(folder).join(name);
    fs::write(&path, code).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    path
}
