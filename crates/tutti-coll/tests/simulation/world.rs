//! Many ranks in one thread, on real engines. A seed decides who moves next, so a failure replays from its number.

use std::pin::Pin;
use std::sync::Arc;

use tutti_base::{Error, JobId, ProcessId, Result};
use tutti_boot::RankMap;
use tutti_coll::{CollectiveGroup, ProcessContext};
use tutti_engine::{
    AddressResolver, ContextId, Delivery, Engine, Envelope, EventHandler, Group, Pattern, Route, Setup, poll_once,
};
use tutti_mem::Region;
use tutti_settings::{Assignment, Settings};
use tutti_shm::{Locality, Segment};

/// All ranks share one segment, whose rings stand in for the network between hosts.
struct OneSegment;

impl AddressResolver for OneSegment {
    fn route(&self, process: ProcessId) -> Result<Route> {
        Ok(Route::Local(process.rank()))
    }

    fn address(&self, _: ProcessId) -> Result<Option<Vec<u8>>> {
        unreachable!("there is no network")
    }
}

impl EventHandler for OneSegment {
    fn on_revoke(&self, _: ContextId) {
        unreachable!("nobody revokes")
    }

    fn on_lost_peer(&self, _: ProcessId, _: Error) {
        unreachable!("there is no network")
    }

    fn warn(&self, text: &str) {
        panic!("{text}")
    }

    fn abort(&self, error: Error) -> ! {
        panic!("{error}")
    }
}

/// A group for each rank. `hosts` gives the host of each. The seed also decides on NUMA domains, caches and
/// oversubscription.
pub fn groups(hosts: &[u32], settings: &[(&str, &str)], seed: u64) -> Vec<CollectiveGroup> {
    // SAFETY: the engines copy only buffers that they have been given.
    unsafe { tutti_shm::allow_copies_within_process() };
    let map = RankMap::from_nodes(hosts).unwrap();
    let job = JobId::from_bits(1 << 40);
    let assignments = Vec::from_iter(settings.iter().map(|(name, value)| Assignment::new(name, value, "the test")));
    let segment = Segment::create(map.size()).unwrap();
    let group = |rank: u32| {
        let locality = match seed % 3 {
            0 => Locality::default(),
            1 => Locality { numa_node: Some(rank as u16 / 18), cache: Some(rank as u16 / 3) },
            _ => Locality { numa_node: None, cache: Some(rank as u16 % 3) },
        };
        let setup = Setup {
            me: job.process(rank),
            job_size: map.size(),
            segment: segment.clone(),
            local_index: rank,
            locality,
            is_oversubscribed: seed % 4 == 2 && rank.is_multiple_of(2),
            shares_copies: true,
            resolver: Arc::new(OneSegment),
            events: Arc::new(OneSegment),
            settings: Settings::with(&assignments).unwrap(),
        };
        let process = ProcessContext::new(Engine::new(setup, Vec::new()), map.clone()).unwrap();
        let everybody = Group::consecutive(job.process(0), map.size());
        CollectiveGroup::new(Arc::new(process), ContextId::from_seed(1), everybody, None)
    };
    (0..map.size()).map(group).collect()
}

/// Fills the queue from one rank to another, with messages that nobody wants.
pub fn flood(from: &CollectiveGroup, to: u32) {
    let engine = &from.process().engine;
    let data = Region::scratch(8 << 10).into();
    for _ in (0..200).take_while(|_| !engine.is_backlogged()) {
        let sent = engine.send(from.group().process(to), Envelope::new(ballast(), 0, 0), 0, &data, Delivery::Standard);
        if let Some(handle) = sent.unwrap() {
            engine.detach(handle);
        }
    }
}

fn ballast() -> ContextId {
    ContextId::from_seed(2)
}

/// Runs a body on every rank to its end. Before each step, `lives` may kill the rank that is to move.
pub fn run(
    groups: &[CollectiveGroup],
    seed: u64,
    body: impl AsyncFn(&CollectiveGroup),
    mut lives: impl FnMut(usize) -> bool,
) {
    let mut bodies: Vec<Option<Pin<Box<_>>>> = groups.iter().map(|group| Some(Box::pin(body(group)))).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut unfinished = groups.len();
    let mut idle_steps = 0;
    while unfinished > 0 {
        let rank = random.usize(..groups.len());
        if !lives(rank) {
            unfinished -= usize::from(bodies[rank].take().is_some());
            continue;
        }
        let engine = &groups[rank].process().engine;
        let moves = engine.moves();
        engine.progress();
        while let Some(message) = engine.take_message(Pattern::new(ballast(), None, None)) {
            engine.detach(engine.receive_message(message, Region::EMPTY.into()));
        }
        unfinished -= usize::from(bodies[rank].take_if(|body| poll_once(body.as_mut()).is_some()).is_some());
        idle_steps = if engine.moves() == moves { idle_steps + 1 } else { 0 };
        assert!(idle_steps < 20_000 * groups.len(), "{unfinished} ranks hang with seed {seed}");
    }
}
