//! Many ranks in one thread, on real engines. A seed decides who moves next, so a failure replays from its number.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use tutti_base::{Error, JobId, ProcessId, Result};
use tutti_boot::RankMap;
use tutti_coll::{CollectiveGroup, ProcessContext};
use tutti_engine::{Address, Config, ContextId, Delivery, Directory, Engine, Envelope, Group, Pattern};
use tutti_mem::{Region, Shared};
use tutti_settings::{Assignment, Settings};
use tutti_shm::{ControlBlock, Heap, Segment};

/// Rings stand in for the network between hosts.
struct Stations(Vec<Shared<ControlBlock>>);

impl Directory for Stations {
    fn locate(&self, process: ProcessId) -> Result<Address> {
        Ok(Address::Shared(self.0[process.rank() as usize].clone()))
    }

    fn card(&self, _: ProcessId) -> Result<Option<Vec<u8>>> {
        unreachable!("there is no network")
    }

    fn revoked(&self, _: ContextId) {
        unreachable!("nobody revokes")
    }

    fn lose(&self, _: ProcessId, _: Error) {
        unreachable!("there is no network")
    }

    fn warn(&self, text: &str) {
        panic!("{text}")
    }

    fn abort(&self, error: Error) -> ! {
        panic!("{error}")
    }
}

/// A team for each rank. `hosts` gives the host of each. With some seeds, some ranks think theirs crowded.
pub fn teams(hosts: &[u32], settings: &[(String, String)], seed: u64) -> Vec<CollectiveGroup> {
    let (map, job) = (RankMap::from_nodes(hosts).unwrap(), JobId::from_bits(1 << 40));
    let assignments: Vec<_> = settings.iter().map(|(name, value)| Assignment::new(name, value, "the test")).collect();
    let segments: Vec<_> = (0..map.nodes()).map(|host| Segment::create(map.local_size(host)).unwrap()).collect();
    let segment = |rank| &segments[map.node_of(rank) as usize];
    let stations = Arc::new(Stations((0..map.size()).map(|it| segment(it).station(map.local_index(it))).collect()));
    let team = |rank: u32| {
        let station = stations.0[rank as usize].clone();
        let config = Config {
            me: job.process(rank),
            job_size: map.size(),
            heap: Arc::new(Heap::new(segment(rank).clone(), station.clone())),
            station,
            directory: stations.clone(),
            settings: Settings::with(&assignments).unwrap(),
            crowded: seed % 4 == 2 && rank.is_multiple_of(2),
            shares_copies: true,
        };
        let site = ProcessContext::new(Engine::new(config, Vec::new()), segment(rank).clone(), map.clone());
        CollectiveGroup::new(
            Arc::new(site),
            ContextId::from_seed(1),
            Group::consecutive(job.process(0), map.size()),
            None,
        )
    };
    (0..map.size()).map(team).collect()
}

/// Fills the queue from one rank to another, with messages that nobody wants.
pub fn flood(from: &CollectiveGroup, to: u32) {
    let (engine, data) = (&from.process().engine, Region::scratch(16 << 10).into());
    while !engine.is_backlogged() {
        let sent = engine.send(from.group().process(to), Envelope::new(ballast(), 0, 0), 0, &data, Delivery::Standard);
        sent.unwrap().into_iter().for_each(|ticket| engine.detach(ticket));
    }
}

fn ballast() -> ContextId {
    ContextId::from_seed(2)
}

/// Runs a body on every rank to its end. Before each step, `lives` may kill the rank that is to move.
pub fn run(
    teams: &[CollectiveGroup],
    seed: u64,
    body: impl AsyncFn(&CollectiveGroup),
    mut lives: impl FnMut(usize) -> bool,
) {
    let mut bodies: Vec<Option<Pin<Box<_>>>> = teams.iter().map(|team| Some(Box::pin(body(team)))).collect();
    let (mut random, mut left, mut still) = (fastrand::Rng::with_seed(seed), teams.len(), 0);
    while left > 0 {
        let rank = random.usize(..teams.len());
        if !lives(rank) {
            left -= usize::from(bodies[rank].take().is_some());
            continue;
        }
        let engine = &teams[rank].process().engine;
        let moves = engine.moves();
        engine.progress();
        while engine.take_message(Pattern::new(ballast(), None, None)).is_some() {}
        let context = &mut Context::from_waker(Waker::noop());
        left -= usize::from(bodies[rank].take_if(|body| body.as_mut().poll(context).is_ready()).is_some());
        still = if engine.moves() == moves { still + 1 } else { 0 };
        assert!(still < 20_000 * teams.len(), "{left} ranks hang with seed {seed}");
    }
}
