//! Memory that the processor cannot touch, such as a GPU's.
//!
//! A [`Region`](crate::Region), a [`Span`](crate::Span) and a [`View`](crate::View) are always in host memory. A
//! device's memory is known only by its addresses, and is reached only through its [`Device`]. A vendor needs nothing
//! but a [`Driver`].

mod driver;
mod imports;
mod pool;

use std::ops::Range;
use std::sync::Arc;

pub use driver::{Copy2d, DeviceId, Driver, Event, Export, IpcHandle, MemoryKind, Pitched};
pub use imports::Import;
use imports::Imports;
use pool::Pool;
pub use pool::Stage;
use tutti_base::{ProcessId, Result};

/// A driver, with what Tutti keeps between the copies that it makes with that.
pub struct Device {
    id: DeviceId,
    driver: Arc<dyn Driver>,
    pool: Arc<Pool>,
    imports: Imports,
}

/// How much a device may keep.
#[derive(Clone, Copy)]
pub struct DeviceLimits {
    pub pinned_bytes: usize,
    /// Allocations of other processes that stay mapped.
    pub imports: usize,
}

/// Copies that are under way. Dropping it waits for them.
pub struct Copying {
    driver: Arc<dyn Driver>,
    /// `None` once it has been awaited.
    event: Option<Event>,
}

impl Device {
    pub fn new(id: DeviceId, driver: Arc<dyn Driver>, limits: DeviceLimits) -> Device {
        let pool = Arc::new(Pool::new(driver.clone(), limits.pinned_bytes));
        Device { id, pool, imports: Imports::new(driver.clone(), limits.imports), driver }
    }

    pub fn kind(&self) -> MemoryKind {
        MemoryKind::Device(self.id)
    }

    /// # Safety
    /// As for [`Driver::start`], until the result is awaited or dropped.
    pub unsafe fn start(&self, copies: &[Copy2d]) -> Result<Copying> {
        // SAFETY: the caller's promise.
        let event = unsafe { self.driver.start(copies) }?;
        Ok(Copying { driver: self.driver.clone(), event: Some(event) })
    }

    /// Waits for whatever work of the program a copy would have to wait for.
    pub fn await_program(&self) -> Result {
        // SAFETY: nothing is copied.
        unsafe { self.start(&[]) }?.wait()
    }

    /// Host memory for copies to pass through. It is pinned, unless all of the pool is in use.
    pub fn stage(&self) -> Result<Stage> {
        self.pool.take()
    }

    /// See [`Driver::allocation`].
    pub fn allocation(&self, address: usize) -> Option<Range<usize>> {
        self.driver.allocation(address)
    }

    /// See [`Driver::export`].
    pub fn export(&self, address: usize) -> Option<Export> {
        self.driver.export(address)
    }

    /// Maps an allocation of another process, if this device can reach it.
    pub fn import(&self, owner: ProcessId, export: &Export) -> Option<Arc<Import>> {
        self.imports.get(owner, export)
    }
}

impl Copying {
    pub fn is_over(&self) -> bool {
        self.event.as_ref().is_none_or(|event| self.driver.is_over(event))
    }

    pub fn wait(&mut self) -> Result {
        self.event.take().map_or(Ok(()), |event| self.driver.wait(event))
    }
}

impl Drop for Copying {
    fn drop(&mut self) {
        let _ = self.wait(); // whoever wanted the data has asked before
    }
}
