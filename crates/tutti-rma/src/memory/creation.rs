//! Gets a window's memory, and tells all ranks of it.
//!
//! Each rank takes what its host's other ranks need from its own heap, which they map once for all windows. So all but
//! a shared window cost one allgather and no system call.

use std::sync::Arc;

use tutti_base::{Result, ensure, error};
use tutti_core::{Blocks, Collective, CollectiveGroup, Comm, internal_messages};
use tutti_datatype::Buffer;
use tutti_engine::Config;
use tutti_mem::Region;
use tutti_shm::{Block, Notification};
use tutti_sys::Lock;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::control::Control;
use super::directory::{Directory, Part};
use super::exposed::Exposed;

/// Keeps the parts of different ranks in different pairs of cache lines.
const ALIGNMENT: usize = 128;
const PAGE: usize = 4096;
/// Under `ulimit -v`, longer parts stay private. A heap takes more address space than it holds, in each rank that maps it.
const LONGEST_UNDER_ADDRESS_LIMIT: usize = 1 << 20;

/// Where a window's memory comes from.
pub enum Memory {
    Given(Region),
    /// One run in the memory of a device.
    OnDevice(Buffer),
    /// It starts as zeroes.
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

/// What one rank asks of a shared window.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct SharedRequest {
    len: usize,
    unit: usize,
    alignment: usize,
    is_contiguous: usize,
}

/// It is collective on `parent`, whose collectives are ready, unlike those of the window's own `group`.
pub(crate) fn create(
    parent: &Arc<Comm>,
    group: Arc<CollectiveGroup>,
    memory: Memory,
    unit: usize,
    notification: Notification,
) -> Result<Directory> {
    let config = parent.runtime().engine().config();
    let has_neighbors = parent.size() > 1 && config.segment.local_size() > 1 && config.settings.btl.allows("sm");
    let mut part = Part { unit, notification: notification.number() as u16, ..Part::default() };
    let exposed = match memory {
        Memory::Given(region) => Exposed::Fixed(region),
        Memory::OnDevice(run) => {
            part.len = run.len();
            part.address = run.address() as u64;
            part.on_device = 1;
            Exposed::OnDevice(run)
        }
        Memory::Dynamic => Exposed::Dynamic(Lock::default()),
        Memory::Allocated { len } => {
            let region = allocate(config, len, has_neighbors);
            part.has_failed = region.is_none().into();
            part.len = len;
            Exposed::Fixed(region.unwrap_or(Region::EMPTY))
        }
        Memory::Shared { len, contiguous, alignment } => {
            let request = SharedRequest { len, unit, alignment, is_contiguous: contiguous.into() };
            return create_shared(parent, group, request, notification);
        }
    };
    if let Some(region) = exposed.fixed().filter(|_| part.has_failed == 0) {
        part.len = region.len();
        part.address = region.view().as_ptr().expose_provenance() as u64;
    }
    let is_mappable = exposed.fixed().is_some_and(|region| config.heap.export(region.view()).is_some());
    let control_len = if is_mappable { Control::BYTES } else { Control::BYTES_WITH_MAILBOXES };
    let shared_control = if has_neighbors { config.heap.allocate_zeroed(control_len) } else { None };
    if let Some(control) = &shared_control {
        part.control_address = control.view().as_ptr().addr() as u64;
        part.control_len = control_len as u16;
    }
    let control = Control::new(shared_control.unwrap_or_else(|| Region::copy_of(&[0; Control::BYTES][..])));
    let parts = match allgather(parent, part) {
        Ok(parts) => parts,
        Err(error) => {
            // After a failure, some ranks may have the window.
            config.heap.retire(control.memory().clone(), || true);
            config.heap.retire(exposed.fixed().cloned().unwrap_or(Region::EMPTY), || true);
            return Err(error);
        }
    };
    if let Some(rank) = parts.iter().position(|part| part.has_failed != 0) {
        return Err(error!(NoMem, "rank {rank} has no memory for its {} bytes of the window", parts[rank].len));
    }
    Ok(Directory { group, parts, exposed, control, notification, shared_block: None })
}

fn allocate(config: &Config, len: usize, has_neighbors: bool) -> Option<Region> {
    let is_worth_sharing = len > 0 && (len <= LONGEST_UNDER_ADDRESS_LIMIT || config.heap.is_in_reach());
    if has_neighbors
        && is_worth_sharing
        && config.settings.mpool.allows("shared")
        && let Some(region) = config.heap.allocate_zeroed(len)
    {
        return Some(region);
    }
    let padded = Region::try_zeroed(len.checked_add(ALIGNMENT)?)?;
    Some(padded.slice(padded.view().as_ptr().align_offset(ALIGNMENT), len))
}

/// One block holds each rank's control words, and then all parts.
fn create_shared(
    parent: &Arc<Comm>,
    group: Arc<CollectiveGroup>,
    request: SharedRequest,
    notification: Notification,
) -> Result<Directory> {
    ensure!(parent.is_on_one_host(), RmaShared, "the ranks are not all of one job on one host");
    let requests = allgather(parent, request)?;
    let is_contiguous = requests.iter().any(|request| request.is_contiguous != 0);
    let alignment = requests.iter().map(|request| request.alignment).fold(ALIGNMENT, usize::max);
    let mut end = (requests.len() * Control::BYTES).next_multiple_of(alignment.max(PAGE));
    let mut parts = Vec::new();
    for (rank, SharedRequest { len, unit, .. }) in requests.into_iter().enumerate() {
        if !is_contiguous {
            let part_alignment = if len >= PAGE { alignment.max(PAGE) } else { alignment };
            end = end.checked_next_multiple_of(part_alignment).unwrap_or(usize::MAX);
        }
        let control_address = (rank * Control::BYTES) as u64;
        let control_len = Control::BYTES as u16;
        parts.push(Part { len, unit, address: end as u64, control_address, control_len, ..Part::default() });
        end = end.saturating_add(len);
    }
    let block = share_block(parent, end, alignment)?;
    let own = parts[parent.rank() as usize];
    let exposed = Exposed::Fixed(block.slice(own.address as usize, own.len));
    let control = Control::new(block.slice(own.control_address as usize, Control::BYTES));
    Ok(Directory { group, parts, exposed, control, notification, shared_block: Some(block) })
}

/// Zeroed memory that all ranks map.
fn share_block(comm: &Comm, len: usize, alignment: usize) -> Result<Region> {
    let segment = &comm.runtime().engine().config().segment;
    let shortage = |cause| error!(NoMem, "cannot get {len} bytes of shared memory: {cause}");
    let mut allocated = None;
    let mut announcement = Ok(Vec::new());
    if comm.rank() == 0 {
        let block = Block::allocate(segment, len, comm.size()).map_err(shortage);
        announcement = block.map(|block| internal_messages::to_bytes(&[allocated.insert(block).offset()]));
    }
    let announcement = comm.block_on(internal_messages::share(comm.collectives(), 0, announcement))?;
    let block = match allocated {
        Some(block) => Ok(block),
        None => Block::attach(segment, internal_messages::to_words(&announcement)[0], len),
    };
    let block = block.and_then(|block| block.aligned(alignment)).map_err(shortage);
    Ok(comm.block_on(internal_messages::all_succeed(comm.collectives(), block))?.into_region())
}

fn allgather<T: Copy + FromBytes + IntoBytes + Immutable>(comm: &Arc<Comm>, own: T) -> Result<Vec<T>> {
    let mut values = vec![own; comm.size() as usize];
    let all = Region::copy_of(values.as_bytes());
    comm.collective(Collective::Allgather { mine: None, all: Blocks::Even(all.clone().into()) })?;
    all.view().read(0, values.as_mut_bytes());
    Ok(values)
}
