//! Collective operations.
//!
//! A [`CollectiveGroup`] turns a [`Collective`] into a [`Call`]: a few steps, each a local copy or one algorithm. An algorithm is
//! one `async fn` on packed bytes, which serves the blocking, nonblocking and persistent forms alike. The futures need
//! polling, and wake nobody. Dropping one withdraws its messages.
#![forbid(unsafe_code)]

mod agree;
mod algorithm;
mod board;
mod call;
mod collective;
mod hierarchy;
mod inter;
mod offload;
mod plan;
mod port;
mod select;
mod signature;
mod sink;
mod site;
mod team;
mod tree;

pub use agree::agree;
pub use board::Brief;
pub use call::{Call, Form};
pub use collective::{Blocks, Collective, Reduction, Root};
pub use port::{poll_once, until};
pub use site::ProcessContext;
pub use team::CollectiveGroup;
