//! The calls on a communicator under `--check`, `--record`, `--replay` and `--shuffle`.
//!
//! The journal fixes what a call matches, the check watches it, and beneath both runs the plain call.

mod checked_collectives;
mod checked_constructors;
mod checked_messages;
mod comparison;
mod journaled_messages;
