//! Memory that others can reach too, and the ways to copy it.

mod copy;
mod copy_strategy;
mod io;
mod mapped_write;
mod mapping;
mod overlay;
mod pool;
mod region;
mod scratch;

pub use copy::{copy_lines, copy_past_caches, copy_shared};
pub use copy_strategy::CopyStrategy;
pub use io::{MOST_PARTS, read_at, receive, send, write_at};
pub use mapped_write::write_mapped;
pub use mapping::Mapping;
pub use overlay::{Bytes, Overlaid, Shareable, Shared, overlay};
pub use region::{Region, Span, View};
pub use scratch::SpareScratch;
