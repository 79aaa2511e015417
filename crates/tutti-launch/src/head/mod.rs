//! `mpiexec` itself, which decides everything. Nodes only carry out its orders and report.

mod agents;
mod deadlock;
mod ending;
mod event_loop;
mod failures;
mod files;
mod folding;
mod input;
mod jobs;
mod profile;
mod requests;
mod signals;
mod state;
mod survey;
mod symbols;
mod terminal;

pub use event_loop::run;
