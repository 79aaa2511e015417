//! Windows within one host. Their locks lie in a shared block, and so does their memory if the library allocates it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use tutti_core::{Comm, post, until};
use tutti_datatype::{Buffer, Op, Reducer};
use tutti_error::{Result, error};
use tutti_os::{PeerMemory, Region, Shared, Station, overlay};

use crate::window::{Exposed, Part, Window};
use crate::{Access, Action, LockKind, Target};

/// Keeps ranks' words and memories in different cache lines.
pub(crate) const SPACING: usize = 128;
/// The other bits of a lock count its shared holders.
const EXCLUSIVE: u64 = 1 << 63;

// A rank's words.
const LOCK: usize = 0;
const WAITERS: usize = 1;
const ATOMICS: usize = 2;

pub(crate) struct Direct {
    words: Region,
    ways: Vec<Way>,
}

enum Way {
    Mapped(Region),
    Peer(PeerMemory),
    Own,
}

fn station(comm: &Comm, rank: u32) -> Shared<Station> {
    let site = &comm.runtime().site;
    site.segment.station(site.map.local_index(comm.team().group().process(rank).rank()))
}

/// Zeroed memory that all ranks map.
fn shared_block(comm: &Comm, len: usize) -> Result<Region> {
    let (segment, team) = (&comm.runtime().site.segment, comm.team());
    let shortage = |cause| error!(NoMem, "cannot get {len} bytes of shared memory: {cause}");
    let made = (comm.rank() == 0).then(|| segment.allocate(len, comm.size()).map_err(shortage)).transpose();
    let offset =
        made.as_ref().map(|it| post::to_bytes(&[it.as_ref().map_or(0, |block| block.offset())])).map_err(Clone::clone);
    let offset = post::to_words(&comm.block_on(post::share(team, 0, offset))?)[0];
    let block = made?.map_or_else(|| segment.block(offset, len).map_err(shortage), Ok);
    Ok(comm.block_on(post::all_succeed(team, block))?.into_region())
}

impl Direct {
    /// Allocates all parts, and gives this rank's.
    pub(crate) fn mapped(comm: &Comm, parts: &[Part], alignment: usize) -> Result<(Region, Direct)> {
        let mut end = (parts.len() * SPACING).next_multiple_of(4096);
        let mut place = |part: &Part| {
            let start =
                end.min(1 << 60).next_multiple_of(if part.len >= 4096 && alignment > 1 { 4096 } else { alignment });
            end = start.saturating_add(part.len);
            start
        };
        let starts: Vec<usize> = parts.iter().map(&mut place).collect();
        let block = shared_block(comm, end)?;
        let memory = |rank: usize| block.slice(starts[rank], parts[rank].len);
        Ok((
            memory(comm.rank() as usize),
            Direct { ways: (0..parts.len()).map(|rank| Way::Mapped(memory(rank))).collect(), words: block },
        ))
    }

    /// `None` unless every rank may copy from and to every other.
    pub(crate) fn by_peer_copy(comm: &Comm, own: &Exposed, parts: &mut [Part]) -> Result<Option<Direct>> {
        let allowed = comm.runtime().site.settings().btl_sm_single_copy;
        if let Exposed::Fixed(region) = own {
            let addresses = comm.block_on(post::allgather(comm.team(), [region.view().as_ptr().addr() as u64]))?;
            parts.iter_mut().zip(addresses).for_each(|(part, [address])| part.address = address);
        }
        let way = |rank: u32| {
            if rank == comm.rank() {
                return Some(Way::Own);
            }
            let (memory, part) = (
                allowed.then(|| comm.runtime().engine().config().heap.reach(station(comm, rank)))??,
                parts[rank as usize],
            );
            Some(memory.map(part.address, part.len).map_or(Way::Peer(memory), Way::Mapped))
        };
        let ways: Option<Vec<Way>> = (0..comm.size()).map(way).collect();
        if comm.block_on(post::allreduce(comm.team(), Op::Min, [ways.is_some().into()]))? == [0] {
            return Ok(None);
        }
        let words = shared_block(comm, parts.len() * SPACING)?;
        Ok(ways.map(|ways| Direct { words, ways }))
    }

    pub(crate) fn mapping(&self, rank: u32) -> Option<&Region> {
        if let Way::Mapped(region) = &self.ways[rank as usize] { Some(region) } else { None }
    }

    #[inline(always)]
    fn word(&self, rank: u32, index: usize) -> &AtomicU64 {
        overlay(self.words.span().slice(rank as usize * SPACING + index * 8, 8))
    }

    pub(crate) fn lock(&self, comm: &Comm, rank: u32, kind: LockKind) -> Result {
        let take = |lock: u64| match kind {
            LockKind::Exclusive => (lock == 0).then_some(EXCLUSIVE),
            LockKind::Shared => (lock & EXCLUSIVE == 0).then_some(lock + 1),
        };
        let attempt = || self.word(rank, LOCK).fetch_update(SeqCst, SeqCst, take).ok().map(|_| Ok(()));
        attempt().unwrap_or_else(|| {
            self.word(rank, WAITERS).fetch_add(1, SeqCst);
            let taken = comm.block_on(until(attempt));
            self.word(rank, WAITERS).fetch_sub(1, SeqCst);
            taken
        })
    }

    pub(crate) fn unlock(&self, comm: &Comm, rank: u32, kind: LockKind) {
        self.word(rank, LOCK).fetch_sub(if kind == LockKind::Exclusive { EXCLUSIVE } else { 1 }, SeqCst);
        if self.word(rank, WAITERS).load(SeqCst) > 0 {
            (0..comm.size()).for_each(|member| station(comm, member).bell.ring());
            // Otherwise a rank that locks in a loop would starve those that must be woken first.
            std::thread::yield_now();
        }
    }

    #[inline(always)]
    pub(crate) fn access(&self, window: &Window, access: &Access, reducer: Option<&Reducer>, target: Target) -> Result {
        let guard = self.word(target.rank, ATOMICS);
        let enter = || guard.compare_exchange(0, 1, Acquire, Relaxed).ok().map(|_| Ok(()));
        if access.is_atomic() {
            enter().unwrap_or_else(|| wait_for_turn(&window.comm, enter))?;
        }
        let Target { rank, displacement, count, datatype } = target;
        let result = match (&self.ways[rank as usize], access.origin.contiguous()) {
            (Way::Mapped(region), Some(origin)) if datatype.is_plain() => {
                let bytes = region.span().slice(displacement as usize, count * datatype.size());
                access.apply_to_bytes(origin.view(), bytes, reducer);
                Ok(())
            }
            (Way::Mapped(region), _) => {
                Buffer::within(region, displacement, count, datatype).map(|it| access.apply(&it, reducer))
            }
            (Way::Own, _) => window.own().resolve(displacement, count, datatype).map(|it| access.apply(&it, reducer)),
            (Way::Peer(memory), _) => by_copies(memory, window.part(rank).address, access, reducer, target),
        };
        if access.is_atomic() {
            guard.store(0, Release);
        }
        result
    }
}

#[cold]
fn wait_for_turn(comm: &Comm, enter: impl FnMut() -> Option<Result>) -> Result {
    comm.block_on(until(enter))
}

#[inline(never)]
fn by_copies(memory: &PeerMemory, base: u64, access: &Access, reducer: Option<&Reducer>, target: Target) -> Result {
    let (start, len) = (base.wrapping_add_signed(target.displacement as i64), target.datatype.size_of(target.count)?);
    let runs = |len| {
        Ok::<_, tutti_error::Error>(
            target.datatype.cursor(0, len)?.map(|(at, len)| (start.wrapping_add_signed(at as i64), len)),
        )
    };
    let outside = |cause| error!(RmaRange, "cannot reach the memory of rank {} at {start:#x}: {cause}", target.rank);
    let read = |into: &Region| memory.gather(runs(len)?, into.span().slice(0, len)).map_err(outside);
    let write = |from: &Region, len| memory.scatter(runs(len)?, from.view()).map_err(outside);
    match (access.action, access.result.contiguous()) {
        (Action::Put, _) => write(&access.origin.packed(), access.origin.len()),
        (Action::Get, Some(result)) => read(result),
        _ => {
            let copy = Region::scratch(len);
            read(&copy)?;
            access.apply(&copy.clone().into(), reducer);
            write(&copy, access.origin.len().min(len))
        }
    }
}
