//! Collectives. Each body serves the blocking, nonblocking and persistent forms.

mod common;
pub mod movement;
pub mod neighbors;
pub mod reductions;
