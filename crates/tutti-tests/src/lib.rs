//! Builds and runs programs with the installation that `TUTTI_TEST_PREFIX` names. `make test` sets that.
//!
//! A C file in `programs/` is a test, run on every ABI in an empty folder. It passes if it exits with 0 and prints
//! nothing. Comments at its top say how to run it:
//!
//! ```text
//! // ranks: 1 2 5                          each of these sizes; 2 without this line
//! // also: --mca btl_sm_single_copy 0      once more with these flags, on the standard ABI; any number of lines
//! // also with libfabric: --mca btl ofi    the same, for flags that need an outside package
//! // needs: memkind                        every run needs an outside package
//! ```
//!
//! `cargo test -p tutti-tests --test programs ring::standard` runs one.
//!
//! A test that needs root or an outside package has `#[ignore = "needs ..."]`. `make test-all` runs those too.
#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;
pub use tutti_bindgen::Abi;

/// A job that takes this many seconds has hung.
const TIMEOUT: u32 = 120;

/// How many times slower than a real machine an emulator says that it is.
pub fn slowdown() -> u32 {
    env::var("TUTTI_TEST_SLOWDOWN").map_or(1, |text| text.parse().expect("TUTTI_TEST_SLOWDOWN is no number"))
}

/// A file of the installation under test.
pub fn installed(path: &str) -> PathBuf {
    let prefix =
        env::var_os("TUTTI_TEST_PREFIX").expect("set TUTTI_TEST_PREFIX to an installation, or use `make test`");
    Path::new(&prefix).join(path)
}

/// A file of this crate.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a command that must succeed and leave standard error empty, and gives its output.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stderr.is_empty(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into()
}

/// The installed compiler wrapper, building for an ABI.
pub fn mpicc(abi: Abi) -> Command {
    let mut command = Command::new(installed("bin/mpicc"));
    command.arg(format!("--abi={}", ["standard", "mpich", "openmpi"][abi as usize]));
    command
}

/// An executable in a folder of its own.
pub struct Program(TempDir);

impl Program {
    /// Compiles a C file, which may include `check.h`.
    pub fn build(file: &Path, abi: Abi) -> Program {
        Program::build_with(mpicc(abi).args(["-Wall", "-Werror", "-g", "-pthread", "-I"]).arg(source("programs")), file)
    }

    pub fn build_with(compiler: &mut Command, file: &Path) -> Program {
        let program = Program(tempfile::tempdir().expect("cannot make a folder"));
        output_of(compiler.arg(file).arg("-o").arg(program.path()));
        program
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("program")
    }

    /// The command that launches it. More arguments go to the program.
    pub fn mpiexec(&self, ranks: u32, flags: &[&str]) -> Command {
        let mut command = Command::new(installed("bin/mpiexec"));
        command.args(["--timeout", &(TIMEOUT * slowdown()).to_string(), "-n", &ranks.to_string()]);
        command.args(flags).arg(self.path()).current_dir(self.0.path());
        command
    }
}

/// Runs a file of `programs/` as its comments ask.
pub fn check_program(name: &str, abi: Abi) {
    let mut runs = vec![String::new()];
    if abi == Abi::Standard {
        runs.extend(directives(name, "// also:"));
    }
    check_runs(name, abi, &runs);
}

/// Makes those runs of a file of `programs/` that need this package.
pub fn check_program_with(name: &str, package: &str) {
    check_runs(name, Abi::Standard, &directives(name, &format!("// also with {package}:")));
}

/// What follows `prefix` on the lines of a program.
fn directives(name: &str, prefix: &str) -> Vec<String> {
    let text = fs::read_to_string(source(&format!("programs/{name}.c"))).expect("cannot read the program");
    text.lines().filter_map(|line| line.strip_prefix(prefix)).map(String::from).collect()
}

/// Each of `runs` is a line of flags.
fn check_runs(name: &str, abi: Abi, runs: &[String]) {
    let program = Program::build(&source(&format!("programs/{name}.c")), abi);
    let sizes = directives(name, "// ranks:").pop().unwrap_or("2".into());
    for flags in runs {
        for ranks in sizes.split_whitespace() {
            let flags: Vec<&str> = flags.split_whitespace().collect();
            let mut job = program.mpiexec(ranks.parse().expect("a number of ranks"), &flags);
            assert_eq!(output_of(&mut job), "", "{job:?}");
        }
    }
}

/// Such as `hangs.c:7`, for the line of a file of this crate that ends with this comment.
pub fn line_of(path: &str, comment: &str) -> String {
    let text = fs::read_to_string(source(path)).expect("cannot read the program");
    let ends = ["//", "#", "!"].map(|mark| format!("{mark} {comment}"));
    let index = text.lines().position(|line| ends.iter().any(|end| line.ends_with(end))).expect("no such comment");
    format!("{}:{}", path.rsplit('/').next().unwrap_or(path), index + 1)
}

/// Some line of the text must have all the parts, in their order.
#[track_caller]
pub fn assert_line(text: &str, parts: &[&str]) {
    let has_all = |line: &str| parts.iter().try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some();
    assert!(text.lines().any(has_all), "no line has {parts:?} in:\n{text}");
}
