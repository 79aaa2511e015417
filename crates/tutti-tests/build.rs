//! Makes tests of the C files in `programs/`, as the comments at their tops ask.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    let mut tests = String::new();
    for entry in fs::read_dir("programs")? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".c") {
            tests += &format!("mod r#{name} {{\n{}}}\n", tests_of(name, &fs::read_to_string(entry.path())?));
        }
    }
    println!("cargo::rerun-if-changed=programs");
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("programs.rs"), tests)
}

fn tests_of(name: &str, text: &str) -> String {
    let ignore = |package: &str| format!("#[ignore = \"needs {package}\"]");
    let needs = text.lines().find_map(|line| line.strip_prefix("// needs: ")).map(ignore).unwrap_or_default();
    let mut tests = String::new();
    for abi in ["Standard", "Mpich", "Ompi"] {
        let body = format!("tutti_tests::check_program({name:?}, tutti_tests::Abi::{abi})");
        tests += &format!("#[test] {needs} fn {}() {{ {body} }}\n", abi.to_lowercase());
    }
    let packages = text.lines().filter_map(|line| line.strip_prefix("// also with ")?.split(':').next());
    for package in BTreeSet::from_iter(packages) {
        let body = format!("tutti_tests::check_program_with({name:?}, {package:?})");
        tests += &format!("#[test] {} fn standard_with_{}() {{ {body} }}\n", ignore(package), package.to_lowercase());
    }
    tests
}
