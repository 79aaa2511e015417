//! The allocations of other processes that are mapped here. Mapping one takes far longer than a message, so they are kept.
//!
//! They are found by their ids, and never by their addresses, so one that its owner has freed is never used again.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use tutti_base::ProcessId;

use super::driver::{Driver, Export};

pub(super) struct Imports {
    driver: Arc<dyn Driver>,
    /// The one that was used last comes last.
    entries: Mutex<Vec<Entry>>,
    limit: usize,
}

struct Entry {
    owner: ProcessId,
    id: u64,
    /// In the owner's address space.
    addresses: Range<usize>,
    /// `None` if the driver has refused it.
    import: Option<Arc<Import>>,
}

/// An allocation of another process. Dropping it unmaps it.
pub struct Import {
    driver: Arc<dyn Driver>,
    address: usize,
}

impl Imports {
    pub fn new(driver: Arc<dyn Driver>, limit: usize) -> Imports {
        Imports { driver, entries: Mutex::default(), limit }
    }

    pub fn get(&self, owner: ProcessId, export: &Export) -> Option<Arc<Import>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = match entries.iter().position(|entry| entry.owner == owner && entry.id == export.id) {
            Some(index) => entries.remove(index),
            None => self.open(&mut entries, owner, export),
        };
        let import = entry.import.clone();
        entries.push(entry);
        if entries.len() > self.limit {
            entries.remove(0);
        }
        import
    }

    fn open(&self, entries: &mut Vec<Entry>, owner: ProcessId, export: &Export) -> Entry {
        let addresses = export.start..export.start.saturating_add(export.len);
        // Whatever lay at these addresses has been freed, and the driver would refuse to map them twice.
        entries.retain(|old| {
            old.owner != owner || old.addresses.end <= addresses.start || addresses.end <= old.addresses.start
        });
        let mut opened = self.driver.open(&export.handle);
        // The driver maps whole blocks, so a freed neighbour may be in the way too.
        let is_suspect = |old: &mut Entry| old.owner == owner && old.import.is_some();
        if opened.is_err() && entries.extract_if(.., is_suspect).count() > 0 {
            opened = self.driver.open(&export.handle);
        }
        let import = opened.ok().map(|address| Arc::new(Import { driver: self.driver.clone(), address }));
        Entry { owner, id: export.id, addresses, import }
    }
}

impl Import {
    /// Where it starts in this process.
    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: whoever copies from it holds it.
        unsafe { self.driver.close(self.address) }
    }
}
