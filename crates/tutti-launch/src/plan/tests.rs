//! The hosts that command lines give. Where a line is Open MPI's, so is the result.

use tutti_boot::RankMap;
use tutti_sys::topology::{HardwareThread, Topology};

use super::*;
use crate::error::Result;
use crate::hosts::Shape;
use crate::options::{self, Options};
use crate::sys::signals::SignalState;

const FILES: [(&str, &str); 6] = [
    ("bare", "a\nb\n"),
    ("cyclic", "a\nb\na\nb\n"),
    ("fours", "a slots=4\nb slots=4\n"),
    ("uneven", "a slots=3\nb slots=1\n"),
    ("capped", "a slots=1 max_slots=1\nb slots=1 max_slots=3\n"),
    ("ranks", "rank 1=+n0 slot=0\nrank 0=b slot=1\n"),
];

fn parse(line: &str) -> Result<Options> {
    let folder = tempfile::tempdir().unwrap();
    let word = |word: &str| match FILES.iter().find(|(name, _)| *name == word) {
        Some((name, text)) => {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).into()
        }
        None => word.into(),
    };
    options::parse(line.split(' ').map(word).collect())
}

/// Every host has two packages of three cores, each of two threads.
fn planner(options: &Options) -> Result<Planner> {
    let site = Site { allocation: Vec::new(), own_step_name: None, redirect: None };
    let mut planner = Planner::new(options, site, Vec::new(), SignalState::default())?;
    let thread = |cpu| HardwareThread([0, cpu / 6, cpu / 6, cpu / 6, cpu / 2, cpu / 2, cpu / 2, cpu]);
    let topology = Topology { threads: (0..12).map(thread).collect() };
    for host in planner.hosts_to_measure(options)? {
        planner.shapes.insert(host, Shape::of(&topology, 12));
    }
    Ok(planner)
}

/// With a dot for this host.
fn hosts_of(line: &str) -> Result<String> {
    let options = parse(line)?;
    let mut planner = planner(&options)?;
    let job = planner.plan(&options)?;
    let map = RankMap::parse(&job.map, job.size).unwrap();
    let name = |rank| match job.hosts[map.node_of(rank) as usize] {
        0 => ".",
        host => planner.hosts.name(host),
    };
    Ok((0..job.size).map(name).collect())
}

#[test]
fn ranks_go_where_the_flags_say() {
    for (line, hosts) in [
        ("--host a:2,b p", "aab"),
        ("--host a,b,a p", "aab"),
        ("-hosts a,b,a p", "aba"),
        ("-hosts a,b -n 5 p", "ababa"),
        ("-hosts a,b -n 3 p : -n 2 q", "ababa"),
        ("--host a,b --oversubscribe -n 5 p", "aaabb"),
        ("--host a:3,b:2 --map-by node p", "ababa"),
        ("--host a,a,b -ppn 3 p", "aaabbb"),
        ("--host a,b --map-by ppr:2:node -n 3 p", "aab"),
        ("--host a,b --npersocket 1 p", "aabb"),
        ("--host a,b --pernode -np 0 p", "ab"),
        ("--host a:2,b:2 -n 1 p : -n 2 q : -host c -n 1 r", "aabc"),
        ("--host LOCALHOST,a,127.0.0.1,127.0.1.1 -ppn 1 p", ".a"),
        ("--host localhost:2,a --map-by slot:nolocal -n 2 p", "aa"),
        ("--host a --add-host b:2 p", "abb"),
        ("--hostfile bare -n 8 p", "aaaaaabb"),
        ("--hostfile bare --use-hwthread-cpus -n 13 p", "aaaaaaaaaaaab"),
        ("--hostfile bare --map-by slot:pe=3 p", "aabb"),
        ("-f bare -n 3 p", "aba"),
        ("-f bare -rr -ppn 2 p", "abab"),
        ("-machinefile cyclic p", "aabb"),
        ("--hostfile cyclic --map-by seq -n 1 p : -n 3 q", "abab"),
        ("--hostfile fours --host b p", "bbbb"),
        ("--hostfile fours --host b:2 p", "bb"),
        ("--hostfile fours -n 6 --map-by package:span p", "aabbaa"),
        ("--hostfile fours -n 6 --map-by package --rank-by span p", "aabbaa"),
        ("--hostfile fours -n 6 --map-by package --rank-by node p", "ababaa"),
        ("--hostfile fours -n 6 --map-by node --rank-by slot p", "aaabbb"),
        ("--hostfile fours -n 4 --map-by slot:pe=2 p", "aaab"),
        ("--hostfile fours --map-by node -n 1 p : -n 2 q", "aab"),
        ("--hostfile fours -n 3 p : --hostfile fours -n 2 q", "aaaab"),
        ("--hostfile uneven --map-by node p", "abaa"),
        ("--hostfile capped -n 4 p", "abbb"),
        ("--hostfile fours --rankfile ranks p", "ba"),
    ] {
        assert_eq!(hosts_of(line).as_deref(), Ok(hosts), "{line}");
    }
}

#[test]
fn what_cannot_be_obeyed_is_refused() {
    for (line, part) in [
        ("--hostfile fours --host c p", "c is not one"),
        ("--hostfile capped -n 5 p", "room for 4"),
        ("--host a:2 --nooversubscribe -n 1 p : -n 2 q", "room for 1"),
        ("--host a:2 --map-by :nooversubscribe -N 3 p", "room for 2"),
        ("--host a --map-by ppr:2:package -n 5 p", "room for 4"),
        ("--nolocal p", "no host"),
        ("--rankfile ranks -n 3 p", "no line for rank 2"),
    ] {
        assert!(hosts_of(line).unwrap_err().contains(part), "{line}");
    }
}

#[test]
fn only_hosts_that_get_ranks_get_an_agent() {
    let options = parse("--host a,b,c -n 2 p").unwrap();
    let mut planner = planner(&options).unwrap();
    assert!(planner.plan(&parse("--host d -n 20000 p").unwrap()).is_err());
    assert!(planner.plan(&options).is_ok());
    assert_eq!(Vec::from_iter(planner.hosts.since(1).iter().map(|host| &*host.name)), ["a", "b"]);
}
