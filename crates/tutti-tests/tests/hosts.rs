//! Jobs on several hosts. Each has its own agent and shared memory, and they talk over loopback.

use std::process::Command;

use tutti_tests::{Abi, Program, output_of, source};

fn on_two_hosts(program: &Program, flags: &[&str]) -> Command {
    let starter = source("hosts/start");
    program.mpiexec(6, &[&["--launcher-exec", starter.to_str().unwrap(), "--host", "one:3,two:3"], flags].concat())
}

#[test]
fn programs_work_across_hosts() {
    for name in ["ring", "collectives", "windows", "spawn", "connect", "sessions"] {
        let program = Program::build(&source(&format!("programs/{name}.c")), Abi::Standard);
        for thread in ["0", "1"] {
            assert_eq!(output_of(&mut on_two_hosts(&program, &["--mca", "btl_tcp_progress_thread", thread])), "");
        }
    }
}

#[test]
fn hosts_and_ports_work_over_ipv6_alone() {
    let starter = source("hosts/start");
    // The first is this host. The second only names an agent, which the starter runs here too.
    let hosts = ["--launcher-exec", starter.to_str().unwrap(), "--host", "[::1]:3,[fd00::2]:3"];
    for name in ["collectives", "connect", "spawn"] {
        let program = Program::build(&source(&format!("programs/{name}.c")), Abi::Standard);
        let job = program.mpiexec(6, &[&hosts[..], &["--mca", "btl_tcp_if_include", "::1/128"]].concat());
        let script = "ip link set lo up && ip address del 127.0.0.1/8 dev lo && exec \"$@\"";
        let mut without_ipv4 = Command::new("unshare");
        without_ipv4.args(["--map-root-user", "--net", "sh", "-c", script, "sh"]).arg(job.get_program());
        assert_eq!(output_of(without_ipv4.args(job.get_args()).current_dir(job.get_current_dir().unwrap())), "");
    }
}

#[test]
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
