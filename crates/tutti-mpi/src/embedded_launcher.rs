//! Lets a program that no launcher has started spawn others: a copy of it becomes the launcher, before its `main` begins.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::{self, Command};
use std::{env, fs};

/// It is set in that copy, whose arguments are those of `mpiexec`.
const IS_LAUNCHER: &str = "TUTTI_BE_LAUNCHER";

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = launch_if_asked;

pub(crate) fn offer() {
    tutti_boot::reporter::set_built_in(tutti_launch::report);
    tutti_core::offer_launcher(|| {
        // The program is no launcher if this code is in a library that it has loaded.
        let program = env::current_exe().ok().filter(|program| tutti_boot::own_path().as_ref() == Some(program))?;
        let mut command = Command::new(program);
        command.env(IS_LAUNCHER, "1");
        Some(command)
    });
}

extern "C" fn launch_if_asked() {
    // SAFETY: it only reads. A set-user-ID program must not run the commands of whoever starts it.
    if env::var_os(IS_LAUNCHER).is_none() || unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return;
    }
    // SAFETY: before `main`, no thread of the program reads the environment or handles signals.
    unsafe {
        env::remove_var(IS_LAUNCHER);
        // Rust's runtime would do that, and the launcher counts on it.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
    }
    // Not every C library gives a constructor the arguments.
    let line = fs::read("/proc/self/cmdline").unwrap_or_default();
    let words = line.strip_suffix(&[0]).unwrap_or_default().split(|byte| *byte == 0);
    let words = words.skip(1).map(|word| OsStr::from_bytes(word).into()).collect();
    process::exit(tutti_launch::exit_status("tutti", tutti_launch::mpiexec(words)).into());
}
