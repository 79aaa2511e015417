//! Jobs on the simulated network. A seed decides all that happens, so a failure replays from its number.

use std::collections::{HashMap, VecDeque};
use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tutti_base::{Error, JobId, ProcessId, Result};
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_mem::Region;

use super::address::{Key, TcpAddress};
use super::network::{Network, Stream, Token};
use super::setup::MAX_STRANGERS;
use super::simulation::{Host, Internet, Socket};
use super::state::{Tcp, TcpConfig};
use super::tls::Tls;
use super::transport::LARGEST_WINDOW;
use crate::frame::{self, Transfer};
use crate::operation::OperationId;
use crate::protocol::{Action, Protocol};
use crate::transport::interface::Transport;
use crate::{AddressResolver, ContextId, Envelope, EventHandler, Pattern, Route, Tracer};

const TIMEOUT: Duration = Duration::from_secs(30);
const EAGER_LIMIT: usize = 64 << 10;

/// The launcher's part.
#[derive(Default)]
struct Registry {
    addresses: Mutex<HashMap<ProcessId, TcpAddress>>,
    losses: Mutex<Vec<Error>>,
    warnings: Mutex<Vec<String>>,
}

impl AddressResolver for Registry {
    fn route(&self, _: ProcessId) -> Result<Route> {
        unreachable!("only a lane asks")
    }

    fn address(&self, process: ProcessId) -> Result<Option<Vec<u8>>> {
        Ok(self.addresses.lock().unwrap().get(&process).map(|address| address.to_string().into_bytes()))
    }
}

impl EventHandler for Registry {
    fn on_revoke(&self, _: ContextId) {
        unreachable!("nobody revokes")
    }

    fn on_lost_peer(&self, _: ProcessId, error: Error) {
        self.losses.lock().unwrap().push(error);
    }

    fn warn(&self, text: &str) {
        self.warnings.lock().unwrap().push(text.into());
    }

    fn abort(&self, error: Error) -> ! {
        panic!("{error}")
    }
}

struct Rank {
    /// `None` once it has closed.
    tcp: Option<Tcp<Host>>,
    is_closing: bool,
    protocol: Protocol,
    sends: Vec<(OperationId, Region)>,
    send_errors: Vec<Error>,
    /// By sender, each receive with its buffer and the bytes that it must get.
    receives: Vec<VecDeque<(OperationId, Region, Vec<u8>)>>,
}

struct Job {
    internet: Internet,
    registry: Arc<Registry>,
    processes: Vec<ProcessId>,
    ranks: Vec<Rank>,
    random: fastrand::Rng,
    seed: u64,
    may_overflow: bool,
    /// Whether the ranks that start from now on encrypt.
    is_encrypted: bool,
}

fn context() -> ContextId {
    ContextId::from_seed(1)
}

impl Job {
    fn new(size: u32, seed: u64) -> Job {
        Job::of((0..size).map(|rank| JobId::from_bits(1).process(rank)).collect(), seed, false)
    }

    /// A job with an odd seed encrypts.
    fn of(processes: Vec<ProcessId>, seed: u64, may_overflow: bool) -> Job {
        tutti_tls::FUNCTIONS.install();
        let is_encrypted = seed % 2 == 1;
        let new_rank = |process: &ProcessId| Rank {
            tcp: None,
            is_closing: false,
            protocol: Protocol::new(*process),
            sends: Vec::new(),
            send_errors: Vec::new(),
            receives: vec![VecDeque::new(); processes.len()],
        };
        let ranks = processes.iter().map(new_rank).collect();
        let random = fastrand::Rng::with_seed(seed);
        let internet = Internet::new(seed);
        let mut job =
            Job { internet, registry: Arc::default(), processes, ranks, random, seed, may_overflow, is_encrypted };
        (0..job.ranks.len()).for_each(|rank| job.start(rank));
        job
    }

    fn start(&mut self, rank: usize) {
        let host = self.internet.listen();
        let process = self.processes[rank];
        let key = Key(self.random.u128(..));
        let address =
            TcpAddress { process, is_encrypted: self.is_encrypted, key, port: host.port, addresses: Vec::new() };
        // Peers see a second address, to which there is no route.
        let addresses = vec![Ipv4Addr::new(10, 0, 0, 1).into(), Ipv4Addr::LOCALHOST.into()];
        self.registry.addresses.lock().unwrap().insert(process, TcpAddress { addresses, ..address.clone() });
        let job_size = self.processes.len() as u32;
        let config = TcpConfig {
            resolver: self.registry.clone(),
            events: self.registry.clone(),
            tracer: Tracer::default(),
            eager_limit: EAGER_LIMIT,
            job_size,
            may_overflow: self.may_overflow,
            timeout: TIMEOUT,
            tls: self.is_encrypted.then(|| Tls::new().unwrap()),
        };
        self.ranks[rank].tcp = Some(Tcp::new(config, address, host));
        self.ranks[rank].is_closing = false;
    }

    fn close(&mut self, rank: usize) {
        self.registry.addresses.lock().unwrap().remove(&self.processes[rank]);
        self.ranks[rank].is_closing = true;
    }

    /// Starts a send and its receive.
    fn transfer(&mut self, from: usize, to: usize, len: usize) {
        let mut bytes = vec![0; len];
        self.random.fill(&mut bytes);
        let into = Region::copy_of(&vec![0; len][..]);
        let pattern = Pattern::new(context(), Some(from as u32), None);
        let receive = self.ranks[to].protocol.receive(pattern, into.clone().into());
        self.ranks[to].receives[from].push_back((receive, into, bytes.clone()));
        let (memory, data) = if self.random.u8(..4) == 0 { with_gap(&bytes) } else { contiguous(&bytes) };
        let envelope = Envelope::new(context(), from as u32, 0);
        let protocol = &mut self.ranks[from].protocol;
        let send = if len > EAGER_LIMIT {
            protocol.announce(self.processes[to], envelope, 0, data, Transfer::Pipelined)
        } else if len % 7 == 6 && len > 3000 {
            protocol.announce(self.processes[to], envelope, 0, data, Transfer::Payload)
        } else {
            protocol.queue(self.processes[to], frame::eager(envelope, 0), data)
        };
        self.ranks[from].sends.push((send, memory));
        self.ranks[from].run_actions();
    }

    fn random_len(&mut self) -> usize {
        self.random.usize(..400_000) >> self.random.u32(..20)
    }

    fn poll(&mut self, index: usize) {
        let rank = &mut self.ranks[index];
        let Some(tcp) = &mut rank.tcp else { return };
        tcp.poll(&mut rank.protocol);
        rank.run_actions();
        rank.check(self.seed);
        if rank.is_closing {
            rank.tcp.take_if(|tcp| tcp.close());
        }
    }

    /// Lets time pass in steps, with the ranks that `is_in_mpi` names polling at each.
    fn run_for(&mut self, time: Duration, step: Duration, is_in_mpi: impl Fn(usize) -> bool) {
        for _ in 0..time.as_micros() / step.as_micros() {
            self.internet.wires().step(step);
            (0..self.ranks.len()).filter(|rank| is_in_mpi(*rank)).for_each(|rank| self.poll(rank));
        }
    }

    /// Polls ranks at random until `is_done`, and resets a connection once in `reset_period` steps.
    fn run_until(&mut self, reset_period: u32, is_done: impl Fn(&Job) -> bool) {
        for step in 1..2_000_000 {
            if is_done(self) {
                return;
            }
            self.step(reset_period);
            if step % 20_000 == 0 {
                self.internet.wires().probe();
            }
        }
        panic!("the job hangs with seed {}", self.seed);
    }

    fn step(&mut self, reset_period: u32) {
        // Now and then, all ranks compute or are stopped for a long time.
        let micros = if self.random.u32(..2000) == 0 { 100_000_000 } else { self.random.u64(..200) };
        self.internet.wires().step(Duration::from_micros(micros));
        if self.random.u32(..reset_period) == 0 {
            self.internet.wires().reset_any();
        }
        let rank = self.random.usize(..self.ranks.len());
        self.poll(rank);
    }

    fn is_quiet(&self) -> bool {
        self.ranks.iter().all(Rank::is_quiet)
    }

    fn has_closed(&self) -> bool {
        self.ranks.iter().all(|rank| rank.tcp.is_none())
    }

    fn port(&self, rank: usize) -> u16 {
        self.ranks[rank].tcp.as_ref().unwrap().address.port
    }

    fn losses(&self) -> Vec<String> {
        self.registry.losses.lock().unwrap().iter().map(|error| error.message().into()).collect()
    }

    #[track_caller]
    fn assert_no_complaints(&self) {
        assert_eq!(self.losses(), [""; 0], "seed {}", self.seed);
        for rank in &self.ranks {
            assert_eq!(rank.send_errors, [], "seed {}", self.seed);
        }
    }
}

impl Rank {
    fn run_actions(&mut self) {
        while let Some(action) = self.protocol.actions.pop_front() {
            match action {
                Action::Send(peer, frame) => self.tcp.as_mut().unwrap().send(peer, frame, &mut self.protocol),
                Action::Fetch(fetch) => self.protocol.ask_for_pipeline(fetch),
                Action::Revoke(_) => unreachable!(),
            }
        }
    }

    /// Spoils the buffers of the sends that are complete, as a program may, and checks the receives that are.
    fn check(&mut self, seed: u64) {
        self.sends.retain(|(send, memory)| {
            let Some(outcome) = self.protocol.operations.take_if_done(*send) else { return true };
            memory.span().write(0, &vec![0xee; memory.len()]);
            self.send_errors.extend(outcome.error);
            false
        });
        for receives in &mut self.receives {
            while let Some(outcome) = receives.front().and_then(|next| self.protocol.operations.take_if_done(next.0)) {
                let (_, into, wanted) = receives.pop_front().unwrap();
                assert!(outcome.len == wanted.len() && into.view().to_vec() == wanted, "seed {seed}: {outcome:?}");
            }
        }
        assert_eq!(self.protocol.unexpected_bytes, 0, "seed {seed}: a message has come twice");
    }

    fn is_quiet(&self) -> bool {
        self.sends.is_empty() && self.receives.iter().all(VecDeque::is_empty)
    }
}

fn contiguous(bytes: &[u8]) -> (Region, Buffer) {
    let memory = Region::copy_of(bytes);
    (memory.clone(), memory.into())
}

fn with_gap(bytes: &[u8]) -> (Region, Buffer) {
    let (front, back) = bytes.split_at(bytes.len() / 2);
    let memory = Region::copy_of(&[front, &[0], back].concat()[..]);
    let blocks = [(front.len(), 0), (back.len(), front.len() as isize + 1)];
    let datatype = Datatype::from(Basic::Byte).hindexed(&blocks).unwrap();
    let data = Buffer::within(&memory, 0, 1, &datatype).unwrap();
    (memory, data)
}

#[test]
fn messages_arrive_once_and_in_order_through_resets_and_stalls() {
    for seed in 0..150 {
        let mut job = Job::new(2 + seed as u32 / 2 % 4, seed);
        let reset_period = [40, 300, u32::MAX][seed as usize % 3];
        for _ in 0..80 {
            let from = job.random.usize(..job.ranks.len());
            let to = (from + job.random.usize(1..job.ranks.len())) % job.ranks.len();
            let len = job.random_len();
            job.transfer(from, to, len);
            for _ in 0..job.random.u32(..64) >> job.random.u32(..8) {
                job.step(reset_period);
            }
        }
        job.run_until(reset_period, Job::is_quiet);
        let traffic = job.ranks.iter().map(|rank| rank.tcp.as_ref().unwrap().traffic());
        assert_eq!(traffic.map(|each| each.sent as i64 - each.received as i64).sum::<i64>(), 0, "seed {seed}");
        (0..job.ranks.len()).for_each(|rank| job.close(rank));
        job.run_until(reset_period, Job::has_closed);
        job.assert_no_complaints();
    }
}

#[test]
fn a_rank_that_closes_right_after_its_sends_still_delivers_them() {
    for seed in 0..300 {
        let mut job = Job::new(2, seed);
        for _ in 0..5 {
            job.transfer(0, 1, 3000);
        }
        job.run_until(30, |job| job.ranks[0].is_quiet());
        job.close(0);
        job.run_until(30, |job| job.ranks[0].tcp.is_none());
        assert!(job.is_quiet(), "seed {seed}");
        job.close(1);
        job.run_until(30, Job::has_closed);
        job.assert_no_complaints();
    }
}

#[test]
fn messages_reach_a_rank_that_starts_anew() {
    for seed in 0..200 {
        let mut job = Job::new(2, seed);
        for _ in 0..4 {
            job.transfer(0, 1, 100);
            job.transfer(1, 0, 100);
            job.run_until(50, Job::is_quiet);
            job.close(1);
            while job.ranks[1].tcp.is_some() {
                if job.random.u8(..8) == 0 && job.ranks[0].sends.len() < 4 {
                    job.transfer(0, 1, 10);
                }
                job.step(u32::MAX);
                job.internet.wires().probe();
            }
            job.start(1);
        }
        job.run_until(50, Job::is_quiet);
        job.assert_no_complaints();
    }
}

#[test]
fn ranks_that_call_each_other_at_once_keep_one_connection() {
    for seed in 0..200 {
        let mut job = Job::new(2, seed);
        job.transfer(0, 1, 10);
        job.transfer(1, 0, 10);
        job.run_until(u32::MAX, Job::is_quiet);
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |_| true);
        assert_eq!(job.internet.wires().descriptors(job.port(0)), 1, "seed {seed}");
    }
}

#[test]
fn a_completed_send_arrives_while_its_sender_computes() {
    for seed in 0..300 {
        let mut job = Job::new(2, seed);
        job.transfer(0, 1, 10);
        job.transfer(1, 0, 10);
        job.run_until(u32::MAX, |job| job.ranks[0].sends.is_empty());
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |rank| rank == 1);
        assert!(job.ranks[1].receives[0].is_empty(), "seed {seed}");
    }
}

#[test]
fn a_long_send_that_the_connection_holds_completes_while_its_receiver_computes() {
    for seed in 0..2 {
        let mut job = Job::new(2, seed);
        job.transfer(0, 1, 100_000);
        job.run_until(u32::MAX, |job| job.ranks[1].tcp.as_ref().unwrap().traffic().sent > 0);
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |rank| rank == 0);
        assert!(job.ranks[0].sends.is_empty());
        job.internet.wires().reset_all();
        job.run_until(u32::MAX, Job::is_quiet);
        job.assert_no_complaints();
    }
}

#[test]
fn a_crowd_of_ranks_and_strangers_waits_for_a_busy_root() {
    let processes = (0..40).map(|rank| JobId::from_bits(1).process(rank)).collect();
    let mut job = Job::of(processes, 0, true);
    job.internet.wires().listen_queue_len = 8;
    (1..40).for_each(|rank| job.transfer(rank, 0, 10));
    job.run_for(2 * TIMEOUT, Duration::from_millis(20), |rank| rank > 0);
    job.internet.wires().listen_queue_len = usize::MAX;
    let mut outsider = job.internet.listen();
    let target = SocketAddr::from((Ipv4Addr::LOCALHOST, job.port(0)));
    let mut strangers: Vec<Socket> = Vec::new();
    while !job.is_quiet() {
        assert!(strangers.len() < 10_000, "the strangers keep the ranks out");
        for _ in 0..40 {
            strangers.push(outsider.connect(target, Token(1)).unwrap());
            if job.random.bool() {
                let noise: Vec<u8> = (0..job.random.usize(1..200)).map(|_| job.random.u8(..)).collect();
                strangers.last_mut().unwrap().write(&[noise[..].into()]).unwrap();
            }
        }
        job.run_for(Duration::from_millis(40), Duration::from_millis(20), |_| true);
        assert!(job.internet.wires().descriptors(job.port(0)) <= MAX_STRANGERS + 2 * 40);
    }
    assert!(strangers.len() > 2 * MAX_STRANGERS);
    job.assert_no_complaints();
}

#[test]
fn time_outside_mpi_does_not_count() {
    let mut job = Job::new(2, 0);
    job.internet.wires().outage = Some(ErrorKind::HostUnreachable);
    job.transfer(0, 1, 10);
    job.run_for(100 * TIMEOUT, TIMEOUT, |_| true);
    job.internet.wires().outage = None;
    job.run_until(u32::MAX, Job::is_quiet);
    job.assert_no_complaints();
}

#[test]
fn a_peer_that_was_never_reached_fails_the_send() {
    for outage in [ErrorKind::HostUnreachable, ErrorKind::TimedOut] {
        let mut job = Job::new(2, 0);
        job.internet.wires().outage = Some(outage);
        job.transfer(0, 1, 10);
        job.run_for(Duration::from_secs(7), Duration::from_millis(10), |_| true);
        job.assert_no_complaints();
        job.run_for(TIMEOUT, Duration::from_millis(10), |_| true);
        assert!(job.ranks[0].send_errors[0].message().contains("rank 0 cannot reach rank 1"));
        assert_eq!(job.registry.warnings.lock().unwrap().len(), usize::from(outage == ErrorKind::TimedOut));
    }
}

#[test]
fn ipv6_is_called_only_if_ipv4_fails_or_is_silent() {
    for outage in [None, Some(ErrorKind::HostUnreachable), Some(ErrorKind::TimedOut)] {
        let mut job = Job::new(2, 0);
        for address in job.registry.addresses.lock().unwrap().values_mut() {
            address.addresses.insert(0, Ipv6Addr::LOCALHOST.into());
        }
        job.internet.wires().outage = outage;
        job.transfer(0, 1, 10);
        job.run_for(Duration::from_secs(1), Duration::from_millis(1), |rank| rank == 0);
        job.run_for(Duration::from_millis(100), Duration::from_millis(1), |_| true);
        assert!(job.is_quiet(), "{outage:?}");
        assert_eq!(job.internet.wires().ipv6_calls, usize::from(outage.is_some()), "{outage:?}");
    }
}

#[test]
fn an_outage_is_survived_if_it_ends_in_time_and_reported_otherwise() {
    for (outage, is_survived) in [(TIMEOUT * 2 / 3, true), (TIMEOUT * 3 / 2, false)] {
        let mut job = Job::new(2, 0);
        job.transfer(0, 1, 10);
        job.run_until(u32::MAX, Job::is_quiet);
        job.transfer(0, 1, 10);
        job.internet.wires().reset_all();
        job.internet.wires().outage = Some(ErrorKind::HostUnreachable);
        job.run_for(outage, Duration::from_millis(10), |_| true);
        job.internet.wires().outage = None;
        job.run_for(Duration::from_secs(1), Duration::from_millis(10), |_| true);
        assert_eq!(job.is_quiet(), is_survived);
        assert_eq!(job.losses().iter().any(|loss| loss.contains("rank 0 lost its connection to rank 1")), !is_survived);
    }
}

#[test]
fn what_is_kept_for_resending_is_bounded() {
    for seed in 0..2 {
        let mut job = Job::new(2, seed);
        for _ in 0..400 {
            job.transfer(0, 1, 50_000);
        }
        let kept = |job: &Job| job.ranks[0].tcp.as_ref().unwrap().peers[&job.processes[1]].queue.copied_bytes();
        job.run_until(u32::MAX, |job| {
            assert!(kept(job) <= LARGEST_WINDOW + 2 * EAGER_LIMIT);
            job.is_quiet()
        });
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |_| true);
        assert!(kept(&job) <= LARGEST_WINDOW / 2);
    }
}

#[test]
fn ranks_that_keep_exchanging_write_nothing_but_their_messages() {
    let mut job = Job::new(2, 0);
    for round in 0..=100 {
        if round == 1 {
            job.internet.wires().tap = Some(Vec::new());
        }
        job.transfer(0, 1, EAGER_LIMIT);
        job.transfer(1, 0, EAGER_LIMIT);
        job.run_until(u32::MAX, Job::is_quiet);
    }
    let frame_len = job.ranks[0].tcp.as_ref().unwrap().traffic().sent / 101;
    assert_eq!(job.internet.wires().tap.take().unwrap().len() as u64, 200 * frame_len);
}

#[test]
fn a_process_closes_while_a_peer_of_another_job_computes() {
    for seed in 0..100 {
        let mut job = Job::of(vec![JobId::from_bits(1).process(0), JobId::from_bits(2).process(0)], seed, false);
        job.transfer(0, 1, 10);
        job.run_until(u32::MAX, |job| job.ranks[0].is_quiet());
        job.close(0);
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |rank| rank == 0);
        assert!(job.ranks[0].tcp.is_none(), "seed {seed}");
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |_| true);
        assert!(job.is_quiet() && job.internet.wires().descriptors(job.port(1)) == 0, "seed {seed}");
        job.assert_no_complaints();
    }
}

#[test]
fn a_caller_without_the_key_delivers_nothing() {
    for seed in 0..2 {
        let mut job = Job::new(2, seed);
        job.registry.addresses.lock().unwrap().get_mut(&job.processes[1]).unwrap().key.0 ^= 1;
        job.transfer(0, 1, 10);
        job.run_for(TIMEOUT, Duration::from_millis(10), |_| true);
        assert_eq!(job.ranks[1].receives[0].len(), 1);
        assert_eq!(job.ranks[0].send_errors.len(), 1);
    }
}

#[test]
fn a_long_send_that_has_completed_is_not_left_in_a_record_that_the_socket_refused() {
    for seed in 0..100 {
        let mut job = Job::new(2, seed);
        for _ in 0..8 {
            job.transfer(0, 1, 60_000);
        }
        job.run_until(u32::MAX, |job| job.ranks[0].sends.is_empty());
        job.run_for(Duration::from_millis(100), Duration::from_micros(100), |rank| rank == 1);
        assert!(job.is_quiet(), "seed {seed}");
    }
}

#[test]
fn only_a_plain_job_shows_its_bytes_on_the_wire() {
    for seed in 0..20 {
        let mut job = Job::new(2, seed);
        job.internet.wires().tap = Some(Vec::new());
        job.transfer(0, 1, 100);
        job.transfer(1, 0, 200_000);
        let samples = [(1, 0), (0, 1)].map(|(to, from)| job.ranks[to].receives[from][0].2[..16].to_vec());
        job.run_until(100, Job::is_quiet);
        let tap = job.internet.wires().tap.take().unwrap();
        for sample in samples {
            assert_eq!(tap.windows(sample.len()).any(|bytes| bytes == sample), !job.is_encrypted, "seed {seed}");
        }
    }
}

#[test]
fn bytes_that_are_changed_on_an_encrypted_connection_are_sent_again() {
    let mut changes = 0;
    for seed in (1..60).step_by(2) {
        let mut job = Job::new(2, seed);
        for round in 0..30 {
            let len = job.random_len();
            job.transfer(round % 2, 1 - round % 2, len);
            (0..20).for_each(|_| job.step(u32::MAX));
            changes += u32::from(job.internet.wires().corrupt_any());
        }
        // A record whose length has grown waits for more bytes, which may never come.
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |_| true);
        job.internet.wires().reset_all();
        job.run_until(u32::MAX, Job::is_quiet);
        job.assert_no_complaints();
    }
    assert!(changes > 300, "{changes}");
}

#[test]
fn both_ends_hear_at_once_that_only_one_encrypts() {
    for seed in 0..20 {
        let mut job = Job::new(2, seed);
        job.is_encrypted = !job.is_encrypted;
        job.start(1);
        job.transfer(0, 1, 10);
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |rank| rank == 0);
        assert!(job.ranks[0].send_errors[0].message().contains("encrypts, but"), "seed {seed}");
        job.run_for(Duration::from_millis(10), Duration::from_micros(100), |_| true);
        let warnings = job.registry.warnings.lock().unwrap();
        assert!(warnings.len() == 1 && warnings[0].contains("encrypts, but"), "seed {seed}: {warnings:?}");
        assert_eq!(job.ranks[1].receives[0].len(), 1);
    }
}
