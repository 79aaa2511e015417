//! What each rank exposes, and how the ranks learn of it.

mod attachments;
mod control;
mod creation;
mod directory;
mod exposed;

pub(crate) use attachments::AttachmentCache;
pub(crate) use control::Control;
pub use creation::Memory;
pub(crate) use creation::create;
pub(crate) use directory::Directory;
pub use directory::Part;
pub(crate) use exposed::Exposed;
