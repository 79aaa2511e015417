//! Binding and GPUs, on real processes. The tables of spellings are tested with `tutti-launch`.

use std::fs;
use std::process::Command;

use tutti_tests::installed;

use crate::job::{mpiexec, run, sorted_lines, three_hosts, write_file};

const WHERE: [&str; 3] = ["sh", "-c", "echo $PMI_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)"];

/// Runs `mpiexec` on CPUs 0 and 1 of a host that shows each as a package and a NUMA domain of its own.
fn on_two_domains(words: &[&str]) -> (tempfile::TempDir, Command) {
    let sysfs = tempfile::tempdir().unwrap();
    write_file(&sysfs.path().join("node/has_cpu"), "0-1\n");
    for cpu in 0..2 {
        let topology = format!("cpu/cpu{cpu}/topology");
        for file in [format!("node/node{cpu}/cpulist"), format!("{topology}/core_siblings_list")] {
            write_file(&sysfs.path().join(file), &format!("{cpu}\n"));
        }
    }
    let mut command = Command::new("unshare");
    let script = r#"mount --bind "$0" /sys/devices/system && exec taskset -c 0,1 "$@""#;
    command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(sysfs.path()).arg(installed("bin/mpiexec"));
    command.env_remove("OMP_NUM_THREADS").args(words);
    (sysfs, command)
}

#[test]
fn flags_parameters_and_variables_bind_ranks() {
    for (variables, flags, expected) in [
        ("", "-n 2", "0 0,1 1"),
        ("", "-n 1", "0 0-1"),
        ("", "-n 3", "0 0-1,1 0-1,2 0-1"),
        ("", "-n 2 --bind-to none", "0 0-1,1 0-1"),
        ("", "--map-by ppr:1:numa", "0 0,1 1"),
        ("", "-n 1 --mca hwloc_base_cpu_list 1", "0 1"),
        ("", "-n 2 -genv I_MPI_PIN_PROCESSOR_LIST 1,0", "0 1,1 0"),
        ("", "-n 1 -binding domain=core", "0 0"),
        ("HYDRA_BINDING=user:1", "-n 1", "0 1"),
        ("HYDRA_BINDING=user:1", "-n 1 --bind-to core", "0 0"),
        ("PRTE_MCA_hwloc_default_binding_policy=none", "-n 2", "0 0-1,1 0-1"),
        ("OMPI_MCA_hwloc_base_binding_policy=none", "-n 2 --map-by slot:pe=1", "0 0,1 1"),
    ] {
        let (_sysfs, mut job) = on_two_domains(&Vec::from_iter(flags.split(' ').chain(WHERE)));
        assert_eq!(sorted_lines(job.envs(variables.split_once('='))).join(","), expected, "{variables} {flags}");
    }
}

#[test]
fn threads_that_a_binding_squeezes_draw_one_warning() {
    let (_sysfs, mut job) = on_two_domains(&[&three_hosts()[..], &["-N", "2", "true"]].concat());
    let ended = run(job.env("OMP_NUM_THREADS", "2"));
    assert_eq!((ended.status, ended.stderr.matches("OMP_NUM_THREADS is 2").count()), (Some(0), 1), "{}", ended.stderr);
    assert_eq!(run(job.env("OMP_NUM_THREADS", "1")).stderr, "");
}

#[test]
fn a_dry_run_shows_the_map_and_starts_nothing() {
    let flags = ["--display", "map,allocation", "--do-not-launch", "--npersocket", "1", "echo", "started"];
    let (_sysfs, mut job) = on_two_domains(&[&three_hosts()[..], &flags].concat());
    let ended = run(&mut job);
    assert_eq!((ended.status, &*ended.stdout), (Some(0), ""), "{}", ended.stderr);
    for part in
        ["room for 6 ranks", "host two has 2 packages", "rank 5 (echo): package 1, NUMA domain 1, core 1, CPU 1"]
    {
        assert!(ended.stderr.contains(part), "{}", ended.stderr);
    }
}

#[test]
fn a_bare_host_has_the_slots_of_its_own_cores() {
    let folder = tempfile::tempdir().unwrap();
    let starter = folder.path().join("start");
    write_file(&starter, "#!/bin/sh\nexec taskset -c $(echo $1 | cut -c2-) sh -c \"$2\"\n");
    fs::write(folder.path().join("hosts"), "h0\nh0-1\n").unwrap();
    let flags = ["--launcher-exec", "./start", "--hostfile", "hosts", "--use-hwthread-cpus", "--bind-to", "none"];
    let mut job = mpiexec(&[&flags[..], &WHERE].concat());
    assert_eq!(sorted_lines(job.current_dir(folder.path())), ["0 0", "1 0-1", "2 0-1"]);
}

#[test]
fn binding_works_on_a_kernel_that_wants_a_long_mask() {
    let filter =
        tutti_tests::Program::build_with(&mut Command::new("cc"), &tutti_tests::source("launcher/long_mask.c"));
    let mut job = Command::new(filter.path());
    job.arg(installed("bin/mpiexec")).args(["-n", "2", "-bind-to", "user:1,0"]).args(WHERE);
    assert_eq!(sorted_lines(&mut job), ["0 1", "1 0"]);
}

#[test]
fn ranks_get_their_parts_of_the_jobs_gpus() {
    let job = |gpus| {
        let mut job = mpiexec(&["-l", "-n", "2", "--gpus-per-rank", gpus, "printenv", "CUDA_VISIBLE_DEVICES"]);
        job.env("CUDA_VISIBLE_DEVICES", "44,45,46,47");
        job
    };
    assert_eq!(sorted_lines(&mut job("2")), ["[0] 44,45", "[1] 46,47"]);
    assert!(run(&mut job("5")).stderr.contains("asks for 5, but the job has 4"));
}
