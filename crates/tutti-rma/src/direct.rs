//! Windows within one host. Their locks lie in a shared block, and so does their memory if the library allocates it.

use std::ops::Range;
use std::sync::Arc;

use tutti_base::{Error, Result, error};
use tutti_core::{Comm, internal_messages};
use tutti_datatype::{Buffer, Op, Reducer};
use tutti_mem::Region;
use tutti_shm::{Block, PeerMemory, PeerRun};

use crate::errands::Errands;
use crate::ledger::Ledger;
use crate::window::{Exposed, Part, Window};
use crate::{Access, Action, Target};

pub(crate) struct Direct {
    pub(crate) ledger: Arc<Ledger>,
    ways: Vec<Way>,
    /// `None` if all ranks map each other's memory.
    errands: Option<Errands>,
}

enum Way {
    Mapped(Region),
    Peer(PeerMemory),
    Own,
}

/// Zeroed memory that all ranks map.
fn shared_block(comm: &Comm, len: usize, alignment: usize) -> Result<Region> {
    let (segment, team) = (&comm.runtime().engine().config().segment, comm.collectives());
    let shortage = |cause| error!(NoMem, "cannot get {len} bytes of shared memory: {cause}");
    let made = (comm.rank() == 0).then(|| Block::allocate(segment, len, comm.size()).map_err(shortage)).transpose();
    let offset = made
        .as_ref()
        .map(|it| internal_messages::to_bytes(&[it.as_ref().map_or(0, |block| block.offset())]))
        .map_err(Clone::clone);
    let offset = internal_messages::to_words(&comm.block_on(internal_messages::share(team, 0, offset))?)[0];
    let block = made?.map_or_else(|| Block::attach(segment, offset, len).map_err(shortage), Ok);
    let block = block.and_then(|block| block.aligned(alignment).map_err(shortage));
    Ok(comm.block_on(internal_messages::all_succeed(team, block))?.into_region())
}

impl Direct {
    /// Allocates all parts, and gives this rank's.
    pub(crate) fn mapped(
        comm: &Comm,
        parts: &[Part],
        alignment: usize,
        first_alignment: usize,
    ) -> Result<(Region, Direct)> {
        let mut end = Ledger::bytes(parts.len()).next_multiple_of(first_alignment);
        let mut place = |part: &Part| {
            let start = end.min(1 << 60).next_multiple_of(if part.len >= 4096 && alignment > 1 {
                alignment.max(4096)
            } else {
                alignment
            });
            end = start.saturating_add(part.len);
            start
        };
        let starts: Vec<usize> = parts.iter().map(&mut place).collect();
        let block = shared_block(comm, end, first_alignment)?;
        let memory = |rank: usize| block.slice(starts[rank], parts[rank].len);
        let (own, ways) = (memory(comm.rank() as usize), (0..parts.len()).map(memory).map(Way::Mapped).collect());
        Ok((own, Direct { ledger: Arc::new(Ledger::new(comm, block)), ways, errands: None }))
    }

    /// `None` unless every rank may copy from and to every other.
    pub(crate) fn by_peer_copy(comm: &Comm, own: &Arc<Exposed>, parts: &mut [Part]) -> Result<Option<Direct>> {
        let allowed = comm.runtime().process.settings().btl_sm_single_copy;
        if let Exposed::Fixed(region) = &**own {
            let addresses = comm
                .block_on(internal_messages::allgather(comm.collectives(), [region.view().as_ptr().addr() as u64]))?;
            parts.iter_mut().zip(addresses).for_each(|(part, [address])| part.address = address);
        }
        let way = |rank: u32| {
            if rank == comm.rank() {
                return Some(Way::Own);
            }
            let (memory, part) = (
                allowed.then(|| {
                    PeerMemory::open(
                        comm.runtime()
                            .engine()
                            .config()
                            .heap
                            .peer(comm.runtime().process.map.local_index(comm.group().process(rank).rank())),
                    )
                })??,
                parts[rank as usize],
            );
            Some(memory.heap().attach(part.address, part.len).map_or(Way::Peer(memory), Way::Mapped))
        };
        let ways: Option<Vec<Way>> = (0..comm.size()).map(way).collect();
        let lacks = [ways.is_none(), ways.iter().flatten().any(|way| matches!(way, Way::Peer(_)))];
        let ([0, lacks_mapping], Some(ways)) =
            (comm.block_on(internal_messages::allreduce(comm.collectives(), Op::Max, lacks.map(u64::from)))?, ways)
        else {
            return Ok(None);
        };
        let (words, trays) = (Ledger::bytes(parts.len()), Errands::bytes(parts.len()) * lacks_mapping as usize);
        let block = shared_block(comm, words + trays, 1)?;
        let ledger = Arc::new(Ledger::new(comm, block.clone()));
        let errands = (trays > 0).then(|| Errands::new(comm, block.slice(words, trays), ledger.clone(), own.clone()));
        Ok(Some(Direct { ledger, ways, errands }))
    }

    pub(crate) fn mapping(&self, rank: u32) -> Option<&Region> {
        if let Way::Mapped(region) = &self.ways[rank as usize] { Some(region) } else { None }
    }

    /// Completes the accesses to these ranks.
    #[inline(always)]
    pub(crate) fn flush(&self, comm: &Comm, ranks: Range<u32>) -> Result {
        self.errands.as_ref().map_or(Ok(()), |errands| errands.finish(comm, ranks))
    }

    #[inline(always)]
    pub(crate) fn access(&self, window: &Window, access: &Access, reducer: Option<&Reducer>, target: Target) -> Result {
        let Target { rank, displacement, count, datatype } = target;
        let (Way::Mapped(region), Some(origin), true) =
            (&self.ways[rank as usize], access.origin.contiguous(), datatype.is_plain())
        else {
            return self.access_any(window, access, reducer, target);
        };
        let _turn = access.action.is_atomic().then(|| self.ledger.turn(&window.comm, rank)).transpose()?;
        access.apply_to_bytes(
            origin.view(),
            region.span().slice(displacement as usize, count * datatype.size()),
            reducer,
        );
        Ok(())
    }

    #[inline(never)]
    fn access_any(&self, window: &Window, access: &Access, reducer: Option<&Reducer>, target: Target) -> Result {
        let (Target { rank, displacement, count, datatype }, comm) = (target, &window.comm);
        let absolute = Target { displacement: displacement.wrapping_add(window.part(rank).address as isize), ..target };
        let way = &self.ways[rank as usize];
        if let (Way::Peer(memory), Some(errands)) = (way, &self.errands) {
            if errands.add(comm, memory, access, absolute)? {
                return Ok(());
            }
            errands.finish(comm, rank..rank + 1)?;
        }
        let _turn = access.action.is_atomic().then(|| self.ledger.turn(comm, rank)).transpose()?;
        match way {
            Way::Mapped(region) => {
                Buffer::within(region, displacement, count, datatype).map(|it| access.apply(&it, reducer))
            }
            Way::Own => window.own().resolve(displacement, count, datatype).map(|it| access.apply(&it, reducer)),
            Way::Peer(memory) => by_copies(memory, access, reducer, absolute),
        }
    }
}

pub(crate) fn out_of_reach(rank: u32, cause: std::io::Error) -> Error {
    error!(RmaRange, "an access cannot reach its place in the memory of rank {rank}: {cause}")
}

/// The target's displacement is an address.
fn by_copies(memory: &PeerMemory, access: &Access, reducer: Option<&Reducer>, target: Target) -> Result {
    let (start, len) = (target.displacement as u64, target.datatype.size_of(target.count)?);
    let runs = |len| {
        Ok::<_, Error>(
            target
                .datatype
                .cursor(0, len)?
                .map(|(at, len)| PeerRun { address: start.wrapping_add_signed(at as i64), len }),
        )
    };
    let outside = |cause| out_of_reach(target.rank, cause);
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
