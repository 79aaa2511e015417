//! `mpiexec` itself, which decides everything. Nodes only carry out its orders and report.

mod activity;
mod agents;
mod deadlock;
mod ending;
mod event_loop;
mod failures;
mod files;
mod folding;
mod hang;
mod input;
mod jobs;
mod requests;
mod signals;
mod state;
mod survey;
mod terminal;
mod verdict;

pub use event_loop::run;
