//! Memory that the processor cannot touch, such as a GPU's.
//!
//! A [`Region`](crate::Region), a [`Span`](crate::Span) and a [`View`](crate::View) are always in host memory. A
//! device's memory is known only by its addresses, and is reached only through its [`Device`].

use tutti_base::Result;

/// Where some bytes lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Host,
    Device(DeviceId),
}

/// Tells the devices of one process apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub u32);

/// The driver of one device. Each call is slow to start, so callers make few and large ones.
pub trait Device: Send + Sync {
    fn id(&self) -> DeviceId;

    /// Makes a copy to, from or within this device, which is complete on return.
    ///
    /// # Safety
    /// Each row of the source must be readable and each row of the target writable, in the memory that its kind names.
    /// That is the host's or this device's.
    unsafe fn copy(&self, copy: &Copy2d) -> Result;
}

/// A two-dimensional copy, as CUDA and HIP have it: `rows` runs of `row_len` bytes. Neither number is 0.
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
    pub start: *mut u8,
    /// From the start of a row to that of the next. It is at least the length of a row.
    pub pitch: usize,
}
