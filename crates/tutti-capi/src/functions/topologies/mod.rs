//! Virtual topologies. No call reorders ranks.

pub mod cartesian;
pub mod common;
pub mod distributed;
pub mod graph;
