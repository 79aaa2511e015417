//! Memory that others can reach too, and the ways to copy it.

mod copy_strategy;
mod device;
mod huge_pages;
mod io;
mod mapped_write;
mod mapping;
pub mod opaque;
mod overlay;
mod region;
mod scratch;
mod span;

pub use copy_strategy::{CopyStrategy, suits_kernel_copy};
pub use device::{
    Copy2d, Copying, Device, DeviceId, DeviceLimits, Driver, Event, Export, Import, IpcHandle, MemoryKind, Pitched,
    Stage,
};
pub use io::{MOST_PARTS, read_at, receive, send, write_at};
pub use mapped_write::MappedWriter;
pub use mapping::Mapping;
pub use overlay::{Bytes, Overlaid, Shareable, Shared, overlay};
pub use region::Region;
pub use scratch::SpareScratch;
pub use span::{Span, View};
