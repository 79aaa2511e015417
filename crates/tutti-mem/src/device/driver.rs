//! What Tutti needs of a vendor's driver. CUDA and HIP have a call for each.

use std::ops::Range;

use tutti_base::Result;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::span::Span;

/// Where some bytes lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Host,
    Device(DeviceId),
}

/// Tells the devices of one process apart. A GPU is one device for each context that the program has on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub u32);

/// The driver of one device, which any thread may call. Each copy is slow to start, so callers make few and large ones.
pub trait Driver: Send + Sync {
    /// Starts copies that all go one way: to, from or within this device. After a failure, none is under way.
    ///
    /// # Safety
    /// Until the event has been awaited, each row of a source must be readable and each row of a target writable.
    unsafe fn start(&self, copies: &[Copy2d]) -> Result<Event>;

    /// Whether [`Driver::wait`] would return at once.
    fn is_over(&self, event: &Event) -> bool;

    fn wait(&self, event: Event) -> Result;

    /// Locks host memory in place, so that the device can reach it directly.
    ///
    /// # Safety
    /// It must be whole pages, which stay mapped until they are unpinned.
    unsafe fn pin(&self, memory: Span) -> Result;

    fn unpin(&self, memory: Span);

    /// The addresses of the allocation that an address of a device is in.
    fn allocation(&self, address: usize) -> Option<Range<usize>>;

    /// Lets the other processes of this host map the allocation that an address is in, if it is of a kind for that.
    fn export(&self, address: usize) -> Option<Export>;

    /// Maps an allocation of another process, and gives its address here.
    fn open(&self, handle: &IpcHandle) -> Result<usize>;

    /// # Safety
    /// The address is from [`Driver::open`], and is not used again.
    unsafe fn close(&self, address: usize);
}

/// The end of some copies. Only its driver knows what the number means.
pub struct Event(pub usize);

pub type IpcHandle = [u8; 64];

/// An allocation, as its owner describes it to other processes.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Export {
    pub handle: IpcHandle,
    /// No other allocation of the owner ever has it, not even a later one at the same address.
    pub id: u64,
    /// In the owner's address space.
    pub start: usize,
    pub len: usize,
}

/// A two-dimensional copy: `rows` runs of `row_len` bytes. Neither number is 0.
#[derive(Clone, Copy, Debug)]
pub struct Copy2d {
    pub source: Pitched,
    pub target: Pitched,
    pub row_len: usize,
    pub rows: usize,
}

/// One side of a [`Copy2d`].
#[derive(Clone, Copy, Debug)]
pub struct Pitched {
    pub kind: MemoryKind,
    /// The address of the first row.
    pub start: usize,
    /// From the start of a row to that of the next. It is at least the length of a row.
    pub pitch: usize,
}
