//! The program and the shared libraries that are in this process.

mod imports;
mod notes;
mod object;
mod scope;
mod watch;

pub use imports::Import;
pub use notes::NoteKind;
pub use object::{LoadedObject, find, for_each, generation, path_of};
pub use scope::{global_definition, keep_loaded};
pub use watch::LoadWatch;
