//! Files that several hosts use.

use std::process::{Command, Stdio};

use tutti_tests::{Abi, Program, installed, output_of, source};

#[test]
fn files_work_across_hosts() {
    let starter = source("hosts/start");
    let flags = ["--launcher-exec", starter.to_str().unwrap(), "--host", "one:2,two:2"];
    for name in ["file_consistency", "file_progress", "file_errors"] {
        let program = Program::build(&source(&format!("programs/{name}.c")), Abi::Standard);
        assert_eq!(output_of(&mut program.mpiexec(4, &flags)), "");
    }
}

/// `nfs/init` runs in the guest, which sees this machine's files.
#[test]
#[ignore = "needs User Mode Linux and an NFS server"]
fn nfs_loses_no_byte_and_gives_no_stale_one() {
    let tree = output_of(&mut Command::new(source("../../scripts/nfs-packages")));
    let tree = tree.trim();
    let program = Program::build(&source("programs/file_consistency.c"), Abi::Standard);
    let state = tempfile::tempdir().unwrap();
    // The guest's kernel signals its whole process group when it halts.
    let mut guest = Command::new("setsid");
    guest.args(["--wait", "timeout", "--kill-after", "5", "400"]).arg(format!("{tree}/usr/bin/linux.uml"));
    guest.args(["mem=512M", "root=/dev/root", "rootfstype=hostfs", "rootflags=/", "ro", "quiet"]);
    guest.args(["con=null", "con0=null,fd:1", &format!("tree={tree}")]);
    let paths = [
        ("uml_dir", state.path().to_owned()),
        ("init", source("nfs/init")),
        ("mpiexec", installed("bin/mpiexec")),
        ("program", program.path()),
    ];
    for (name, path) in paths {
        guest.arg(format!("{name}={}", path.display()));
    }
    let output = guest.env("TMPDIR", "/dev/shm").stdin(Stdio::null()).output().unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(log.contains("all checks passed"), "{log}");
}
