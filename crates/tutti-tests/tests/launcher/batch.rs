//! The hosts that a site names, and the ways to them. Stand-ins take the place of ssh, `blaunch` and `qrsh`.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tutti_tests::{installed, output_of};

use crate::job::{mpiexec, run, sorted_lines, write_file};

/// Each stand-in tells the ranks its name and its arguments, up to the host.
fn site() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let starter = r#"#!/bin/sh
way=$(basename "$0")
while [ "$1" != a ] && [ "$1" != b ]; do way="$way $1" && shift; done
export WAY="$way $1" && shift
exec sh -c "$*"
"#;
    for name in ["start", "lsf/blaunch", "sge/bin/arch/qrsh"] {
        write_file(&folder.path().join(name), starter);
    }
    for (name, text) in [
        ("lines", "a\nb\na\n"),
        ("grid", "a 2 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\n"),
        ("slots", "a slots=2\nb slots=1\n"),
        ("bare", "a\nb\n"),
        ("port", "a port=23\n"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// `variables` have commas between them.
fn job(site: &TempDir, variables: &str, flags: &[&str]) -> Command {
    let mut job = mpiexec(&[&["-l", "--mca", "plm_rsh_agent", "no-such-shell : ./start"], flags].concat());
    job.args(["printenv", "WAY"]).current_dir(site.path());
    job.envs(variables.split(',').filter_map(|item| item.split_once('=')));
    job
}

#[test]
fn a_job_takes_the_hosts_that_its_site_names() {
    let site = site();
    for (variables, way, hosts) in [
        ("PBS_NODEFILE=lines", "start", "aab"),
        ("LSB_MCPU_HOSTS=a 2 b 1", "start", "aab"),
        ("LSB_HOSTS=a b b,LSF_BINDIR=lsf", "blaunch", "abb"),
        ("PE_HOSTFILE=grid,SGE_ROOT=sge,ARC=arch", "qrsh -inherit -V", "aab"),
        ("PE_HOSTFILE=grid,SGE_ROOT=sge,ARC=arch,OMPI_MCA_plm_rsh_disable_qrsh=1", "start", "aab"),
        ("SLURM_JOB_NODELIST=b,SLURM_TASKS_PER_NODE=2,HYDRA_BOOTSTRAP=slurm,OMPI_MCA_plm=rsh", "start", "bb"),
        ("OMPI_MCA_orte_default_hostfile=bare,OMPI_MCA_orte_set_default_slots=2", "start", "aabb"),
        ("OMPI_MCA_orte_default_hostfile=bare,PBS_NODEFILE=lines", "start", "aab"),
        ("HYDRA_HOST_FILE=lines,HYDRA_LAUNCH_EXTRA_ARGS=-q --external-launcher", "start -q", "aba"),
        ("I_MPI_HYDRA_HOST_FILE=bare,I_MPI_PERHOST=2", "start", "aabb"),
    ] {
        let expected: Vec<String> =
            (0..).zip(hosts.chars()).map(|(rank, host)| format!("[{rank}] {way} {host}")).collect();
        assert_eq!(sorted_lines(&mut job(&site, variables, &[])), expected, "{variables}");
    }
}

#[test]
fn arguments_and_ports_reach_ssh() {
    let flags = ["--hostfile", "port", "-n", "1", "--mca", "plm_rsh_args", "-o 'A=1 2'"];
    assert_eq!(output_of(&mut job(&site(), "", &flags)), "[0] start -o A=1 2 -p 23 a\n");
}

#[test]
fn a_name_in_a_domain_is_this_host_only_if_it_leads_here() {
    let site = site();
    fs::write(site.path().join("names"), "127.0.1.1 vm.here.example\n192.0.2.1 vm.other.example\n").unwrap();
    write_file(&site.path().join("start"), "#!/bin/sh\nWAY=$1 exec sh -c \"$2\"\n");
    let script = r#"hostname vm && mount --bind names /etc/hosts && exec "$@""#;
    let mut job = Command::new("unshare");
    job.args(["--map-root-user", "--net", "--uts", "--mount", "sh", "-c", script, "sh"]).arg(installed("bin/mpiexec"));
    job.args(["-l", "--launcher-exec", "./start", "-hosts", "VM,vm.here.example,vm.other.example"]);
    let lines = sorted_lines(job.args(["sh", "-c", "echo ${WAY-here}"]).current_dir(site.path()));
    assert_eq!(lines, ["[0] here", "[1] here", "[2] vm.other.example"]);
}

#[test]
fn a_list_that_cannot_be_read_is_named() {
    for variable in ["PBS_NODEFILE=missing", "LSB_MCPU_HOSTS=a 2 b", "PE_HOSTFILE=bare"] {
        let ended = run(&mut job(&site(), variable, &[]));
        assert!(
            ended.status == Some(1) && ended.stderr.contains(variable.split('=').next().unwrap()),
            "{}",
            ended.stderr
        );
    }
}

#[test]
fn an_agent_asks_its_parent_once_for_an_address() {
    let folder = tempfile::tempdir().unwrap();
    write_file(&folder.path().join("start"), "#!/bin/bash\nsh -c \"$2\" > >(tee $1.reports)\n");
    // Each rank publishes a value, asks a thousand times for that of rank 0, and then waits for it to change.
    let rank = r#"
import os, re, socket
rank, ticket = os.environ["PMI_RANK"], os.environ["TUTTI_TICKET"]
agent = socket.socket(fileno=int(re.search(r"socket=(\d+)", ticket)[1])).makefile("rw")
def tell(line): print(line, file=agent, flush=True)
def fetch(rank):
    tell(f"cmd=fetch rank={rank}")
    return agent.readline().strip()
def await_value(rank, value):
    while fetch(rank) != value: pass
if rank == "0":
    tell("cmd=store value=aa")
    for other in range(1, 6): await_value(other, "value=bb")
    tell("cmd=store value=cc")
    for other in range(1, 6): await_value(other, "rc=1")
else:
    await_value(0, "value=aa")
    assert all(fetch(0) == "value=aa" for _ in range(1000))
    tell("cmd=store value=bb")
    await_value(0, "value=cc")
"#;
    let flags = ["--launcher-exec", "./start", "--mca", "plm_fanout", "1", "--host", "localhost:2,a:2,b:2"];
    assert_eq!(output_of(mpiexec(&flags).args(["python3", "-c", rank]).current_dir(folder.path())), "");
    // Heartbeats and the last word are lines of at most two bytes.
    let reports = fs::read(folder.path().join("a.reports")).unwrap();
    let count = reports.split(|byte| *byte == b'\n').filter(|line| line.len() > 2).count();
    assert_eq!(count, 1 + 2 + 1 + 4 + 4, "a greeting, two starts, one lookup, and each rank's store and exit");
}
