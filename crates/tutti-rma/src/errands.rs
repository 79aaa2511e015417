//! Short and scattered accesses to memory that the origin cannot map.
//!
//! A peer copy costs a system call, and the pinning of a page for each run. So such accesses are collected in trays, and
//! the target is asked to perform them. If it does not soon, as it may be outside MPI, the origin does so after all.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tutti_base::Result;
use tutti_core::{Comm, HookGuard, ProgressHook};
use tutti_datatype::{Basic, Buffer, Datatype, Series};
use tutti_mem::Region;
use tutti_shm::{Notifications, PeerMemory};
use tutti_sys::Lock;

use crate::direct::out_of_reach;
use crate::ledger::Ledger;
use crate::tray::{Errand, Tray};
use crate::window::Exposed;
use crate::{Access, Target};

/// Enough for a rank's neighbours in three dimensions.
const MOST_TRAYS: usize = 6;
/// From this length on, one peer copy beats two copies through a tray.
const LONG: usize = 16 << 10;
// What peer copies cost, roughly.
const SYSTEM_CALL: Duration = Duration::from_micros(2);
const RUN: Duration = Duration::from_nanos(300);
/// The origin waits for this part of what the work would cost it.
const PATIENCE: u32 = 4;
/// It outlasts a cheap batch that the target is performing elsewhere, or two ranks could go on missing each other.
const SHORTEST_WAIT: Duration = Duration::from_micros(8);
/// After a target has not answered, so many cheap batches are performed without asking.
const AFTER_SILENCE: u8 = 32;

pub(crate) struct Errands {
    _duty: HookGuard,
    trays: Arc<Trays>,
    /// It is held while a batch is finished, which waits for no other thread of this process.
    origin: Lock<Origin>,
}

/// All ranks' trays, and what this rank needs to perform those that are for it.
struct Trays {
    memory: Region,
    each: usize,
    rank: u32,
    ledger: Arc<Ledger>,
    exposed: Arc<Exposed>,
}

struct Origin {
    /// One for each of this rank's trays.
    batches: Vec<Batch>,
    /// The batch that was last made to give way to another target's.
    evicted: usize,
    /// For each target, the cheap batches that are yet to be performed without asking.
    silences: Vec<u8>,
}

#[derive(Default)]
struct Batch {
    /// `None` while it is empty.
    target: Option<(u32, PeerMemory)>,
    errands: Vec<Errand>,
    /// The bytes of data in the tray.
    len: usize,
    /// A part of the tray's data, and the buffer and the offset that it goes to.
    results: Vec<(Range<usize>, Buffer, usize)>,
    /// While it is on offer, when to take it back.
    deadline: Option<Instant>,
}

impl Errands {
    /// The shared memory that so many ranks need.
    pub fn bytes(ranks: usize) -> usize {
        ranks * MOST_TRAYS.min(ranks - 1) * Tray::BYTES
    }

    pub fn new(comm: &Comm, memory: Region, ledger: Arc<Ledger>, exposed: Arc<Exposed>) -> Errands {
        let (ranks, rank) = (comm.size() as usize, comm.rank());
        let each = memory.len() / Tray::BYTES / ranks;
        let trays = Arc::new(Trays { memory, each, rank, ledger, exposed });
        let origin =
            Origin { batches: (0..each).map(|_| Batch::default()).collect(), evicted: 0, silences: vec![0; ranks] };
        Errands { _duty: comm.runtime().hooks.add(trays.clone()), trays, origin: Lock::new(origin) }
    }

    /// Takes on an access, whose displacement is an address, unless a peer copy suits that better.
    #[inline(never)]
    pub fn add(&self, comm: &Comm, memory: &PeerMemory, access: &Access, target: Target) -> Result<bool> {
        let Some((basic, len)) = divide(access, target) else { return Ok(false) };
        let (origin, mut done) = (&mut *self.origin.lock(), 0);
        let index = self.batch_for(comm, origin, target.rank)?;
        loop {
            let batch = &mut origin.batches[index];
            batch.target.get_or_insert_with(|| (target.rank, memory.clone()));
            done += batch.fill(self.trays.get(self.trays.rank, index), access, target, basic, done..len)?;
            if done == len {
                return Ok(true);
            }
            self.finish_batches(comm, origin, |other, _| other == index)?;
        }
    }

    fn batch_for(&self, comm: &Comm, origin: &mut Origin, rank: u32) -> Result<usize> {
        let find = |wanted| origin.batches.iter().position(|batch| batch.target.as_ref().map(|it| it.0) == wanted);
        if let Some(index) = find(Some(rank)).or_else(|| find(None)) {
            return Ok(index);
        }
        origin.evicted = (origin.evicted + 1) % origin.batches.len();
        let index = origin.evicted;
        self.finish_batches(comm, origin, |other, _| other == index).map(|()| index)
    }

    /// Completes all accesses to these ranks.
    #[inline(never)]
    pub fn finish(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.finish_batches(comm, &mut self.origin.lock(), |_, rank| ranks.contains(&rank))
    }

    /// Completes the batches that are due, by their index and their target.
    fn finish_batches(&self, comm: &Comm, origin: &mut Origin, is_due: impl Fn(usize, u32) -> bool) -> Result {
        let due = |(index, batch): &(usize, &mut Batch)| batch.target.as_ref().is_some_and(|it| is_due(*index, it.0));
        let (Origin { batches, silences, .. }, trays) = (origin, &*self.trays);
        for (index, batch) in batches.iter_mut().enumerate().filter(due) {
            batch.offer(trays.get(trays.rank, index), trays, silences);
        }
        let mut outcome = Ok(());
        for (index, batch) in batches.iter_mut().enumerate().filter(due) {
            outcome = outcome.and(batch.finish(comm, trays.get(trays.rank, index), &trays.ledger, silences));
            batch.errands.clear();
            batch.results.clear();
            (batch.target, batch.len) = (None, 0);
        }
        outcome
    }
}

/// If an access should go by tray, the type at whose bounds it may be cut, and its packed length.
fn divide(access: &Access, Target { count, datatype, .. }: Target) -> Option<(Basic, usize)> {
    let whole = count * datatype.size();
    let len = if access.result.is_empty() { access.origin.len() } else { whole };
    let basic = match access.action.is_atomic() {
        true => datatype.uniform().filter(|basic| Datatype::from(*basic).is_plain() && len % basic.size() == 0)?,
        false => (len < LONG || !datatype.is_contiguous()).then_some(Basic::Byte)?,
    };
    let is_divisible = access.action.operands() < 2 || len == basic.size();
    (len > 0 && is_divisible && access.origin.len() == access.action.operands() * len).then_some((basic, len))
}

impl Batch {
    /// Takes as much of a part of an access as there is room for, and says how many bytes that is.
    fn fill(&mut self, tray: Tray, access: &Access, target: Target, basic: Basic, part: Range<usize>) -> Result<usize> {
        let (action, operands, fetches) = (access.action, access.action.operands(), !access.result.is_empty());
        let room = (Tray::MOST_DATA - self.len) / (operands + usize::from(fetches));
        let most = if part.len() <= room { part.len() } else { room - room % basic.size() };
        let (operand, result, mut taken) = (self.len, fetches.then_some(self.len + operands * most), 0);
        let mut cursor = target.datatype.cursor(part.start, most)?;
        while self.errands.len() < Tray::MOST_ERRANDS
            && let Some(runs) = cursor.next_series()
        {
            let runs = Series { offset: runs.offset.wrapping_add(target.displacement), ..runs };
            let (operand, result) = (operand + taken, result.map(|at| at + taken));
            self.errands.push(Errand { action, basic, runs, operand, result, continues: taken > 0 });
            taken += runs.len * runs.count;
        }
        access.origin.pack(operands * part.start, tray.data().slice(operand, operands * taken));
        self.results.extend(result.map(|at| (at..at + taken, access.result.clone(), part.start)));
        self.len = result.unwrap_or(operand) + taken;
        Ok(taken)
    }

    /// What it would cost the origin.
    fn cost(&self) -> Duration {
        let copies = |group: &[Errand]| if group[0].action.is_atomic() { 2 } else { 1 };
        let runs = |group: &[Errand]| group.iter().map(|it| it.runs.count + it.runs.len / 4096).sum::<usize>() as u32;
        self.errands.chunk_by(Tray::shares_a_copy).map(|group| copies(group) * (SYSTEM_CALL + runs(group) * RUN)).sum()
    }

    fn offer(&mut self, tray: Tray, trays: &Trays, silences: &mut [u8]) {
        let Some((rank, _)) = self.target else { return };
        let (station, silence, patience) =
            (trays.ledger.station(rank), &mut silences[rank as usize], self.cost() / PATIENCE);
        *silence = silence.saturating_sub(1);
        if patience > SHORTEST_WAIT || *silence == 0 && station.is_running() {
            tray.offer(rank, &self.errands, self.len);
            station.notify(trays.ledger.knock_of(trays.rank));
            self.deadline = Some(Instant::now() + patience.max(SHORTEST_WAIT));
        }
    }

    fn finish(&mut self, comm: &Comm, tray: Tray, ledger: &Ledger, silences: &mut [u8]) -> Result {
        let (Some((rank, memory)), runtime) = (&self.target, comm.runtime()) else { return Ok(()) };
        let mut is_done = false;
        if let Some(deadline) = self.deadline.take() {
            let collect = || {
                runtime.hooks.run(runtime.engine());
                tray.collect(|| Instant::now() > deadline).or_else(|| comm.has_failed(*rank).then_some(false))
            };
            is_done = runtime.wait(|| format!("for rank {rank} of a window to finish an access"), collect);
            silences[*rank as usize] = if is_done { 0 } else { AFTER_SILENCE };
        }
        if !is_done {
            let _turn =
                self.errands.iter().any(|it| it.action.is_atomic()).then(|| ledger.turn(comm, *rank)).transpose()?;
            tray.perform_from_afar(&self.errands, memory).map_err(|cause| out_of_reach(*rank, cause))?;
        }
        for (part, buffer, offset) in &self.results {
            buffer.unpack(*offset, tray.data().view().slice(part.start, part.len()));
        }
        Ok(())
    }
}

impl Trays {
    fn get(&self, rank: u32, index: usize) -> Tray<'_> {
        Tray(self.memory.span().slice((rank as usize * self.each + index) * Tray::BYTES, Tray::BYTES))
    }

    fn perform(&self, tray: Tray) -> bool {
        tray.take(self.rank, |taken| {
            self.exposed.with_regions(|regions| {
                let turn = |is_atomic| if is_atomic { self.ledger.try_turn(self.rank).map(Some) } else { Some(None) };
                taken.survey(regions).and_then(turn).inspect(|_turn| taken.perform(regions)).is_some()
            })
        })
    }
}

impl ProgressHook for Trays {
    fn run(&self, knocks: Notifications) {
        for origin in (0..self.ledger.ranks()).filter(|origin| knocks.include(self.ledger.knock_of(*origin))) {
            if (0..self.each).any(|index| self.perform(self.get(origin, index))) {
                self.ledger.station(origin).doorbell.ring();
            }
        }
    }
}
