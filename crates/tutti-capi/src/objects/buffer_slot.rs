//! Where the program attaches a buffer for buffered sends.

use std::sync::Arc;

use tutti_base::{Result, ensure};
use tutti_core::SendBuffer;
use tutti_sys::Lock;

use super::runtime::runtime;
use crate::abi::Abi;
use crate::argument::{Pointer, UntypedBuffer};
use crate::constant;

#[derive(Default)]
pub struct BufferSlot(Lock<Option<Attached>>);

struct Attached {
    buffer: Arc<SendBuffer>,
    given: GivenMemory,
}

/// The program only gets this back. The messages are kept elsewhere.
#[derive(Default)]
pub struct GivenMemory {
    address: Pointer,
    pub size: usize,
    is_automatic: bool,
}

impl GivenMemory {
    pub fn address(&self, abi: Abi) -> Pointer {
        if self.is_automatic { Pointer(constant::BUFFER_AUTOMATIC.unsigned(abi)) } else { self.address }
    }
}

impl BufferSlot {
    pub fn of_process() -> &'static BufferSlot {
        static SLOT: BufferSlot = BufferSlot(Lock::new(None));
        &SLOT
    }

    pub fn attach(&self, buffer: UntypedBuffer, size: i64) -> Result {
        let address = Pointer(buffer.address());
        let is_automatic = address.0 == constant::BUFFER_AUTOMATIC.unsigned(buffer.abi());
        ensure!(is_automatic || size >= 0, Arg, "size is {size}, but cannot be negative");
        ensure!(address != Pointer::NULL || size == 0, Buffer, "the buffer is a null pointer");
        let capacity = if is_automatic { None } else { Some(size as usize) };
        let mut slot = self.0.lock();
        ensure!(slot.is_none(), Buffer, "a buffer is attached already; detach it first");
        let given = GivenMemory { address, size: capacity.unwrap_or(0), is_automatic };
        *slot = Some(Attached { buffer: SendBuffer::new(capacity), given });
        Ok(())
    }

    pub fn get(&self) -> Option<Arc<SendBuffer>> {
        self.0.lock().as_ref().map(|attached| attached.buffer.clone())
    }

    pub fn flush(&self) -> Result {
        if let Some(buffer) = self.get() {
            buffer.flush(&*runtime()?);
        }
        Ok(())
    }

    /// The address and the size are zero if nothing was attached.
    pub fn detach(&self) -> Result<GivenMemory> {
        self.flush()?;
        let attached = self.0.lock().take();
        Ok(attached.map(|attached| attached.given).unwrap_or_default())
    }
}
