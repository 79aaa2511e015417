//! Runs jobs, and watches them while they run.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use tutti_tests::{Abi, Program, installed, output_of, source};

/// A job that hangs is ended by its timeout.
pub fn mpiexec(words: &[&str]) -> Command {
    let mut command = Command::new(installed("bin/mpiexec"));
    command.args(["--timeout", "120"]).args(words).stdin(Stdio::null());
    command
}

/// Flags for one rank here, and one each on two hosts that are reached through each other.
pub fn three_hosts() -> Vec<&'static str> {
    let starter = source("hosts/start").into_os_string().into_string().unwrap().leak();
    vec!["--launcher-exec", starter, "--mca", "plm_fanout", "1", "--host", "localhost,one,two"]
}

pub fn rank_program() -> Program {
    Program::build(&source("launcher/rank.c"), Abi::Standard)
}

/// The job runs in the folder of the program, where that is `./program`.
pub fn beside(program: &Program, words: &[&str]) -> Command {
    let mut command = mpiexec(words);
    command.current_dir(program.path().parent().unwrap());
    command
}

/// Makes its folder too. The file is executable, and another process writes it, so that no child of this one holds it open.
pub fn write_file(path: &Path, text: &str) {
    let script = r#"mkdir -p "$(dirname "$0")" && printf %s "$1" >"$0" && chmod +x "$0""#;
    output_of(Command::new("sh").args(["-c", script]).arg(path).arg(text));
}

pub fn sorted_lines(command: &mut Command) -> Vec<String> {
    let mut lines: Vec<String> = output_of(command).lines().map(Into::into).collect();
    lines.sort();
    lines
}

pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ended {
    fn from(output: Output) -> Ended {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
        Ended { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

pub fn run(command: &mut Command) -> Ended {
    command.output().unwrap().into()
}

/// Signals each in turn. One shell serves them all, since starting many would use up a job's time on a slow machine.
pub fn kill<'a>(signal: &str, targets: impl IntoIterator<Item = &'a String>) {
    // Given them all at once, `kill` would succeed if it reached any one.
    let script = r#"for target; do kill -s "$0" -- "$target" || exit; done"#;
    output_of(Command::new("bash").args(["-c", script, signal]).args(targets));
}

/// A job in a process group of its own, as a shell starts it.
pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let mut child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Running { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Signals the whole group, as a terminal does.
    pub fn signal(&self, signal: &str) {
        kill(signal, [&format!("-{}", self.pid())]);
    }

    /// Reads as many lines, which must all begin so, and gives what follows that in each.
    #[track_caller]
    pub fn expect(&mut self, count: usize, start: &str) -> Vec<String> {
        let lines: Vec<String> = self.stdout.by_ref().lines().take(count).map(Result::unwrap).collect();
        assert!(lines.len() == count && lines.iter().all(|line| line.starts_with(start)), "{lines:?} for {start:?}");
        lines.iter().map(|line| line[start.len()..].into()).collect()
    }

    pub fn finish(self) -> Ended {
        let stdout = std::io::read_to_string(self.stdout).unwrap();
        Ended { stdout, ..self.child.wait_with_output().unwrap().into() }
    }
}
