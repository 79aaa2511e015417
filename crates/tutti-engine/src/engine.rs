//! The interface to the lanes.

use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use tutti_base::{Error, ProcessId, Result, error};
use tutti_datatype::Buffer;
use tutti_shm::{LANES, WakeSocket};
use tutti_sys::{Lock, Padded};

use crate::config::{Config, Setup};
use crate::envelope::{Channel, ContextId, Envelope, Pattern};
use crate::frame::Control;
use crate::lane::Lane;
use crate::mail::Mail;
use crate::networks::OpenedRdma;
use crate::operation::{OperationId, Outcome};
use crate::protocol::{Message, Protocol};
use crate::select::Delivery;
use crate::statistics::Statistics;
use crate::transport::{RdmaTransport, Sockets, Tcp, TcpAddress, TcpConfig, Tls, listen_queue_len, shortage};
use crate::wait_policy::WaitPolicy;

/// A frame may call for an answer, and programs expect one test to see a short exchange through.
const POLLS_PER_TEST: u32 = 3;

/// One process's end of all communication. Any number of threads may use it.
pub struct Engine {
    lanes: [Padded<LaneSlot>; LANES],
    pub(crate) wait_policy: WaitPolicy,
    pub(crate) listening: OnceLock<Listening>,
    config: Arc<Config>,
}

#[derive(Default)]
struct LaneSlot {
    lane: Lock<Option<Box<Lane>>>,
    /// Changes whenever something happens, so that a waiter knows not to sleep.
    moves: AtomicU64,
}

/// What a process has once it can be reached by TCP.
pub(crate) struct Listening {
    address: TcpAddress,
    pub(crate) epoll: Arc<OwnedFd>,
    pub(crate) wake_socket: WakeSocket,
}

/// Names a send or a receive. It must end in an outcome from [`Engine::poll`], or be detached or aborted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct OperationHandle {
    pub(crate) id: OperationId,
    pub(crate) lane: usize,
}

impl OperationHandle {
    /// A small number that no other operation has while this one lasts.
    pub fn slot(self) -> usize {
        self.id.index() as usize * LANES + self.lane
    }
}

/// Sends and receives.
impl Engine {
    pub fn new(setup: Setup, leftovers: Vec<Message>) -> Engine {
        let config = Arc::new(Config::new(setup));
        let wait_policy = WaitPolicy::new(&config);
        let engine = Engine { lanes: Default::default(), wait_policy, listening: OnceLock::new(), config };
        for message in leftovers {
            engine.with_lane(message.context().lane(), |lane| lane.protocol.on_message(message));
        }
        engine
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Starts a send, or gives `None` if it is already complete. The receiver's outcome will show `immediate`.
    #[inline(always)]
    pub fn send(
        &self,
        to: ProcessId,
        envelope: Envelope,
        immediate: u32,
        data: &Buffer,
        delivery: Delivery,
    ) -> Result<Option<OperationHandle>> {
        let lane = envelope.context().lane();
        let mut slot = self.lanes[lane].lane.lock();
        let id = self.open(&mut slot, lane).send(to, envelope, immediate, data, delivery)?;
        Ok(id.map(|id| OperationHandle { id, lane }))
    }

    #[inline(always)]
    pub fn receive(&self, pattern: Pattern, buffer: Buffer) -> OperationHandle {
        let index = pattern.context().lane();
        let mut slot = self.lanes[index].lane.lock();
        let lane = self.open(&mut slot, index);
        let id = lane.protocol.receive(pattern, buffer);
        lane.run_actions();
        OperationHandle { id, lane: index }
    }

    /// The fast path of a receive that would wait anyway: it takes its message straight from the ring, with nothing
    /// posted, if that comes within so many `polls`. `None` says that it has done nothing.
    #[inline(always)]
    pub fn receive_in_place(&self, pattern: Pattern, buffer: &Buffer, polls: u32) -> Option<Outcome> {
        let index = pattern.context().lane();
        let lock = &self.lanes[index].lane;
        // Other threads must not wait for the lane while this one spins.
        let (mut slot, polls) = match lock.lock_if_own() {
            Some(slot) => (slot, polls),
            None => (lock.lock(), 1),
        };
        let outcome = slot.as_mut()?.receive_in_place(pattern, buffer.contiguous()?.span(), polls)?;
        self.note_progress(index);
        Some(outcome)
    }

    /// Receives a message from [`Engine::take_message`].
    pub fn receive_message(&self, message: Message, buffer: Buffer) -> OperationHandle {
        let lane = message.context().lane();
        OperationHandle { id: self.with_lane(lane, |lane| lane.protocol.receive_message(message, buffer)), lane }
    }

    /// Describes the message that a receive would get, if it has arrived.
    pub fn probe(&self, pattern: Pattern) -> Option<Outcome> {
        self.search(pattern.context().lane(), |lane| lane.probe(pattern))
    }

    /// As [`Engine::probe`], but no other receive can get the message.
    pub fn take_message(&self, pattern: Pattern) -> Option<Message> {
        self.search(pattern.context().lane(), |lane| lane.take_message(pattern))
    }

    /// Describes the oldest messages of a channel that have arrived and have no receive, up to `most` of each lane.
    pub fn unexpected(&self, channel: Channel, most: usize) -> Vec<(ContextId, Outcome)> {
        let mut found = Vec::new();
        for index in self.open_lanes() {
            self.with_lane(index, |lane| {
                let is_wanted = |message: &&Message| message.context().on_channel(channel) == message.context();
                let messages = lane.protocol.messages().filter(is_wanted).take(most);
                found.extend(messages.map(|message| (message.context(), message.describe())));
            });
        }
        found
    }

    /// Works towards an operation's end. The outcome is given once.
    #[inline(always)]
    pub fn poll(&self, handle: OperationHandle) -> Option<Outcome> {
        let mut slot = self.lanes[handle.lane % LANES].lane.lock();
        let lane = slot.as_mut()?;
        let is_done = lane.protocol.operations.is_done(handle.id) || (!lane.is_idle() && self.work_on(lane, handle));
        if is_done { lane.protocol.operations.take_if_done(handle.id) } else { None }
    }

    /// Whether [`Engine::poll`] would surely do nothing and give nothing.
    #[inline(always)]
    pub fn is_idle_poll(&self, handle: OperationHandle) -> bool {
        let Some(mut slot) = self.lanes[handle.lane % LANES].lane.lock_if_own() else { return false };
        let Some(lane) = slot.as_mut() else { return false };
        !lane.protocol.operations.is_done(handle.id) && lane.is_idle()
    }

    /// Asks for an operation to end soon. Its outcome says whether it was cancelled. This gives the outcome so far,
    /// in which a receive is either cancelled or matched.
    pub fn cancel(&self, handle: OperationHandle) -> Outcome {
        let so_far = self.with_lane(handle.lane, |lane| {
            lane.cancel(handle.id);
            lane.protocol.operations.get(handle.id).map(|operation| operation.outcome.clone())
        });
        self.note_progress(handle.lane);
        so_far.unwrap_or_default()
    }

    /// Lets an operation finish with nobody watching.
    pub fn detach(&self, handle: OperationHandle) {
        self.with_lane(handle.lane, |lane| lane.protocol.operations.detach(handle.id));
    }

    /// Gives up an operation, whose buffer is free on return. This waits for a peer's copy that is under way, and for
    /// a peer that has been given the buffer's RDMA key to give that back or to die.
    #[cold]
    pub fn abort(&self, handle: OperationHandle) {
        let mut is_first_try = true;
        let mut known_deaths = 0;
        while !self.with_lane(handle.lane, |lane| lane.abort(handle.id, is_first_try)) {
            is_first_try = false;
            self.sweep(true);
            for process in self.config.segment.deaths().after(known_deaths) {
                self.fail_peer(process, &error!(ProcFailed, "rank {} of its job has failed", process.rank()));
                known_deaths += 1;
            }
            std::thread::yield_now();
        }
    }

    pub(crate) fn wake_at_end(&self, handle: OperationHandle, waker: &Waker) {
        self.with_lane(handle.lane, |lane| lane.protocol.operations.wake_at_end(handle.id, waker));
    }

    /// Has the next message for a pattern wake a task, or one that has come since the task last looked.
    pub(crate) fn wake_at_message(&self, pattern: Pattern, waker: &Waker) {
        self.with_lane(pattern.context().lane(), |lane| match lane.protocol.probe(pattern) {
            Some(_) => waker.wake_by_ref(),
            None => lane.protocol.watch(pattern.context(), waker),
        });
    }

    /// Lets go of the tasks that wait for a message in a context.
    pub(crate) fn wake_watchers(&self, context: ContextId) {
        self.with_lane(context.lane(), |lane| lane.protocol.wake_watchers(context));
    }

    /// Says whether the operation is done.
    #[inline(never)]
    fn work_on(&self, lane: &mut Lane, OperationHandle { id, lane: index }: OperationHandle) -> bool {
        // Frames for other receives are taken in the same go, which is cheaper than coming back for each.
        let enough = |protocol: &mut Protocol| protocol.posted_receives() == 0 && protocol.operations.is_done(id);
        for _ in 0..POLLS_PER_TEST {
            if !lane.progress(enough) {
                break;
            }
            self.note_progress(index);
            if lane.protocol.operations.is_done(id) {
                return true;
            }
        }
        false
    }

    /// Looks for something, and once more after taking in what has arrived.
    fn search<T>(&self, index: usize, look: impl Fn(&mut Lane) -> Option<T>) -> Option<T> {
        self.with_lane(index, |lane| {
            let was_idle = lane.is_idle();
            let found = look(lane);
            if was_idle {
                return found;
            }
            let has_moved = found.is_none() && lane.progress(|_| false);
            if has_moved || found.is_some() {
                self.note_progress(index);
            }
            if has_moved { look(lane) } else { found }
        })
    }
}

/// Progress.
impl Engine {
    /// Works on every lane that no other thread is working on.
    #[inline]
    pub fn progress(&self) {
        self.sweep(false);
    }

    /// With `insist`, it waits for other threads, and skips no transport.
    pub fn sweep(&self, insist: bool) {
        for index in self.open_lanes() {
            let lock = &self.lanes[index].lane;
            let Some(mut slot) = (if insist { Some(lock.lock()) } else { lock.try_lock() }) else { continue };
            let lane = self.open(&mut slot, index);
            if insist {
                lane.router.insist();
            }
            if !lane.is_idle() && lane.progress(|_| false) {
                self.note_progress(index);
            }
        }
        if self.config.mailbox.has_mail() {
            self.deliver_mail();
        }
    }

    #[cold]
    fn deliver_mail(&self) {
        for mail in self.config.mailbox.take() {
            match mail {
                Mail::Lookup { lane, peer } => {
                    let address = self.config.resolver.rdma_address(peer);
                    self.with_lane(lane, |lane| lane.on_rdma_address(peer, address));
                }
                Mail::Hello { lane, packet } => self.with_lane(lane, |lane| lane.on_rdma_hello(packet)),
            }
        }
    }

    /// Tells waiting threads that what they wait for may have happened.
    #[inline(always)]
    pub fn note_progress(&self, lane: usize) {
        let moves = &self.lanes[lane % LANES].moves;
        moves.store(moves.load(Relaxed).wrapping_add(1), Relaxed); // a lost count is harmless
        self.config.control.doorbell.ring();
    }

    /// A number that changes whenever something happens.
    pub fn moves(&self) -> u64 {
        self.lanes.iter().fold(0, |sum, slot| sum.wrapping_add(slot.moves.load(Relaxed)))
    }

    /// Whether no peer waits for this process to finish a transfer.
    pub fn is_quiet(&self) -> bool {
        self.open_lanes().all(|index| self.with_lane(index, Lane::is_quiet))
    }

    /// Whether frames wait for room or for a connection.
    pub fn is_backlogged(&self) -> bool {
        self.open_lanes().any(|index| self.with_lane(index, Lane::is_backlogged))
    }

    pub fn statistics(&self) -> Statistics {
        let rdma_library = self.config.rdma().as_ref().map_or("", |network| network.library.name);
        let mut statistics = Statistics { rdma_library, ..Statistics::default() };
        for index in self.open_lanes() {
            self.with_lane(index, |lane| lane.add_statistics(&mut statistics));
        }
        statistics
    }

    #[inline]
    fn open_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let mut open = self.config.control.open_lanes() % (1 << LANES);
        std::iter::from_fn(move || {
            let index = (open != 0).then(|| open.trailing_zeros() as usize)?;
            open &= open - 1;
            Some(index)
        })
    }

    #[inline(always)]
    fn open<'a>(&self, slot: &'a mut Option<Box<Lane>>, index: usize) -> &'a mut Lane {
        slot.get_or_insert_with(|| self.new_lane(index))
    }

    #[cold]
    fn new_lane(&self, index: usize) -> Box<Lane> {
        Box::new(Lane::new(self.config.clone(), index))
    }

    #[inline]
    pub(crate) fn with_lane<T>(&self, index: usize, change: impl FnOnce(&mut Lane) -> T) -> T {
        let mut slot = self.lanes[index].lane.lock();
        let lane = self.open(&mut slot, index);
        let result = change(lane);
        lane.run_actions();
        result
    }
}

/// Networks and faults. Only the first lane has TCP.
impl Engine {
    /// Lets other hosts and other jobs reach this process, if they cannot yet.
    pub fn listen(&self) -> Result<&TcpAddress> {
        let config = &self.config;
        self.with_lane(0, |lane| {
            if let Some(listening) = self.listening.get() {
                return Ok(&listening.address);
            }
            let (address, listener) = TcpAddress::listen(config.me, &config.settings)?;
            let sockets = Sockets::new(listener).map_err(|cause| shortage("listen on a TCP port", cause))?;
            let wake_socket = WakeSocket::new().map_err(|cause| shortage("open a socket", cause))?;
            let epoll = sockets.epoll().clone();
            let tcp_config = TcpConfig {
                resolver: config.resolver.clone(),
                events: config.events.clone(),
                tracer: config.tracer,
                job_size: config.job_size,
                may_overflow: listen_queue_len().is_none_or(|len| config.job_size > len),
                timeout: Duration::from_secs(config.settings.btl_tcp_connect_timeout),
                eager_limit: config.tuning.tcp_eager_limit(config.settings.btl_tcp_eager_limit, config.job_size),
                tls: address.is_encrypted.then(Tls::new).transpose()?,
            };
            lane.router.networks.push(Box::new(Tcp::new(tcp_config, address.clone(), sockets)));
            let listening = self.listening.get_or_init(|| Listening { address, epoll, wake_socket });
            config.control.doorbell.ring(); // a thread that sleeps must watch the sockets from now on
            Ok(&listening.address)
        })
    }

    /// Lets the ranks of this job reach this process through an RDMA library, and gives the address to publish.
    pub fn open_rdma(&self, OpenedRdma { network, endpoint }: OpenedRdma) -> Vec<u8> {
        let network = Arc::new(network);
        *self.config.rdma() = Some(network.clone());
        let transport = RdmaTransport::new(self.config.clone(), network, 0, endpoint);
        let address = transport.encoded_address();
        self.with_lane(0, |lane| lane.router.networks.push(Box::new(transport)));
        self.wait_policy.must_poll.store(true, Relaxed);
        address
    }

    /// It is the same for processes that can use RDMA with each other, and is never zero.
    pub fn rdma_fingerprint(&self) -> Option<u64> {
        self.config.rdma().as_ref().map(|network| network.fingerprint)
    }

    /// Tells of a peer that has the same fingerprint, and for which TCP has taken over all the same.
    pub fn rdma_fallback(&self) -> Option<String> {
        self.config.rdma().as_ref()?.fallback.get().cloned()
    }

    /// Says whether all ranks are known to be in MPI. Only then does silence show that RDMA cannot reach one.
    pub fn expect_answers(&self, expects: bool) {
        if let Some(network) = &*self.config.rdma() {
            network.expects_answers.store(expects, Relaxed);
        }
    }

    /// Takes leave of the peers on all networks, and says whether that is done. It needs progress until then.
    pub fn close(&self) -> bool {
        let mut is_done = true;
        for index in self.open_lanes() {
            self.with_lane(index, |lane| {
                for transport in lane.router.transports() {
                    is_done &= transport.close();
                }
            });
        }
        is_done
    }

    /// Drops the networks, and removes all messages that no receive has taken, for the next start of MPI.
    pub fn take_leftovers(&self) -> Vec<Message> {
        *self.config.rdma() = None;
        let mut leftovers = Vec::new();
        for index in self.open_lanes() {
            drop(self.with_lane(index, |lane| lane.router.take_networks()));
            leftovers.extend(self.with_lane(index, |lane| lane.protocol.take_all_messages()));
        }
        leftovers
    }

    /// Ends the job, for a fault that no call could report.
    pub fn abort_job(&self, error: Error) -> ! {
        self.config.events.abort(error)
    }

    /// Tells a peer that a communicator has been revoked.
    pub fn revoke(&self, peer: ProcessId, context: ContextId) {
        self.with_lane(0, |lane| lane.protocol.send_control(peer, Control::Revoke(context)));
    }

    /// Ends all sends to a process that has died.
    pub fn fail_peer(&self, process: ProcessId, error: &Error) {
        for index in self.open_lanes() {
            self.with_lane(index, |lane| lane.fail_peer(process, error));
            self.note_progress(index);
        }
    }
}
