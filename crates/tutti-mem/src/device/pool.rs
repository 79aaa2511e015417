//! Pinned host memory, through which data passes to and from a device.
//!
//! The blocks are Tutti's own mappings, and not the driver's allocations, so they outlive a context that the program
//! destroys.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_base::{Result, error};

use super::driver::Driver;
use crate::mapping::Mapping;
use crate::span::Span;

pub(super) struct Pool {
    driver: Arc<dyn Driver>,
    blocks: Mutex<Blocks>,
}

struct Blocks {
    free: Vec<Mapping>,
    /// How many more may be pinned.
    allowance: usize,
}

/// A block of [`Stage::BYTES`].
pub struct Stage {
    /// `None` only while it is dropped.
    memory: Option<Mapping>,
    /// Where a pinned one goes back to.
    pool: Option<Arc<Pool>>,
}

impl Pool {
    pub fn new(driver: Arc<dyn Driver>, bytes: usize) -> Pool {
        Pool { driver, blocks: Mutex::new(Blocks { free: Vec::new(), allowance: bytes / Stage::BYTES }) }
    }

    /// It never waits for a block, as the transfers that hold them may depend on this one.
    pub fn take(self: &Arc<Pool>) -> Result<Stage> {
        let mut blocks = self.blocks();
        if let Some(memory) = blocks.free.pop() {
            return Ok(Stage { memory: Some(memory), pool: Some(self.clone()) });
        }
        let memory = Mapping::private(Stage::BYTES)
            .map_err(|cause| error!(NoMem, "no host memory for a copy to or from a GPU: {cause}"))?;
        // SAFETY: a pinned block comes back to the pool, which unpins it before it is unmapped.
        let is_pinned = blocks.allowance > 0 && unsafe { self.driver.pin(memory.span()) }.is_ok();
        blocks.allowance = if is_pinned { blocks.allowance - 1 } else { 0 };
        Ok(Stage { memory: Some(memory), pool: is_pinned.then(|| self.clone()) })
    }

    fn blocks(&self) -> MutexGuard<'_, Blocks> {
        self.blocks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for memory in &self.blocks().free {
            self.driver.unpin(memory.span());
        }
    }
}

impl Stage {
    /// At the speed of PCI Express, so many take several times as long as the start of a copy.
    pub const BYTES: usize = 512 << 10;

    pub fn span(&self) -> Span<'_> {
        self.memory.as_ref().expect("it is not being dropped").span()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            pool.blocks().free.extend(self.memory.take());
        }
    }
}
