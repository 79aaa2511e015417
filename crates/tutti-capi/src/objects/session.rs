//! Sessions, the runtime that they share with `MPI_Init`, and the buffers of buffered sends.

use std::sync::Arc;

use tutti_core::{Runtime, SendBuffer};
use tutti_sys::Lock;

use crate::prelude::*;

static RUNTIME: Lock<Option<Arc<Runtime>>> = Lock::new(None);

pub struct SessionObject {
    pub runtime: Arc<Runtime>,
    pub handler: HandlerSlot,
    pub buffer: BufferSlot,
    pub hints: Info,
}

impl Object for SessionObject {
    table_of!(SessionObject, Session);
}

/// The runtime, while MPI runs.
pub fn runtime() -> Result<Arc<Runtime>> {
    RUNTIME.lock().clone().ok_or_else(|| error!(Other, "MPI is not running; call MPI_Init or MPI_Session_init first"))
}

/// Follows a test that found nothing.
#[inline(never)]
pub fn idle() {
    let runtime = RUNTIME.lock().clone();
    runtime.inspect(|runtime| runtime.idle());
}

pub fn acquire_runtime(threaded: bool) -> Result<Arc<Runtime>> {
    let runtime = Runtime::acquire(crate::chapters::tools::variables::settings, threaded)?;
    crate::instrument::start(&runtime);
    *RUNTIME.lock() = Some(runtime.clone());
    Ok(runtime)
}

pub fn release_runtime(runtime: Arc<Runtime>) {
    runtime.release(|runtime| {
        crate::instrument::finish(runtime);
        *RUNTIME.lock() = None;
        super::release_all();
    });
}

/// Where the program can attach a buffer, whose address and size it gets back.
#[derive(Default)]
pub struct BufferSlot(Lock<Option<(Arc<SendBuffer>, Pointer, usize)>>);

impl BufferSlot {
    pub fn of_process() -> &'static BufferSlot {
        static SLOT: BufferSlot = BufferSlot(Lock::new(None));
        &SLOT
    }

    pub fn attach(&self, address: Pointer, size: i64) -> Result {
        let automatic = address.0 == constant::BUFFER_AUTOMATIC.unsigned();
        ensure!(automatic || size >= 0, Arg, "size is {size}, but cannot be negative");
        ensure!(address.0 != 0 || size == 0, Buffer, "the buffer is a null pointer");
        let (mut slot, capacity) = (self.0.lock(), (!automatic).then_some(size as usize));
        ensure!(slot.is_none(), Buffer, "a buffer is attached already; detach it first");
        *slot = Some((SendBuffer::new(capacity), address, capacity.unwrap_or(0)));
        Ok(())
    }

    pub fn get(&self) -> Option<Arc<SendBuffer>> {
        self.0.lock().as_ref().map(|attached| attached.0.clone())
    }

    pub fn flush(&self) -> Result {
        self.get().map_or(Ok(()), |buffer| runtime().map(|runtime| buffer.flush(&runtime)))
    }

    /// Gives the address and the size, which are zero if nothing was attached.
    pub fn detach(&self) -> Result<(Pointer, usize)> {
        self.flush()?;
        Ok(self.0.lock().take().map(|(_, address, size)| (address, size)).unwrap_or_default())
    }
}
