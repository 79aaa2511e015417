//! Makes a test of each C file in `programs/`, for each ABI.

use std::path::Path;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    let mut tests = String::new();
    for entry in fs::read_dir("programs")? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".c") {
            tests += &format!("program!(r#{name}, {name:?});\n");
        }
    }
    println!("cargo::rerun-if-changed=programs");
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("programs.rs"), tests)
}
