//! UCX and libfabric over their own TCP, and the choice among networks. `make test-rdma` runs them on a device.

use std::process::{Command, Stdio};

use tutti_tests::{Abi, Program, installed, mpicc, output_of, source};

/// Shows the command an adapter that nothing can drive.
const WITH_DEAD_ADAPTER: [&str; 6] = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    "(cd /sys/class && mount -t tmpfs none /sys/class && cp -a net /sys/class) && \
     mkdir -p /sys/class/infiniband/mlx5_0 && exec \"$@\"",
    "sh",
];

/// The folder with conda-forge's libraries.
fn newer() -> String {
    format!("{}/openmpi/lib", output_of(Command::new(source("../../scripts/peers")).arg("openmpi")).trim())
}

/// The variables that choose each library, in Debian's version and in conda-forge's.
fn libraries() -> Vec<[(&'static str, String); 3]> {
    let mut libraries = Vec::new();
    for folder in [String::new(), newer()] {
        for (btl, variable) in [("ucx", "UCX_TLS"), ("ofi", "FI_PROVIDER")] {
            libraries.push([
                ("TUTTI_BTL", format!("{btl},self")),
                (variable, "tcp".into()),
                ("LD_LIBRARY_PATH", folder.clone()),
            ]);
        }
    }
    libraries
}

fn build(path: &str) -> Program {
    Program::build(&source(path), Abi::Standard)
}

/// Whether it has succeeded, and its two outputs.
fn outcome_of(job: &mut Command) -> (bool, String, String) {
    let output = job.stdin(Stdio::null()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn on_two_hosts(program: &Program, flags: &[&str]) -> Command {
    let starter = source("hosts/start");
    program.mpiexec(4, &[&["--launcher-exec", starter.to_str().unwrap(), "--host", "one:2,two:2"], flags].concat())
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn programs_work_on_each_library() {
    for name in ["requests", "threads", "reused_addresses", "mixed_layouts", "windows", "spawn"] {
        let program = build(&format!("programs/{name}.c"));
        for variables in libraries() {
            assert_eq!(output_of(program.mpiexec(2, &[]).envs(variables)), "");
        }
    }
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn sessions_start_again_and_leave_nothing_behind() {
    let program = build("programs/sessions.c");
    // Debian's libfabric takes a tenth of a second for each start.
    for variables in libraries().into_iter().skip(2) {
        assert_eq!(output_of(program.mpiexec(3, &[]).envs(variables)), "");
    }
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn every_byte_arrives_beside_shared_memory_and_from_threads() {
    let program = Program::build_with(mpicc(Abi::Standard).args(["-O2", "-pthread"]), &source("stress/mix.c"));
    for (seed, [(_, btl), provider, folder]) in libraries().into_iter().enumerate() {
        let mut job = on_two_hosts(&program, &["--mca", "btl", &format!("sm,{btl}")]);
        output_of(job.envs([provider, folder]).args([&seed.to_string(), "10", "2"]));
    }
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn windows_use_remote_access_and_stay_atomic_across_paths() {
    let counting = build("networks/one_sided.c");
    let contending = build("programs/window_paths.c");
    for (index, [(_, btl), provider, folder]) in libraries().into_iter().enumerate() {
        let btl = format!("sm,{btl}");
        let job = |program: &Program, windows: &str| {
            let mut job = on_two_hosts(program, &["--mca", "btl", &btl, "--mca", "btl_rdma_windows", windows]);
            job.envs([provider.clone(), folder.clone()]);
            job
        };
        // The newer UCX refuses atomics, so messages must take over from those.
        let is_newer_ucx = index == 2;
        assert_eq!(output_of(job(&counting, "all").arg(if is_newer_ucx { "data" } else { "atomics" })), "");
        if index < 2 {
            assert_eq!(output_of(job(&counting, "data").arg("data")), "");
        } else {
            assert_eq!(output_of(&mut job(&contending, "all")), "");
        }
    }
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn a_peer_that_is_busy_or_dead_stalls_no_other() {
    for variables in libraries() {
        let program = build("networks/peers.c");
        for case in ["busy", "revoked"] {
            assert_eq!(output_of(program.mpiexec(3, &[]).arg(case).envs(variables.clone())), "done\n");
        }
        let (_, output, errors) =
            outcome_of(program.mpiexec(3, &["--mca", "mpi_ft_enable", "1"]).arg("dead").envs(variables));
        assert!(output == "done\n" && !errors.contains("peers.c"), "{output}{errors}");
    }
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn only_threads_get_more_endpoints() {
    let program = build("programs/threads.c");
    let lanes_in_use = |flags: &[&str]| {
        let mut job = program.mpiexec(2, &[&["--mca", "btl_base_verbose", "1"], flags].concat());
        let (_, _, trace) = outcome_of(job.envs(libraries().remove(0)));
        trace.lines().filter(|line| line.contains("reaches rank 1 through UCX")).count()
    };
    assert!(lanes_in_use(&[]) > 2);
    assert_eq!(lanes_in_use(&["--mca", "btl_rdma_lanes", "false"]), 1);
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn no_library_is_loaded_without_an_adapter_or_a_request() {
    let program = build("networks/loaded.c");
    assert_eq!(output_of(&mut on_two_hosts(&program, &[])), "[][][][]");
    assert_eq!(output_of(&mut program.mpiexec(2, &["--mca", "pml", "ucx"])), "[][]");
    assert_eq!(output_of(on_two_hosts(&program, &["--mca", "pml", "ucx"]).env("UCX_TLS", "tcp")), "[u][u][u][u]");
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn tcp_takes_over_from_an_unusable_adapter_and_one_rank_says_why() {
    let program = build("networks/loaded.c");
    let (has_succeeded, _, errors) = outcome_of(&mut on_two_hosts(&program, &WITH_DEAD_ADAPTER));
    assert!(has_succeeded && errors.lines().count() == 1, "{errors}");
    for words in
        ["rank 0 cannot use RDMA", "UCX: it drives no adapter", "libfabric: it has no provider", "TCP takes over"]
    {
        assert!(errors.contains(words), "{errors}");
    }
    let mut info = Command::new(WITH_DEAD_ADAPTER[0]);
    let report = output_of(info.args(&WITH_DEAD_ADAPTER[1..]).arg(installed("bin/tutti")).args(["info", "networks"]));
    assert!(
        report.contains("adapters: mlx5_0") && report.contains("ofi: unusable") && report.contains("tcp: chosen"),
        "{report}"
    );
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn each_pair_of_ranks_uses_what_both_have() {
    let program = build("networks/loaded.c");
    let all_but_rank_3 = ["sh", "-c", "[ $PMI_RANK = 3 ] || export TUTTI_PML=ucx; exec \"$0\""];
    let mut job = on_two_hosts(&program, &[&["--mca", "btl_base_verbose", "1"], &all_but_rank_3[..]].concat());
    let (has_succeeded, loaded, trace) = outcome_of(job.env("UCX_TLS", "tcp"));
    assert!(has_succeeded && loaded == "[u][u][u][]", "{loaded}{trace}");
    assert!(trace.contains("rank 0: connection: lane 0 reaches rank 2 through UCX"), "{trace}");
    assert_eq!(trace.matches("warning: other ranks use RDMA, but rank 3 has no adapter").count(), 1, "{trace}");
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn a_library_that_was_asked_for_by_name_fails_clearly() {
    let program = build("networks/loaded.c");
    for (btl, variable, value, words) in [
        ("ucx,sm,self", "UCX_NET_DEVICES", "absent:1", "absent:1"),
        // It would be accepted, and hang, if it were not asked for a way to other hosts.
        ("ofi,sm,self", "FI_PROVIDER", "shm", "no provider that reaches the other ranks"),
    ] {
        let (has_succeeded, output, errors) =
            outcome_of(on_two_hosts(&program, &["--mca", "btl", btl]).env(variable, value));
        assert!(!has_succeeded && output.is_empty() && errors.contains(words), "{output}{errors}");
    }
}

#[test]
#[ignore = "needs UCX and libfabric"]
fn ucx_hears_of_the_pages_that_are_given_up() {
    let mut compiler = mpicc(Abi::Standard);
    compiler.arg("-I").arg(source("programs")).args(["-Wl,--no-as-needed", "-lucm", "-lucs"]);
    output_of(&mut Program::build_with(&mut compiler, &source("networks/hooks.c")).mpiexec(1, &[]));
}

#[test]
#[ignore = "needs UCC"]
fn ucc_adds_correctly_over_shared_memory_alone() {
    let program = build("programs/collectives.c");
    let mut job = program.mpiexec(3, &["--mca", "coll_ucc_enable", "1", "--mca", "coll_ucc_priority", "100"]);
    job.env("UCX_TLS", "sm,self").env("TUTTI_COLL_UCC_LIBRARY", format!("{}/libucc.so.1", newer()));
    let (has_succeeded, output, errors) = outcome_of(job.env("TUTTI_COLL_BASE_VERBOSE", "1"));
    assert!(has_succeeded && output.is_empty() && errors.contains("ucc, "), "{output}{errors}");
}
