//! Makes a prebuilt program load Tutti in place of the MPI that it was built against, and leaves other programs alone.

mod elf;
mod loader;
mod method;

pub use method::{Method, apply};
