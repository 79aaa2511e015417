//! Collective operations.
//!
//! A [`CollectiveGroup`] runs a [`Collective`] as one future, which serves the blocking, nonblocking and persistent
//! forms alike. Dropping the future aborts its messages. On its way down, a call is
//!
//! 1. staged (`stage`), so that what follows sees only packed bytes, as `Operands`;
//! 2. given to a component by the pure function in `select`;
//! 3. run by the `hierarchy`, the shared `area`, `ucc`, or an `algorithm` that sends messages through a `Port`.
#![forbid(unsafe_code)]

mod agreement;
mod algorithm;
mod area;
mod args;
mod chunking;
mod cost;
mod dispatch;
mod exchange;
mod group;
mod hierarchy;
mod inter;
mod irregular;
mod layout;
mod operands;
mod port;
mod process;
mod rules;
mod run;
mod select;
mod sequencer;
mod setup;
mod signature;
#[cfg(test)]
mod simulator;
mod single_step;
mod stage;
mod tree;
mod ucc;

pub use agreement::{Ballot, agree};
pub use args::{Blocks, Collective, Form, Occasion, Reduction, Root};
pub use dispatch::Call;
pub use group::{CollectiveGroup, FLAT_ON_HOST};
pub use process::ProcessContext;
