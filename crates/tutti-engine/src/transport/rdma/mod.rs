//! The transport over an RDMA library, whichever that is.
//!
//! Frames travel as numbered packets, against credit that their receiver gives. A long message is read by its receiver
//! from where it lies, or is written by its sender where the library does that better.
//!
//! | Module | Job |
//! |---|---|
//! | `wire` | The layouts of packets, addresses and remote keys |
//! | `peer`, `state` | What is kept for a peer, and for the lane |
//! | `output`, `input` | Frames into packets, and back |
//! | `transfers` | Remote reads and writes |
//! | `windows` | Remote accesses that are no part of a message |
//! | `lifecycle` | How connections begin, end and break |
//! | `transport` | The seam, and the poll that drives all this |

#[cfg(any(test, fuzzing))]
pub(super) mod fuzz;
mod input;
mod lifecycle;
mod output;
mod peer;
#[cfg(any(test, fuzzing))]
#[cfg_attr(fuzzing, allow(dead_code))]
mod simulated_job;
#[cfg(any(test, fuzzing))]
mod simulation;
mod state;
#[cfg(test)]
mod tests;
mod transfers;
mod transport;
mod windows;
mod wire;

pub(crate) use state::RdmaTransport;
pub(crate) use windows::PeerMemory;
