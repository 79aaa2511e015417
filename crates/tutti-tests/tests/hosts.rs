//! Jobs on several hosts. Each has its own agent and shared memory, and they talk over loopback.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use tutti_tests::{Abi, Program, output_of, source};

fn on_two_hosts(program: &Program, flags: &[&str]) -> Command {
    let starter = source("hosts/start");
    program.mpiexec(6, &[&["--launcher-exec", starter.to_str().unwrap(), "--host", "one:3,two:3"], flags].concat())
}

/// The same command in a new network namespace, which has loopback and is then set up by a shell's command.
fn in_own_network(job: &Command, setup: &str) -> Command {
    let script = format!("{setup} && exec \"$@\"");
    let mut command = Command::new(source("../../scripts/isolated"));
    command.args(["sh", "-c", &script, "sh"]).arg(job.get_program()).args(job.get_args());
    command.current_dir(job.get_current_dir().unwrap());
    command
}

#[test]
fn programs_work_across_hosts() {
    for name in ["ring", "collectives", "windows", "window_paths", "spawn", "connect", "sessions"] {
        let program = Program::build(&source(&format!("programs/{name}.c")), Abi::Standard);
        for flags in [&[][..], &["--mca", "btl_tcp_progress_thread", "1"], &["--encrypt"]] {
            assert_eq!(output_of(&mut on_two_hosts(&program, flags)), "", "{name} {flags:?}");
        }
    }
}

#[test]
#[ignore = "needs iproute2"]
fn hosts_and_ports_work_over_ipv6_alone() {
    let starter = source("hosts/start");
    // The first is this host. The second only names an agent, which the starter runs here too.
    let hosts = ["--launcher-exec", starter.to_str().unwrap(), "--host", "[::1]:3,[fd00::2]:3"];
    for name in ["collectives", "connect", "spawn"] {
        let program = Program::build(&source(&format!("programs/{name}.c")), Abi::Standard);
        let job = program.mpiexec(6, &[&hosts[..], &["--mca", "btl_tcp_if_include", "::1/128"]].concat());
        assert_eq!(output_of(&mut in_own_network(&job, "ip address del 127.0.0.1/8 dev lo")), "");
    }
}

#[test]
fn an_encrypted_job_and_what_it_spawns_show_nothing_on_the_wire() {
    let program = Program::build(&source("hosts/eavesdrop.c"), Abi::Standard);
    for (flags, verdict) in [(&[][..], "readable\n"), (&["--encrypt"], "hidden\n")] {
        assert_eq!(output_of(&mut in_own_network(&on_two_hosts(&program, flags), "true")), verdict);
    }
}

#[test]
fn two_jobs_meet_only_if_both_or_neither_encrypt() {
    let program = Program::build(&source("hosts/two_jobs.c"), Abi::Standard);
    for roles in [["accept", "connect"], ["join", "join"]] {
        for settings in [["0", "0"], ["1", "1"], ["0", "1"], ["1", "0"]] {
            let mut jobs = Vec::new();
            for (index, socket) in <[UnixStream; 2]>::from(UnixStream::pair().unwrap()).into_iter().enumerate() {
                let mut job = Command::new("timeout");
                job.arg("120").arg(program.path()).arg(roles[index]).env("TUTTI_BTL_TCP_ENCRYPT", settings[index]);
                job.current_dir(program.path().parent().unwrap()).stdin(OwnedFd::from(socket));
                jobs.push(job.stdout(Stdio::piped()).spawn().unwrap());
            }
            for output in jobs.into_iter().map(|job| job.wait_with_output().unwrap()) {
                let text = String::from_utf8_lossy(&output.stdout);
                let is_right =
                    if settings[0] == settings[1] { text.is_empty() } else { text.contains("encrypts, but") };
                assert!(output.status.success() && is_right, "{roles:?} {settings:?}: {text}");
            }
        }
    }
}

#[test]
fn an_encrypted_job_refuses_what_would_send_plain_text() {
    let program = Program::build(&source("programs/ring.c"), Abi::Standard);
    for (flags, cause) in [
        (&["--mca", "btl", "ofi,self"][..], "names ofi, which cannot encrypt"),
        (&["--launcher", "rsh", "--host", "one,two"], "rsh would carry"),
    ] {
        let output = program.mpiexec(2, &[flags, &["--encrypt"]].concat()).output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && text.contains(cause), "{text}");
    }
}

#[test]
fn only_an_encrypted_job_loads_tls() {
    let program = Program::build(&source("programs/ring.c"), Abi::Standard);
    for flags in [&[][..], &["--encrypt"]] {
        let output = on_two_hosts(&program, &[flags, &["-x", "LD_DEBUG=files"]].concat()).output().unwrap();
        assert!(output.status.success());
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("libtutti_tls.so"), !flags.is_empty());
    }
}

#[test]
#[ignore = "needs UCC"]
fn ucc_serves_under_han() {
    let peers = output_of(Command::new(source("../../scripts/peers")).arg("openmpi"));
    let library = format!("{}/openmpi/lib/libucc.so.1", peers.trim());
    let program = Program::build(&source("programs/collectives.c"), Abi::Standard);
    let mut job = on_two_hosts(&program, &["--mca", "coll_hcoll_enable", "1", "--mca", "coll_base_verbose", "1"]);
    let output = job.env("TUTTI_COLL_UCC_LIBRARY", library).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("han") && text.contains("ucc, "), "{text}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), "", "UCC has logged something");
}

/// The bytes that a program has sent by the means that its argument names.
fn traffic(program: &Program, flags: &[&str], counter: &str) -> u64 {
    output_of(on_two_hosts(program, flags).arg(counter)).trim().parse().unwrap()
}

#[test]
#[ignore = "needs libfabric"]
fn han_sends_less_between_hosts_and_libfabric_carries_what_it_is_asked_to() {
    let program = Program::build(&source("hosts/traffic.c"), Abi::Standard);
    let flat = traffic(&program, &["--mca", "coll", "^han"], "tcp_bytes");
    assert!((1..flat).contains(&traffic(&program, &[], "tcp_bytes")));
    let fabric = ["--mca", "btl", "ofi,sm,self", "-x", "FI_PROVIDER=tcp"];
    assert!(traffic(&program, &fabric, "ofi_bytes") >= 4000 && traffic(&program, &fabric, "tcp_bytes") == 0);
}

#[test]
fn ranks_in_pid_namespaces_of_their_own_read_no_memory_but_their_senders() {
    let program = Program::build(&source("programs/large_messages.c"), Abi::Standard);
    let container = ["setarch", "-R", "unshare", "--map-root-user", "--pid", "--fork"];
    assert_eq!(output_of(&mut program.mpiexec(2, &container)), "");
}
