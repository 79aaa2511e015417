//! Whole engines on the simulated library. A seed picks who moves next.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tutti_base::{Error, JobId, ProcessId, Result};
use tutti_mem::Region;
use tutti_settings::{Assignment, Settings};
use tutti_shm::{Locality, Segment};
use tutti_vendor::RDMA_LIBRARIES;
use tutti_vendor::rdma::Provider;

use super::simulation::Fabric;
use crate::rdma_network::RdmaNetwork;
use crate::{
    AddressResolver, ContextId, Delivery, Engine, Envelope, EventHandler, Message, OpenedRdma, OperationHandle,
    Outcome, Pattern, Route, Setup, TransportKind,
};

const RANKS: u32 = 3;

#[derive(Default)]
pub(super) struct Launcher {
    pub(super) addresses: Mutex<[Option<Vec<u8>>; RANKS as usize]>,
}

impl AddressResolver for Launcher {
    fn route(&self, _: ProcessId) -> Result<Route> {
        Ok(Route::Remote(TransportKind::Rdma))
    }

    fn address(&self, _: ProcessId) -> Result<Option<Vec<u8>>> {
        unreachable!("there is no TCP")
    }

    fn rdma_address(&self, process: ProcessId) -> Result<Option<Vec<u8>>> {
        Ok(self.addresses.lock().unwrap()[process.rank() as usize].clone())
    }
}

impl EventHandler for Launcher {
    fn on_revoke(&self, _: ContextId) {}

    fn on_lost_peer(&self, _: ProcessId, error: Error) {
        panic!("{error}")
    }

    fn warn(&self, text: &str) {
        panic!("{text}")
    }

    fn abort(&self, error: Error) -> ! {
        panic!("{error}")
    }
}

pub(super) struct Job {
    seed: u64,
    pub(super) random: fastrand::Rng,
    pub(super) fabric: Fabric,
    pub(super) launcher: Arc<Launcher>,
    pub(super) engines: Vec<Engine>,
    /// The rank that is not polled.
    pub(super) busy: Option<usize>,
}

pub(super) fn process(rank: usize) -> ProcessId {
    JobId::from_bits(1 << 40).process(rank as u32)
}

pub(super) fn context(lane: usize) -> ContextId {
    ContextId::from_seed(1).on_lane(lane)
}

impl Job {
    pub(super) fn new(seed: u64) -> Job {
        let random = fastrand::Rng::with_seed(seed);
        let mut job =
            Job { seed, random, fabric: Fabric::new(seed), launcher: Arc::default(), engines: Vec::new(), busy: None };
        job.engines = (0..RANKS as usize).map(|rank| job.start(rank, Vec::new())).collect();
        job
    }

    pub(super) fn start(&self, rank: usize, leftovers: Vec<Message>) -> Engine {
        let limit = Assignment::new(
            "pml_unexpected_limit",
            if self.seed.is_multiple_of(3) { "100k" } else { "32m" },
            "the test",
        );
        let setup = Setup {
            me: process(rank),
            job_size: RANKS,
            segment: Segment::create(1).unwrap(),
            local_index: 0,
            locality: Locality::default(),
            is_oversubscribed: false,
            shares_copies: false,
            resolver: self.launcher.clone(),
            events: self.launcher.clone(),
            settings: Settings::with(&[limit]).unwrap(),
        };
        let engine = Engine::new(setup, leftovers);
        let network = RdmaNetwork::new(&RDMA_LIBRARIES[0], Box::new(self.fabric.clone()), false);
        let address = engine.open_rdma(OpenedRdma { network, endpoint: self.fabric.open_endpoint().unwrap() });
        self.launcher.addresses.lock().unwrap()[rank] = Some(address);
        engine
    }

    pub(super) fn step(&mut self) {
        let rank = self.random.usize(..self.engines.len());
        if self.busy != Some(rank) {
            self.engines[rank].sweep(true);
        }
    }

    pub(super) fn run_until<T>(&mut self, mut look: impl FnMut(&Job) -> Option<T>) -> T {
        let began = Instant::now();
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            assert!(began.elapsed() < Duration::from_secs(120), "seed {} hangs", self.seed);
            self.step();
        }
    }

    pub(super) fn send(
        &self,
        (from, to, lane): (usize, usize, usize),
        data: &Region,
        delivery: Delivery,
    ) -> Option<OperationHandle> {
        let envelope = Envelope::new(context(lane), from as u32, 0);
        self.engines[from].send(process(to), envelope, 0, &data.clone().into(), delivery).unwrap()
    }

    pub(super) fn receive(&self, (from, to, lane): (usize, usize, usize), into: &Region) -> OperationHandle {
        self.engines[to].receive(Pattern::new(context(lane), Some(from as u32), None), into.clone().into())
    }

    pub(super) fn wait(&mut self, rank: usize, handle: Option<OperationHandle>) -> Outcome {
        handle.map_or_else(Outcome::default, |handle| self.run_until(|job| job.engines[rank].poll(handle)))
    }

    pub(super) fn noise(&mut self, len: usize) -> Region {
        let mut bytes = vec![0; len];
        self.random.fill(&mut bytes);
        Region::copy_of(&bytes[..])
    }

    pub(super) fn exchange(&mut self, way: (usize, usize, usize), len: usize) {
        let data = self.noise(len);
        let into = Region::scratch(len);
        let sent = self.send(way, &data, Delivery::Standard);
        let received = self.receive(way, &into);
        assert!(self.wait(way.1, Some(received)).error.is_none() && self.wait(way.0, sent).error.is_none());
        assert!(into.view().has_bytes_of(data.view()), "seed {}", self.seed);
    }

    pub(super) fn close(&mut self, ranks: &[usize]) {
        self.run_until(|job| ranks.iter().all(|rank| job.engines[*rank].is_quiet()).then_some(()));
        for rank in ranks {
            self.launcher.addresses.lock().unwrap()[*rank] = None;
        }
        self.run_until(|job| (ranks.iter().filter(|rank| !job.engines[**rank].close()).count() == 0).then_some(()));
    }

    pub(super) fn assert_nothing_is_registered(&self) {
        let wires = self.fabric.wires();
        assert!(wires.regions.is_empty() && wires.keys.is_empty(), "seed {}", self.seed);
    }
}
