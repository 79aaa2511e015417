//! Under `--check`, remembers where each object was made, and reports those that are never freed.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};

use tutti_boot::at_exit;
use tutti_check::{Site, findings};
use tutti_sys::Lock;

/// By the name of their kind, and their number or address.
static ORIGINS: Lock<BTreeMap<(&str, usize), Arc<Site>>> = Lock::new(BTreeMap::new());
/// The process that has made them. A fork of it owes nothing.
static OWNER: Lock<u32> = Lock::new(0);

#[cold]
pub fn record(kind: &'static str, id: usize) {
    let site = Site::here();
    ORIGINS.lock().insert((kind, id), site);
}

#[cold]
pub fn forget(kind: &'static str, id: usize) {
    ORIGINS.lock().remove(&(kind, id));
}

/// Reports those of the objects whose origin is known, once for each site.
pub fn report(kind: &'static str, ids: impl IntoIterator<Item = usize>, omission: &str) {
    let mut counts: BTreeMap<*const Site, (Arc<Site>, usize)> = BTreeMap::new();
    for id in ids {
        if let Some(site) = ORIGINS.lock().remove(&(kind, id)) {
            counts.entry(Arc::as_ptr(&site)).or_insert((site, 0)).1 += 1;
        }
    }
    let mut counts = Vec::from_iter(counts.into_values());
    counts.sort_by_key(|(site, _)| site.number);
    for (site, count) in counts {
        let others = if count > 1 { format!(", nor were {} more from here", count - 1) } else { String::new() };
        findings::report(Some(&site), &format!("this {kind} was never {omission}{others}"));
    }
}

/// The kind of the blocks of `MPI_Alloc_mem`.
pub const BLOCK: &str = "block of memory";

/// Infos and blocks may be freed after MPI has ended. `report_infos` is for then.
pub fn report_rest_at_exit(report_infos: extern "C" fn()) {
    extern "C" fn report_blocks() {
        let blocks = Vec::from_iter(ORIGINS.lock().range((BLOCK, 0)..=(BLOCK, usize::MAX)).map(|((_, id), _)| *id));
        if is_owner() {
            report(BLOCK, blocks, "freed");
        }
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        *OWNER.lock() = std::process::id();
        at_exit(report_blocks);
        at_exit(report_infos);
    });
}

pub fn is_owner() -> bool {
    *OWNER.lock() == std::process::id()
}
