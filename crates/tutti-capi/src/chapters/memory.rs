//! `MPI_Alloc_mem`, and the pools behind it and behind windows.

use std::collections::BTreeMap;

use tutti_mem::Region;
use tutti_sys::Lock;

use crate::prelude::*;

/// They outlive MPI, since programs use and even free them after they have finalized.
static BLOCKS: Lock<BTreeMap<usize, Region>> = Lock::new(BTreeMap::new());

/// Below this, a block is not worth a page of the shared pool.
const SHARED_FROM: usize = 16 << 10;

pub(crate) fn alignment(info: &Info) -> Result<usize> {
    let Some(text) = info.get("mpi_minimum_memory_alignment") else { return Ok(64) };
    let alignment = text.parse::<usize>().ok().filter(|it| it.is_power_of_two());
    alignment
        .map(|it| it.max(64))
        .ok_or_else(|| error!(InfoValue, "mpi_minimum_memory_alignment is {text:?}, which is no power of two"))
}

/// `len` aligned bytes of what `allocate` gives, whose own alignment is `natural`.
fn aligned(
    len: usize,
    alignment: usize,
    natural: usize,
    allocate: impl FnOnce(usize) -> Option<Region>,
) -> Option<Region> {
    let block = allocate(len.max(1).checked_add(alignment.saturating_sub(natural))?)?;
    Some(block.slice(block.view().as_ptr().align_offset(alignment), len))
}

/// Memory from the pool that the hints or the settings ask for. `None` if they ask for none, or it has nothing.
fn from_special_pool(len: usize, info: &Info) -> Result<Option<Region>> {
    let (runtime, alignment) = (runtime()?, alignment(info)?);
    let (pools, hints) =
        (&runtime.process.settings().mpool, info.get("mpool_hints").unwrap_or_default().to_ascii_uppercase());
    let hint = |key: &str| hints.split(',').find_map(|it| it.trim().strip_prefix(key)?.strip_prefix('='));
    let is_wanted = |name: &str| hint("MPOOL").map_or(pools.requests(name), |pool| pool.eq_ignore_ascii_case(name));
    let kind = hint("KIND")
        .map(|kind| kind.trim_start_matches("MEMKIND_"))
        .or(hint("MEMTYPE").filter(|it| it.ends_with("HIGH_BANDWIDTH")).map(|_| "HBW"));
    let kind = kind.or(is_wanted("memkind").then_some("DEFAULT")).filter(|_| pools.allows("memkind"));
    let is_huge = (is_wanted("hugepage") || hint("PAGE_SIZE").is_some()) && pools.allows("hugepage");
    let huge = || is_huge.then(|| aligned(len, alignment, 2 << 20, Region::on_huge_pages)).flatten();
    Ok(kind.and_then(|kind| tutti_vendor::memkind::allocate(kind, len, alignment)).or_else(huge))
}

fn from_default_pool(len: usize, alignment: usize) -> Result<Region> {
    let site = runtime()?.process.clone();
    let is_shared = len >= SHARED_FROM && site.settings().mpool.allows("shared");
    let shared =
        is_shared.then(|| aligned(len, alignment, 4096, |len| site.engine.config().heap.allocate(len))).flatten();
    shared
        .or_else(|| aligned(len, alignment, 16, Region::try_scratch))
        .ok_or_else(|| error!(NoMem, "no memory for {len} bytes"))
}

/// The memory of a window, unless the window can choose that itself.
pub(crate) fn for_window(len: usize, info: &Info) -> Result<Option<Region>> {
    match (from_special_pool(len, info)?, alignment(info)?) {
        (None, alignment @ 128..) => from_default_pool(len, alignment).map(Some),
        (special, _) => Ok(special),
    }
}

pub fn alloc_mem(len: usize, info: Info, base: Out<Pointer>) -> Result {
    let block = from_special_pool(len, &info)?.map_or_else(|| from_default_pool(len, alignment(&info)?), Ok)?;
    let address = block.view().as_ptr().expose_provenance();
    BLOCKS.lock().insert(address, block);
    base.set(Pointer(address))
}

pub fn free_mem(Pointer(address): Pointer) -> Result {
    let block = BLOCKS.lock().remove(&address);
    ensure!(block.is_some() || address == 0, Base, "{address:#x} is not from MPI_Alloc_mem, or has been freed");
    Ok(())
}
