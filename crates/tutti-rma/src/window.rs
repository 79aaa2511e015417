//! Windows: their memory, and the way to each rank's.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use tutti_base::{Result, ensure, error};
use tutti_core::{Comm, Outcome, Request, internal_messages};
use tutti_datatype::{Buffer, Datatype};
use tutti_mem::{Region, Span};
use tutti_sys::Lock;

use crate::direct::Direct;
use crate::epochs::Epochs;
use crate::ledger::SPACING;
use crate::served::Served;
use crate::{Access, Target};

pub struct Window {
    pub(crate) route: Route,
    pub(crate) epochs: Epochs,
    pub(crate) ticks: AtomicU32,
    parts: Vec<Part>,
    own: Arc<Exposed>,
    pub(crate) comm: Arc<Comm>,
}

pub(crate) enum Route {
    Direct(Direct),
    Served(Served),
}

/// Where a window's memory comes from.
pub enum Memory {
    Given(Region),
    Allocated {
        len: usize,
    },
    /// All ranks can address all of it.
    Shared {
        len: usize,
        contiguous: bool,
        /// Of each part, or only of the first if they are contiguous.
        alignment: usize,
    },
    Dynamic,
}

/// One rank's share of a window.
#[derive(Clone, Copy)]
pub struct Part {
    pub len: usize,
    pub unit: usize,
    /// In its owner's address space.
    pub(crate) address: u64,
}

/// This process's memory in a window.
pub(crate) enum Exposed {
    Fixed(Region),
    /// In the order of their addresses.
    Attached(Lock<Vec<Region>>),
}

fn address(region: &Region) -> usize {
    region.view().as_ptr().addr()
}

impl Exposed {
    pub(crate) fn with_regions<T>(&self, look: impl FnOnce(&[Region]) -> T) -> T {
        match self {
            Exposed::Fixed(region) => look(std::slice::from_ref(region)),
            Exposed::Attached(regions) => look(&regions.lock()),
        }
    }

    /// `offset` is in bytes, or an address in a dynamic window.
    pub(crate) fn resolve(&self, offset: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let found = match self {
            Exposed::Fixed(region) => Buffer::within(region, offset, count, datatype).ok(),
            Exposed::Attached(regions) => Buffer::across(&regions.lock(), offset, count, datatype),
        };
        found.ok_or_else(|| error!(RmaRange, "the access at {offset:#x} is outside the target's memory"))
    }
}

impl Window {
    pub fn new(comm: &Comm, memory: Memory, unit: usize) -> Result<Window> {
        ensure!(!comm.is_inter(), Comm, "a window needs an intracommunicator");
        let (comm, is_shared) = (comm.duplicate_locally()?, matches!(memory, Memory::Shared { .. }));
        comm.set_name("a window");
        let (team, site) = (comm.collectives(), &comm.runtime().process);
        ensure!(!is_shared || team.is_on_one_host(), RmaShared, "the ranks are not all of one job on one host");
        let is_local = is_shared || team.is_on_one_host() && (site.settings().btl.allows("sm") || comm.size() == 1);
        // The second word is the alignment of a part that may lie in shared memory.
        let (len, alignment) = match &memory {
            Memory::Given(region) => (region.len(), 0),
            Memory::Allocated { len } => (*len, if is_local { SPACING } else { 0 }),
            Memory::Shared { len, contiguous: true, .. } => (*len, 1),
            Memory::Shared { len, alignment, .. } => (*len, SPACING.max(*alignment)),
            Memory::Dynamic => (0, 0),
        };
        let least_alignment = if let Memory::Shared { alignment, .. } = memory { alignment } else { 1 };
        let all = comm.block_on(internal_messages::allgather(
            team,
            [len, alignment, unit, least_alignment].map(|word| word as u64),
        ))?;
        let mut parts: Vec<Part> =
            all.iter().map(|it| Part { len: it[0] as usize, unit: it[2] as usize, address: 0 }).collect();
        let alignment = all.iter().map(|it| it[1] as usize).min().filter(|alignment| *alignment > 0);
        let first_alignment = all.iter().map(|words| words[3] as usize).max().unwrap_or(1);
        let alignment = alignment.map(|least| if least > 1 { least.max(first_alignment) } else { least });
        let (own, direct) = match (alignment, memory) {
            (Some(alignment), _) => Direct::mapped(&comm, &parts, alignment, first_alignment)
                .map(|(own, it)| (Arc::new(Exposed::Fixed(own)), Some(it)))?,
            (None, memory) => {
                let own = match memory {
                    Memory::Given(region) => Ok(Exposed::Fixed(region)),
                    Memory::Dynamic => Ok(Exposed::Attached(Lock::default())),
                    _ => Region::try_scratch(len)
                        .map(Exposed::Fixed)
                        .ok_or_else(|| error!(NoMem, "no memory for {len} bytes")),
                };
                let own = Arc::new(comm.block_on(internal_messages::all_succeed(team, own))?);
                let direct = if is_local { Direct::by_peer_copy(&comm, &own, &mut parts)? } else { None };
                (own, direct)
            }
        };
        let route = direct.map_or_else(|| Route::Served(Served::start(&comm, own.clone())), Route::Direct);
        Ok(Window { route, epochs: Epochs::default(), ticks: 0.into(), parts, own, comm })
    }

    pub fn comm(&self) -> &Arc<Comm> {
        &self.comm
    }

    pub fn part(&self, rank: u32) -> Part {
        self.parts[rank as usize]
    }

    /// A rank's memory, if this process can address it.
    pub fn memory_of(&self, rank: u32) -> Option<Region> {
        match (&self.route, &*self.own) {
            (_, Exposed::Fixed(own)) if rank == self.comm.rank() => Some(own.clone()),
            (Route::Direct(direct), _) => direct.mapping(rank).cloned(),
            (Route::Served(_), _) => None,
        }
    }

    fn attachments(&self) -> Result<&Lock<Vec<Region>>> {
        let Exposed::Attached(regions) = &*self.own else { return Err(error!(RmaFlavor, "the window is not dynamic")) };
        Ok(regions)
    }

    pub fn attach(&self, region: Region) -> Result {
        let mut regions = self.attachments()?.lock();
        ensure!(
            !regions.iter().any(|it| it.view().overlaps(region.view())),
            RmaAttach,
            "the memory overlaps some that is attached already"
        );
        let index = regions.partition_point(|it| address(it) <= address(&region));
        regions.insert(index, region);
        Ok(())
    }

    pub fn detach(&self, start: usize) -> Result {
        let found = self.attachments()?.lock().extract_if(.., |region| address(region) == start).next();
        found.map(drop).ok_or_else(|| error!(Base, "no memory is attached at {start:#x}"))
    }

    /// The short way to the target of a put or a get: `len` bytes that are mapped here, and that may be accessed now.
    #[inline(always)]
    pub fn mapped_bytes(&self, rank: u32, displacement: isize, len: usize) -> Option<Span<'_>> {
        let Route::Direct(direct) = &self.route else { return None };
        let (memory, offset) =
            (direct.mapping(rank)?.span(), (displacement as usize).checked_mul(self.part(rank).unit)?);
        let is_inside = displacement >= 0 && offset.checked_add(len)? <= memory.len();
        (is_inside && len > 0 && self.epochs.admits(rank)).then(|| memory.slice(offset, len))
    }

    /// Starts an operation. If `wants_request`, this gives one that is complete once the origin's buffers are free.
    #[inline(always)]
    pub fn access(&self, access: &Access, target: Target, wants_request: bool) -> Result<Option<Request>> {
        let (Target { rank, displacement, count, datatype }, part) = (target, self.part(target.rank));
        let is_open = self.epochs.admits(rank);
        ensure!(is_open, RmaSync, "no epoch is open for rank {rank}; call MPI_Win_fence, _start or _lock first");
        let len = datatype.size_of(count)?;
        let reducer = access.check(len, datatype)?;
        let offset = match *self.own {
            Exposed::Fixed(_) => part.locate(displacement, count, datatype)?,
            Exposed::Attached(_) => displacement,
        };
        let request = match &self.route {
            _ if len == 0 => None,
            Route::Direct(direct) => {
                direct.access(self, access, reducer.as_ref(), Target { displacement: offset, ..target })?;
                if wants_request {
                    direct.flush(&self.comm, rank..rank + 1)?;
                }
                None
            }
            Route::Served(served) => {
                served.access(&self.comm, access, Target { displacement: offset, ..target }, wants_request)?
            }
        };
        Ok(wants_request.then(|| request.unwrap_or_else(|| Request::done(Outcome::default()))))
    }

    pub(crate) fn own(&self) -> &Exposed {
        &self.own
    }

    /// Waits until no rank uses the window, which may then be dropped.
    pub fn close(&self) -> Result {
        self.epochs.check_closed()?;
        self.flush_targets(0..self.comm.size())?;
        self.comm.barrier()
    }
}

impl Part {
    /// The offset in bytes of an access, which must lie inside.
    #[inline(always)]
    fn locate(self, displacement: isize, count: usize, datatype: &Datatype) -> Result<isize> {
        ensure!(displacement >= 0, Disp, "target_disp is {displacement}, but cannot be negative");
        let (offset, footprint, len) =
            (displacement.saturating_mul(self.unit as isize), datatype.footprint(count)?, self.len);
        let (low, high) = (offset.saturating_add(footprint.start), offset.saturating_add(footprint.end));
        ensure!(
            footprint.is_empty() || low >= 0 && high as usize <= len,
            RmaRange,
            "the access takes bytes {low} to {high}, but the target has {len}"
        );
        Ok(offset)
    }
}
