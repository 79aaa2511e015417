//! The rules of `mpiexec --check`. Nothing here communicates: the core and the windows say what the program does, and
//! carry what the ranks must compare.
//!
//! A rule reports only what is wrong in every legal run. Where it cannot tell, or has used up its bound, it is silent.
#![forbid(unsafe_code)]

mod claims;
pub mod collective;
pub mod findings;
mod footprint;
mod hash;
mod index;
pub mod ordering;
mod signature;
mod site;
mod snapshot;
mod stamp;
pub mod threads;
pub mod window;

pub use claims::{Claims, Role};
pub use footprint::Footprint;
pub use signature::{Elements, Signature, label_items};
pub use site::{Site, place_of};
pub use snapshot::Snapshot;
pub use stamp::Stamp;
