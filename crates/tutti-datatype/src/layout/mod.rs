//! Where the bytes of a datatype lie, whatever they mean.
//!
//! A *displacement* counts bytes in memory, and a *position* counts them in the packed stream. Displacements wrap
//! here: the summary of the type map has checked that every byte lands within 64 bits.

mod builder;
mod runs;
mod tree;

pub(crate) use builder::LayoutBuilder;
pub(crate) use runs::{Run, find_run, run_len};
pub(crate) use tree::{Layout, Leaves, Shape};
