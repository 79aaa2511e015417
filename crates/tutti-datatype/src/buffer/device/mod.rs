//! Moves bytes between a layout on a device, and a packed stream on the host or another layout.

mod cover;
mod direct;
mod pipeline;
mod rows;

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use direct::DeviceCopy;
pub(super) use direct::{copy_directly, start_import};
pub(super) use pipeline::Items;
use pipeline::Pipeline;
use tutti_base::{Error, Result};
use tutti_mem::{Device, Region, Span};

pub(super) struct DeviceMemory {
    pub device: Arc<Device>,
    /// Whether copies go on between calls.
    pub is_pipelined: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pipeline: Pipeline,
    first_failure: Option<Error>,
    /// What another process reads to find the data.
    description: Option<Region>,
}

impl DeviceMemory {
    pub fn new(device: Arc<Device>, is_pipelined: bool) -> DeviceMemory {
        DeviceMemory { device, is_pipelined, state: Mutex::default() }
    }

    /// Packs or unpacks the bytes from `position` on. Even after a failure, packing has written all of `stream`.
    ///
    /// # Safety
    /// As for [`super::host::transfer`], with the items on this device. They are the same in each call.
    #[inline(never)]
    pub unsafe fn transfer(&self, packs: bool, items: Items, position: usize, stream: Span) {
        let state = &mut *self.state();
        let end = if self.is_pipelined { items.layout.size } else { position + stream.len() };
        // SAFETY: the caller's promise.
        let mut outcome = unsafe {
            if packs {
                state.pipeline.read(items, position, stream, end)
            } else {
                state.pipeline.write(items, position, stream.view())
            }
        };
        if !self.is_pipelined || outcome.is_err() {
            // SAFETY: the caller's promise.
            outcome = outcome.and(unsafe { mem::take(&mut state.pipeline).finish(items) });
        }
        if let Err(error) = outcome {
            state.first_failure.get_or_insert(error);
            if packs {
                stream.write(0, &vec![0; stream.len()]);
            }
        }
    }

    /// Completes all copies, and takes the first failure.
    ///
    /// # Safety
    /// The items are those of [`DeviceMemory::transfer`].
    #[inline(never)]
    pub unsafe fn finish(&self, items: Items) -> Result {
        let state = &mut *self.state();
        // SAFETY: the caller's promise.
        let outcome = unsafe { mem::take(&mut state.pipeline).finish(items) };
        state.first_failure.take().map_or(outcome, Err)
    }

    pub fn export(&self, items: Items, allocate: impl FnOnce(usize) -> Option<Region>) -> Option<Region> {
        let bytes = direct::describe(items)?;
        let description = allocate(bytes.len())?.slice(0, bytes.len());
        description.span().write(0, &bytes);
        self.state().description = Some(description.clone());
        Some(description)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
