//! Tutti's commands. They are one program, which looks at the name that it was called by.
#![deny(unsafe_code)]

mod agent;
mod compilers;
mod environment;
mod error;
mod head;
mod hosts;
mod info;
mod inspect;
mod installation;
mod limits;
mod node;
mod options;
mod plan;
mod protocol;
mod redirect;
mod sys;

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use error::Result;
use installation::{VERSION, prefix};
use options::Options;

const USAGE: &str = "\
usage: tutti COMMAND

  run ARGUMENTS      start a job, as mpiexec does
  ps                 list your running jobs
  stack [PID]        show what every rank of a job is doing
  info [WORD]        list the parameters, or those whose name has WORD in it
  completion         print the completion script for bash and zsh
  --version          print the version
";

pub fn main() -> ExitCode {
    let mut words = env::args_os();
    let called = words.next().unwrap_or_default();
    let name = Path::new(&called).file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<OsString> = words.collect();
    let result = match name.split('.').next().unwrap_or_default() {
        "mpiexec" | "mpirun" => mpiexec(words),
        "tutti" => subcommand(&words),
        wrapper => compilers::run(wrapper, words),
    };
    ExitCode::from(status_of(&name, result))
}

/// Makes a program that has other threads into `mpiexec` with these arguments.
#[doc(hidden)]
pub fn become_launcher(words: Vec<OsString>) -> ! {
    std::process::exit(status_of("tutti", mpiexec(words)).into())
}

fn mpiexec(words: Vec<OsString>) -> Result<u8> {
    let options = Options::parse(words)?;
    match &options.text {
        Some(text) => print(text),
        None => head::run(options),
    }
}

fn status_of(name: &str, result: Result<u8>) -> u8 {
    result.unwrap_or_else(|message| {
        let _ = writeln!(std::io::stderr(), "{name}: {message}");
        1
    })
}

fn subcommand(words: &[OsString]) -> Result<u8> {
    let argument = words.get(1).and_then(|word| word.to_str());
    match words.first().and_then(|word| word.to_str()) {
        Some("run") => mpiexec(words[1..].into()),
        Some("agent") => agent::run(),
        Some("ps") => print(&inspect::list()),
        Some("stack") => print(&inspect::stack(argument)?),
        Some("info") => print(&info::parameters(argument)?),
        Some("completion") => print(&info::completion()),
        Some("manual") => print(&info::manual_page(argument.unwrap_or("tutti"))),
        Some("--version" | "-V") => print(&format!("Tutti {VERSION}\n")),
        Some("--help" | "-h" | "help") | None => print(USAGE),
        Some(other) => Err(format!("there is no command {other:?}\n{USAGE}")),
    }
}

/// A reader that has gone, as `head` does, is no error.
fn print(text: &str) -> Result<u8> {
    let _ = std::io::stdout().write_all(text.as_bytes());
    Ok(0)
}
