//! The pools behind `MPI_Alloc_mem` and behind windows.

use tutti_base::{Result, error};
use tutti_core::Info;
use tutti_mem::Region;

use super::runtime::runtime;

/// A cache line.
const LEAST_ALIGNMENT: usize = 64;
/// Below this, a block is not worth a page of the shared pool.
const SHARED_FROM: usize = 16 << 10;

const HEAP_ALIGNMENT: usize = 16;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

pub fn allocate(len: usize, info: &Info) -> Result<Region> {
    match from_special_pool(len, info)? {
        Some(block) => Ok(block),
        None => from_default_pool(len, requested_alignment(info)?),
    }
}

/// The memory of a window, unless the window can choose that itself.
pub fn allocate_for_window(len: usize, info: &Info) -> Result<Option<Region>> {
    let special = from_special_pool(len, info)?;
    let alignment = requested_alignment(info)?;
    if special.is_none() && alignment > LEAST_ALIGNMENT {
        return Ok(Some(from_default_pool(len, alignment)?));
    }
    Ok(special)
}

pub fn requested_alignment(info: &Info) -> Result<usize> {
    let Some(text) = info.get("mpi_minimum_memory_alignment") else { return Ok(LEAST_ALIGNMENT) };
    match text.parse::<usize>() {
        Ok(alignment) if alignment.is_power_of_two() => Ok(alignment.max(LEAST_ALIGNMENT)),
        _ => Err(error!(InfoValue, "mpi_minimum_memory_alignment is {text:?}, which is no power of two")),
    }
}

/// The value of Open MPI's hint `mpool_hints`, in upper case: `KEY=VALUE,...`.
struct PoolHints(String);

impl PoolHints {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.split(',').find_map(|entry| entry.trim().strip_prefix(key)?.strip_prefix('='))
    }

    /// The kind of memory to ask memkind for.
    fn memkind(&self) -> Option<&str> {
        if let Some(kind) = self.get("KIND") {
            return Some(kind.trim_start_matches("MEMKIND_"));
        }
        if self.get("MEMTYPE")?.ends_with("HIGH_BANDWIDTH") { Some("HBW") } else { None }
    }
}

/// Memory from the pool that the hints or the settings ask for. `None` if they ask for none, or it has nothing.
fn from_special_pool(len: usize, info: &Info) -> Result<Option<Region>> {
    let runtime = runtime()?;
    let alignment = requested_alignment(info)?;
    let pools = &runtime.process.settings().mpool;
    let hints = PoolHints(info.get("mpool_hints").unwrap_or_default().to_ascii_uppercase());
    let is_requested = |pool: &str| match hints.get("MPOOL") {
        Some(hinted) => hinted.eq_ignore_ascii_case(pool),
        None => pools.requests(pool),
    };
    if pools.allows("memkind")
        && (hints.memkind().is_some() || is_requested("memkind"))
        && let Some(block) = tutti_vendor::memkind::allocate(hints.memkind().unwrap_or("DEFAULT"), len, alignment)
    {
        return Ok(Some(block));
    }
    if pools.allows("hugepage") && (hints.get("PAGE_SIZE").is_some() || is_requested("hugepage")) {
        return Ok(aligned(len, alignment, HUGE_PAGE, Region::on_huge_pages));
    }
    Ok(None)
}

fn from_default_pool(len: usize, alignment: usize) -> Result<Region> {
    let runtime = runtime()?;
    if len >= SHARED_FROM
        && runtime.process.settings().mpool.allows("shared")
        && let Some(block) = aligned(len, alignment, PAGE, |len| runtime.engine().config().heap.allocate(len))
    {
        return Ok(block);
    }
    aligned(len, alignment, HEAP_ALIGNMENT, Region::try_scratch)
        .ok_or_else(|| error!(NoMem, "no memory for {len} bytes"))
}

/// `len` aligned bytes of what `allocate` gives, whose own alignment is `natural`.
fn aligned(
    len: usize,
    alignment: usize,
    natural: usize,
    allocate: impl FnOnce(usize) -> Option<Region>,
) -> Option<Region> {
    let padding = alignment.saturating_sub(natural);
    let block = allocate(len.max(1).checked_add(padding)?)?;
    Some(block.slice(block.view().as_ptr().align_offset(alignment), len))
}
