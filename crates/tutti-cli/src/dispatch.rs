//! Finds the command that the user means.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use tutti_launch::installation::VERSION;
use tutti_launch::{Result, inspect, print};

use crate::{compilers, info, manual, vendor_info};

pub fn main() -> ExitCode {
    let mut words = env::args_os();
    let called = words.next().unwrap_or_default();
    let words: Vec<OsString> = words.collect();
    let name = Path::new(&called).file_name().unwrap_or_default().to_string_lossy();
    // Distributions add a suffix, as in `mpicc.openmpi`.
    let result = match name.split('.').next().unwrap_or_default() {
        "mpiexec" | "mpirun" => tutti_launch::mpiexec(words),
        "tutti" => subcommand(&words),
        "ompi_info" => vendor_info::ompi_info(&words).and_then(|text| print(&text)),
        "mpichversion" => vendor_info::mpichversion(&words).and_then(|text| print(&text)),
        wrapper => compilers::run(wrapper, words),
    };
    tutti_launch::exit_status(&name, result).into()
}

fn subcommand(words: &[OsString]) -> Result<u8> {
    let argument = words.get(1).and_then(|word| word.to_str());
    match words.first().and_then(|word| word.to_str()) {
        Some("run") => tutti_launch::mpiexec(words[1..].into()),
        Some("agent") => tutti_launch::agent(argument == Some("--step")),
        Some("report") => report(argument),
        Some("ps") => print(&inspect::list()),
        Some("stack") => print(&inspect::stack(argument)?),
        Some("info") if argument == Some("--markdown") => print(&info::markdown_table()),
        Some("info") => print(&info::parameters(argument.unwrap_or_default())?),
        Some("completion") => print(&manual::completion()),
        Some("manual") => print(&manual::page(argument.unwrap_or("tutti"))),
        Some("--version" | "-V") => print(&format!("Tutti {VERSION}\n")),
        Some("--help" | "-h" | "help") | None => print(manual::USAGE),
        Some(other) => Err(format!("there is no command {other:?}\n{}", manual::USAGE)),
    }
}

/// Ranks under other launchers run this. One that has crashed passes an argument, as it can set up no pipe.
fn report(argument: Option<&str>) -> Result<u8> {
    match argument {
        Some(lines) => tutti_launch::report(lines),
        None => {
            tutti_launch::report(&io::read_to_string(io::stdin()).map_err(|cause| format!("cannot read: {cause}"))?)
        }
    }
    Ok(0)
}
