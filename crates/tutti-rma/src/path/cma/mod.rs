//! The path to memory on this host that the origin cannot map.
//!
//! A peer copy (cross-memory attach) costs a system call, and the pinning of a page for each run. So only long puts and
//! gets go that way at once. Other operations are collected in batches, which are offered to the target. If it does not
//! take one soon, as it may be outside MPI, the origin withdraws it and makes the copies after all.

mod atomic;
mod handover;
mod mailbox;
#[cfg(test)]
mod model;
mod origin;
mod target;

pub(super) use mailbox::Mailboxes;
pub(super) use origin::Cma;
pub(super) use target::CmaTarget;
