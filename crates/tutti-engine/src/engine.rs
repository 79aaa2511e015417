//! The interface to the lanes.

use std::future::Future;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use tutti_base::{Error, ProcessId, Result};
use tutti_datatype::Buffer;
use tutti_mem::Shared;
use tutti_settings::Settings;
use tutti_shm::{ControlBlock, Heap, LANES, ReceiveQueues, WakeSocket};
use tutti_sys::{Lock, Padded};

use crate::frame::Control;
use crate::lane::Lane;
use crate::link::{self, Fabric, FabricState, Tcp, TcpConfig, listen_queue_len, shortage};
use crate::operation::OperationId;
use crate::protocol::Protocol;
use crate::wait::Patience;
use crate::{ContextId, Directory, Envelope, Medium, Message, Outcome, Pattern, Statistics, TcpAddress};

/// One process's end of all communication. Any number of threads may use it.
pub struct Engine {
    lanes: [Padded<Slot>; LANES],
    pub(crate) patience: Patience,
    pub(crate) sockets: OnceLock<Sockets>,
    config: Arc<Config>,
}

pub(crate) struct Sockets {
    card: TcpAddress,
    pub(crate) epoll: Arc<OwnedFd>,
    pub(crate) door: WakeSocket,
}

pub struct Config {
    pub me: ProcessId,
    pub job_size: u32,
    pub station: Shared<ControlBlock>,
    pub heap: Arc<Heap>,
    pub directory: Arc<dyn Directory>,
    pub settings: Settings,
    /// The host has more ranks than cores.
    pub crowded: bool,
    /// Senders are invited to write large messages into this process's memory.
    pub shares_copies: bool,
}

#[derive(Default)]
struct Slot {
    lane: Lock<Option<Box<Lane>>>,
    /// Changes whenever something happens, so that a waiter knows not to sleep.
    moves: AtomicU64,
}

/// When a send may complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Once its buffer is free.
    Standard,
    /// Once a receive has matched it, too.
    Synchronous,
}

/// Names a send or a receive. It must end in an outcome from [`Engine::poll`], or be detached or withdrawn.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Ticket {
    id: OperationId,
    lane: usize,
}

/// What one start of MPI hands to the next.
#[derive(Default)]
pub struct Leftovers {
    /// Those that came while it was ending.
    pub messages: Vec<Message>,
    pub fabric: Option<FabricState>,
}

impl Engine {
    pub fn new(config: Config, leftovers: Vec<Message>) -> Engine {
        let (lanes, sockets) = Default::default();
        let engine = Engine { lanes, sockets, patience: Patience::new(&config), config: Arc::new(config) };
        for message in leftovers {
            engine.change(message.lane(), |lane| lane.protocol.arrive(message));
        }
        engine
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Starts a send, or gives `None` if it is already complete. The receiver's outcome will show `note`.
    #[inline(always)]
    pub fn send(
        &self,
        to: ProcessId,
        envelope: Envelope,
        note: u32,
        data: &Buffer,
        delivery: Delivery,
    ) -> Result<Option<Ticket>> {
        let lane = envelope.context().lane();
        let mut slot = self.lanes[lane].lane.lock();
        Ok(self.open(&mut slot, lane).send(to, envelope, note, data, delivery)?.map(|id| Ticket { id, lane }))
    }

    #[inline(always)]
    pub fn receive(&self, pattern: Pattern, buffer: Buffer) -> Ticket {
        let index = pattern.context().lane();
        let mut slot = self.lanes[index].lane.lock();
        let lane = self.open(&mut slot, index);
        let id = lane.protocol.receive(pattern, buffer);
        lane.settle();
        Ticket { id, lane: index }
    }

    /// The short way for a receive that would wait anyway: it takes its message straight from the link, with nothing
    /// posted, if that comes within so many `polls`. `None` says that it has done nothing.
    #[inline(always)]
    pub fn intercept(&self, pattern: Pattern, buffer: &Buffer, polls: u32) -> Option<Outcome> {
        let index = pattern.context().lane();
        let lock = &self.lanes[index].lane;
        // Other threads must not wait for the lane while this one spins.
        let (mut slot, polls) = lock.lock_if_own().map_or_else(|| (lock.lock(), 1), |slot| (slot, polls));
        let outcome = slot.as_mut()?.intercept(pattern, buffer.contiguous()?.span(), polls)?;
        self.note_progress(index);
        Some(outcome)
    }

    /// Receives a message from [`Engine::take_message`].
    pub fn receive_message(&self, message: Message, buffer: Buffer) -> Ticket {
        let lane = message.lane();
        Ticket { id: self.change(lane, |lane| lane.protocol.receive_message(message, buffer)), lane }
    }

    /// Describes the message that a receive would get, if it has arrived.
    pub fn probe(&self, pattern: Pattern) -> Option<Outcome> {
        self.seek(pattern.context().lane(), |lane| lane.protocol.probe(pattern))
    }

    /// As [`Engine::probe`], but no other receive can get the message.
    pub fn take_message(&self, pattern: Pattern) -> Option<Message> {
        self.seek(pattern.context().lane(), |lane| lane.protocol.take_message(pattern))
    }

    /// Works towards an operation's end. The outcome is given once.
    #[inline(always)]
    pub fn poll(&self, ticket: Ticket) -> Option<Outcome> {
        let mut slot = self.lanes[ticket.lane % LANES].lane.lock();
        let lane = slot.as_mut()?;
        (lane.protocol.operations.is_done(ticket.id) || !lane.is_idle_poll() && self.work_on(lane, ticket))
            .then_some(())?;
        lane.protocol.operations.take_if_done(ticket.id)
    }

    /// Whether [`Engine::poll`] would surely do nothing and give nothing.
    #[inline(always)]
    pub fn is_idle_poll(&self, ticket: Ticket) -> bool {
        let Some(mut slot) = self.lanes[ticket.lane % LANES].lane.lock_if_own() else { return false };
        let Some(lane) = slot.as_mut() else { return false };
        !lane.protocol.operations.is_done(ticket.id) && lane.is_idle_poll()
    }

    /// Says whether the operation is done.
    #[inline(never)]
    fn work_on(&self, lane: &mut Lane, Ticket { id, lane: index }: Ticket) -> bool {
        // Frames for other receives are taken in the same go, which is cheaper than coming back for each.
        let enough = |protocol: &mut Protocol| !protocol.expects_messages() && protocol.operations.is_done(id);
        // A frame may call for an answer, and programs expect one test to see a short exchange through.
        for _ in 0..3 {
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

    /// Asks for an operation to end soon. Its outcome says whether it was cancelled.
    pub fn cancel(&self, ticket: Ticket) {
        self.change(ticket.lane, |lane| lane.cancel(ticket.id));
        self.note_progress(ticket.lane);
    }

    /// Lets an operation finish with nobody watching.
    pub fn detach(&self, ticket: Ticket) {
        self.change(ticket.lane, |lane| lane.protocol.operations.detach(ticket.id));
    }

    /// Gives up an operation, whose buffer is free on return. This waits only for a peer's copy that is under way.
    #[cold]
    pub fn withdraw(&self, ticket: Ticket) {
        while !self.change(ticket.lane, |lane| lane.withdraw(ticket.id)) {
            std::thread::yield_now();
        }
    }

    /// Works on every lane that no other thread is working on.
    #[inline]
    pub fn progress(&self) {
        self.sweep(false);
    }

    /// With `insist`, it waits for lanes that are locked, and skips no transport.
    pub fn sweep(&self, insist: bool) {
        for index in self.open_lanes() {
            let lock = &self.lanes[index].lane;
            let Some(mut slot) = lock.try_lock().or_else(|| insist.then(|| lock.lock())) else { continue };
            let lane = self.open(&mut slot, index);
            if insist {
                lane.links.insist();
            }
            if !lane.is_idle_poll() && lane.progress(|_| false) {
                self.note_progress(index);
            }
        }
    }

    /// Tells waiting threads that what they wait for may have happened.
    #[inline(always)]
    pub fn note_progress(&self, lane: usize) {
        let moves = &self.lanes[lane % LANES].moves;
        moves.store(moves.load(Relaxed).wrapping_add(1), Relaxed); // a lost count is harmless
        self.config.station.bell.ring();
    }

    /// A number that changes whenever something happens.
    pub fn moves(&self) -> u64 {
        self.lanes.iter().fold(0, |sum, slot| sum.wrapping_add(slot.moves.load(Relaxed)))
    }

    /// Whether no peer waits for this process to finish a transfer.
    pub fn is_quiet(&self) -> bool {
        self.open_lanes().all(|index| self.change(index, |lane| lane.is_quiet()))
    }

    /// Whether frames wait for room or for a connection.
    pub fn is_backlogged(&self) -> bool {
        self.open_lanes().any(|index| self.change(index, |lane| lane.links.is_backlogged()))
    }

    pub fn statistics(&self) -> Statistics {
        let mut statistics = Statistics::default();
        self.open_lanes().for_each(|index| self.change(index, |lane| statistics.add(lane)));
        statistics
    }

    /// Lets other hosts and other jobs reach this process, if they cannot yet.
    pub fn listen(&self) -> Result<&TcpAddress> {
        self.change(0, |lane| {
            if self.sockets.get().is_none() {
                let (card, listener) = TcpAddress::listen(self.config.me, &self.config.settings)?;
                let network = link::Sockets::new(listener).map_err(|cause| shortage("listen on a TCP port", cause))?;
                let door = WakeSocket::new().map_err(|cause| shortage("open a socket", cause))?;
                let _ = self.sockets.set(Sockets { card: card.clone(), epoll: network.epoll().clone(), door });
                let config = TcpConfig {
                    directory: self.config.directory.clone(),
                    job_size: self.config.job_size,
                    may_overflow: listen_queue_len().is_none_or(|len| self.config.job_size > len),
                    timeout: Duration::from_secs(self.config.settings.btl_tcp_connect_timeout),
                };
                let tcp = Tcp::new(config, card, network);
                lane.links.networks.push((Medium::Tcp, Box::new(tcp)));
                self.config.station.bell.ring();
            }
            Ok(&self.sockets.get().expect("it was just set").card)
        })
    }

    /// Lets the ranks of this job reach this process through libfabric, and gives its card.
    pub fn open_fabric(&self, earlier: Option<FabricState>) -> Result<Vec<u8>> {
        let mut state = earlier.map_or_else(FabricState::open, Ok)?;
        let (card, config) = (state.card()?, self.config.clone());
        self.change(0, |lane| lane.links.networks.push((Medium::Fabric, Box::new(Fabric { config, state }))));
        self.patience.must_poll.store(true, Relaxed);
        Ok(card)
    }

    /// Takes leave of the peers on all networks, and says whether that is done. It needs progress until then.
    pub fn hang_up(&self) -> bool {
        self.change(0, |lane| lane.links.networks.iter_mut().fold(true, |done, (_, network)| network.close() & done))
    }

    /// Tells a peer that a communicator has been revoked.
    pub fn revoke(&self, peer: ProcessId, context: ContextId) {
        self.change(0, |lane| lane.protocol.tell(peer, Control::Revoke(context)));
    }

    /// Ends all sends to a process that has died.
    pub fn bury(&self, process: ProcessId, error: &Error) {
        for index in self.open_lanes() {
            self.change(index, |lane| lane.bury(process, error));
            self.config.station.inbox(index).ring(ReceiveQueues::SHARED_RING).evict(process.to_bits());
            self.note_progress(index);
        }
    }

    /// Closes the networks, and removes all messages that no receive has taken.
    pub fn take_leftovers(&self) -> Leftovers {
        let take =
            |index| std::iter::from_fn(move || self.change(index, |lane| lane.protocol.take_message_if(|_| true)));
        let networks = self.change(0, |lane| lane.links.close());
        let fabric = networks.into_iter().find_map(|(_, network)| network.into_fabric());
        Leftovers { messages: self.open_lanes().flat_map(take).collect(), fabric }
    }

    #[inline]
    fn open_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let mut open = self.config.station.open_lanes() % (1 << LANES);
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

    #[inline(always)]
    fn change<T>(&self, index: usize, change: impl FnOnce(&mut Lane) -> T) -> T {
        let mut slot = self.lanes[index].lane.lock();
        let lane = self.open(&mut slot, index);
        let result = change(lane);
        lane.settle();
        result
    }

    /// Looks for something, and once more after taking in what has arrived.
    fn seek<T>(&self, index: usize, look: impl Fn(&mut Lane) -> Option<T>) -> Option<T> {
        self.change(index, |lane| {
            look(lane).or_else(|| {
                (!lane.is_idle_poll() && lane.progress(|_| false)).then(|| self.note_progress(index))?;
                look(lane)
            })
        })
    }
}

/// An operation as a future, which withdraws it when dropped. It needs polling, and wakes nobody.
pub struct Pending<'a> {
    engine: &'a Engine,
    ticket: Option<Ticket>,
}

impl<'a> Pending<'a> {
    /// With no ticket it is a send that was complete at once.
    #[inline]
    pub fn new(engine: &'a Engine, ticket: Option<Ticket>) -> Pending<'a> {
        Pending { engine, ticket }
    }

    /// As [`Engine::poll`].
    #[inline]
    pub fn test(&mut self) -> Option<Outcome> {
        let Some(ticket) = self.ticket else { return Some(Outcome::default()) };
        self.engine.poll(ticket).inspect(|_| self.ticket = None)
    }
}

impl Future for Pending<'_> {
    type Output = Outcome;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<Outcome> {
        self.test().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Pending<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.engine.withdraw(ticket);
        }
    }
}
