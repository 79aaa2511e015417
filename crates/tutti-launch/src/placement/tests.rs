//! Command lines, and the CPUs that they give. The results are those of the launchers that the lines are for, on the
//! same topology, except where a comment says otherwise.

use std::collections::HashMap;

use tutti_sys::CpuSet;
use tutti_sys::topology::{HardwareThread, Topology};

use super::report::Row;
use super::*;
use crate::error::Result;
use crate::options;

/// Two packages, each a NUMA domain and a cache, of four cores. Core N has CPUs 2N and 2N + 1.
fn host(allowed: &str) -> Topology {
    let thread = |cpu| HardwareThread([0, cpu / 8, cpu / 8, cpu / 8, cpu / 2, cpu / 2, cpu / 2, cpu]);
    Topology { threads: CpuSet::parse(allowed).unwrap().iter().map(thread).collect() }
}

/// The line has a number of ranks, any variables with `@` for `I_MPI_PIN_`, and flags.
fn cpus_on(host: &Topology, line: &str) -> Result<String> {
    let line = line.replace('@', "I_MPI_PIN_");
    let is_variable = |word: &&str| word.starts_with(char::is_uppercase) && word.contains('=');
    let variables: HashMap<&str, &str> =
        line.split(' ').filter(is_variable).filter_map(|word| word.split_once('=')).collect();
    let flags = line.split(' ').filter(|word| !is_variable(word));
    let options = options::parse(["-n"].into_iter().chain(flags).chain(["p"]).map(Into::into).collect())?;
    let ranks = 0..options.programs[0].ranks.unwrap();
    let variable = |name: &str| variables.get(name).map(|value| value.to_string());
    let layout = layout_of(&options.programs[0].policy, ranks.clone(), variable)?;
    Ok(listed(&place(host, &[Group { layout: &layout, ranks: ranks.collect() }])?))
}

fn listed(sets: &[CpuSet]) -> String {
    Vec::from_iter(sets.iter().map(CpuSet::to_string)).join(" ")
}

fn check(allowed: &str, table: &str) {
    for row in table.trim().lines().filter(|row| !row.trim().starts_with("//")) {
        let (line, wanted) = row.trim().split_once(" | ").unwrap();
        match (cpus_on(&host(allowed), line), wanted.strip_prefix("refused: ")) {
            (Err(message), Some(part)) => assert!(message.contains(part), "{line}: {message}"),
            (found, _) => assert_eq!(found.as_deref(), Ok(wanted), "{line}"),
        }
    }
}

#[test]
fn open_mpis_flags() {
    let table = "
        3 --bind-to core | 0-1 2-3 4-5
        3 --bind-to package | 0-7 0-7 8-15
        3 --map-by slot --bind-to package | 0-7 0-7 0-7
        3 --map-by node --bind-to core | 0-1 2-3 4-5
        3 --map-by hwthread | 0 1 2
        3 --map-by SOCKET | 0-7 0-7 8-15
        4 --map-by socket --bind-to core | 0-1 2-3 8-9 10-11
        4 --map-by package --rank-by slot --bind-to core | 0-1 8-9 2-3 10-11
        4 --map-by package:span --bind-to core | 0-1 8-9 2-3 10-11
        4 --map-by package:pe=2 | 0-3 4-7 8-11 12-15
        2 --map-by package:pe=3 | 0-5 8-13
        2 --map-by slot:pe=3 | 0-5 8-13
        2 --map-by :pe=2 | 0-3 4-7
        2 --map-by slot:pe=2:hwtcpus | 0-1 2-3
        2 --map-by slot:pe=2 --bind-to hwthread | 0-1 2-3
        2 --cpus-per-proc 2 | 0-3 4-7
        4 --map-by ppr:2:package | 0-7 0-7 8-15 8-15
        4 --map-by ppr:2:package --bind-to core | 0-1 2-3 8-9 10-11
        4 --map-by ppr:2:package --rank-by span --bind-to core | 0-1 8-9 2-3 10-11
        2 --map-by ppr:2:node:pe=3 | 0-5 8-13
        2 --map-by pe-list=5,2:ordered | 10-11 4-5
        9 --bind-to core:overload-allowed | 0-1 0-1 2-3 4-5 6-7 8-9 10-11 12-13 14-15
        9 --map-by core | 0-15 0-15 0-15 0-15 0-15 0-15 0-15 0-15 0-15
        2 --bind-to none @DOMAIN=core | 0-15 0-15
        3 --map-by slot:pe=3 | refused: 3 ranks of 3 core(s) each do not fit
        2 --map-by ppr:1:socket:pe=5 | refused: at 1 to a package
        2 --map-by slot:pe=2 --bind-to package | refused: can only be core
        9 --bind-to core:no-overload | refused: do not fit
        1 --cpu-set 8 | refused: names core 8, but the last one there is 7
        2 --map-by slot:fast | refused: the qualifiers
        2 --map-by nonsense | refused: --map-by takes
        2 --bind-to core --rank-by socket | refused: --rank-by takes
        // Open MPI 5 refuses these, which have a plain meaning.
        2 --map-by core:pe=2 | 0-3 4-7
        1 --map-by slot:pe=8 | 0-15
        3 --map-by core --bind-to package | 0-7 0-7 0-7
        3 --map-by core --bind-to hwthread | 0 2 4
        2 --cpu-set 2,5 | 4-5,10-11 4-5,10-11
        2 --cpu-list 3-5 --bind-to core | 6-7 8-9
        2 --cpu-list 5,1 --bind-to cpu-list:ordered | 10-11 2-3
        4 --map-by socket --rank-by core --bind-to core | 0-1 2-3 8-9 10-11";
    check("0-15", table);
}

#[test]
fn hydras_flags() {
    let table = "
        3 -bind-to socket | 0-7 8-15 0-7
        3 -bind-to hwthread:3 | 0-2 3-5 6-8
        2 --bind-to core:3 | 0-5 6-11
        4 -bind-to core -map-by socket | 0-1 8-9 2-3 10-11
        4 -bind-to core:2 -map-by socket | 0-3 8-11 4-7 12-15
        4 -bind-to core -map-by core:2 | 0-1 4-5 8-9 12-13
        4 -bind-to hwthread -map-by core | 0 2 4 6
        4 -bind-to socket -map-by core | 0-7 0-7 0-7 0-7
        3 -bind-to rr | 0 1 2
        3 -bind-to user:1+3,12 | 1,3 12 1,3
        2 -bind-to machine | 0-15 0-15
        1 -bind-to user:16 | refused: names CPU 16, but the job may use only 0-15
        1 -bind-to gpu | refused: -bind-to takes";
    check("0-15", table);
}

#[test]
fn intels_variables() {
    let table = "
        3 @DOMAIN=core | 0-1 2-3 8-9
        3 @DOMAIN=socket | 0-7 8-15 0-7
        2 @DOMAIN=node | 0-15 0-15
        4 @DOMAIN=1 | 0 1 8 9
        4 @DOMAIN=3 | 0-2 3-5 8-10 11-13
        2 @DOMAIN=omp OMP_NUM_THREADS=4 | 0-3 8-11
        4 @DOMAIN=core @ORDER=compact | 0-1 2-3 4-5 6-7
        4 @DOMAIN=core @ORDER=scatter | 0-1 8-9 4-5 12-13
        4 @DOMAIN=1 @ORDER=spread | 0 4 8 12
        4 @ORDER=scatter | 0-3 8-11 4-7 12-15
        2 @DOMAIN=[0x3,0xc0] | 0-1 6-7
        4 @PROCESSOR_LIST=allcores | 0 2 4 6
        2 @PROCESSOR_LIST=3,9 | 3 9
        4 @CELL=core | 0,2 4,6 8,10 12,14
        4 @PROCESSOR_EXCLUDE_LIST=0-3,8-11 | 4-5 6-7 12-13 14-15
        4 @PROCESSOR_EXCLUDE_LIST=0-1 @DOMAIN=core | 2-3 4-5 8-9 10-11
        2 I_MPI_PIN=0 @DOMAIN=core | 0-15 0-15
        // These are as its manual has them.
        4 @PROCESSOR_LIST=0-1,5 | 0 1 5 0
        4 @PROCESSOR_LIST=allcores:map=scatter | 0 8 4 12
        2 @PROCESSOR_LIST=allsocks | 0 8
        2 @DOMAIN=4:scatter | refused: I_MPI_PIN_DOMAIN takes
        2 @PROCESSOR_LIST=all:shift=2 | refused: I_MPI_PIN_PROCESSOR_LIST takes";
    check("0-15", table);
}

#[test]
fn with_no_request_ranks_get_equal_shares_of_several_domains() {
    let table = "
        1 | 0-15
        2 -ppn 2 | 0-7 8-15
        3 | 0-3 4-7 8-15
        5 | 0-3 4-5 6-7 8-11 12-15
        9 | 0-1 2-3 4-5 6 7 8-9 10-11 12-13 14-15";
    check("0-15", table);
    // These are Tutti's own.
    check("6-13", "2 | 6-9 10-13\n3 | 6-9 10-11 12-13\n9 | 6-13 6-13 6-13 6-13 6-13 6-13 6-13 6-13 6-13");
    check("0-7", "2 | 0-7 0-7");
}

#[test]
fn a_rankfile_counts_the_cores_that_the_job_has() {
    let text = "rank 0=a slot=1:0-1\nRANK 2 = a  slot = 0:*\nrank 1=a slot=2,0\nrank 3=a slot=0:1,1:0,2;1\nrank 4=a";
    let way = Way::RankFile(rankfile::parse(text).unwrap());
    let policy = Policy { mapping: Some(Mapping { way, ..Mapping::default() }), ..Policy::default() };
    let layout = layout_of(&policy, 0..5, |_| None).unwrap();
    let sets = place(&host("2-15"), &[Group { layout: &layout, ranks: (0..5).collect() }]).unwrap();
    assert_eq!(listed(&sets), "8-11 2-3,6-7 2-7 4-5,8-9,12-13 2-15");
    for (text, part) in
        [("rank 1=a", "no line for rank 0"), ("rank 0=a\nrank 0=b", "line 2"), ("rank 0=a slot=", "line 1")]
    {
        assert!(rankfile::parse(text).err().unwrap().contains(part), "{text}");
    }
}

#[test]
fn a_later_program_gets_the_cpus_that_are_left() {
    let layout = |flags: &str| {
        let options = options::parse(flags.split(' ').map(Into::into).collect()).unwrap();
        layout_of(&options.programs[0].policy, 0..0, |_| None).unwrap()
    };
    let [wide, narrow] = ["--map-by slot:pe=3 p", "--bind-to core p"].map(layout);
    let groups = [Group { layout: &wide, ranks: vec![0] }, Group { layout: &narrow, ranks: vec![1, 2] }];
    assert_eq!(listed(&place(&host("0-15"), &groups).unwrap()), "0-5 6-7 8-9");
}

#[test]
fn any_request_is_refused_or_gives_each_rank_some_allowed_cpus() {
    let kinds = ["hwthread", "core", "l3cache", "numa", "socket", "node"];
    for seed in 0..5000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let allowed = CpuSet::from_iter((0..16).filter(|cpu| *cpu == seed as u32 % 16 || random.bool()));
        let ranks = random.usize(1..20);
        let mut line = ranks.to_string();
        for _ in 0..random.usize(..4) {
            let (kind, count) = (kinds[random.usize(..kinds.len())], random.u32(1..6));
            let flags = [
                format!(" --map-by {kind}"),
                format!(" --map-by {kind}:pe={count}:oversubscribe"),
                format!(" --map-by ppr:{count}:{kind}"),
                format!(" -map-by {kind}:{count}"),
                format!(" --bind-to {kind}"),
                format!(" -bind-to {kind}:{count}"),
                format!(" --cpu-set 0-{count}"),
                format!(" @DOMAIN={count} @ORDER=scatter"),
                " --rank-by span".into(),
            ];
            line += &flags[random.usize(..flags.len())];
        }
        if let Ok(sets) = cpus_on(&host(&allowed.to_string()), &line) {
            let sets: Vec<CpuSet> = sets.split(' ').map(|list| CpuSet::parse(list).unwrap()).collect();
            assert_eq!(sets.len(), ranks, "seed {seed}");
            assert!(sets.iter().all(|set| !set.is_empty() && set.is_subset(&allowed)), "seed {seed}");
        }
    }
}

#[test]
fn a_report_has_one_short_line_for_each_place() {
    let sets = ["8-11", "8-11", "3", "0-15"].map(|list| CpuSet::parse(list).unwrap());
    let row = |(rank, cpus)| Row { rank, cpus, gpus: Some("1").filter(|_| rank == 2), program: "p" };
    let expected = "has 2 packages, 2 NUMA domains, 8 cores, CPUs 0-15
  ranks 0-1 (p): package 1, NUMA domain 1, cores 4-5, CPUs 8-11
  rank 2 (p): package 0, NUMA domain 0, core 1, CPU 3, GPU 1
  rank 3 (p): not bound
";
    assert_eq!(report::describe(&host("0-15"), &Vec::from_iter((0..).zip(&sets).map(row))), expected);
}
