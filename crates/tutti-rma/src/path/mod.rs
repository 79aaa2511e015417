//! The ways to a target. Each origin chooses one for each target, at its first access.
//!
//! | Path | For | The work is done by |
//! |---|---|---|
//! | `mapped` | Memory that the origin can address | The origin |
//! | `cma` | Other host memory on its host | The target if that answers at once, and otherwise the origin, by peer copies |
//! | `message` | All else | A task at the target |
//!
//! Whoever does the work takes the target's lock words with the processor's atomics, so paths can be mixed freely.
//!
//! A new path is a module, a variant of `Path` in `peer.rs`, and a line where `paths.rs` accesses and flushes. If it
//! goes through a network adapter, its puts and gets need no more than a lock that has been granted: `Messages::flush`
//! waits for that. But an adapter's atomics are in general not atomic with the processor's. So it must leave locks and
//! accumulates to `message`, as `cma` does with all once peer copies fail, unless the provider promises coherence. Then
//! it can take the same words remotely. A native accumulate that skips the atomics lock is right only if every origin
//! of the window, the target too, goes through that adapter.

mod cma;
mod linger;
mod mapped;
mod message;
mod paths;
mod peer;

pub(crate) use message::{COMPLETE_TAG, POST_TAG, serve};
pub(crate) use paths::Paths;
pub(crate) use peer::Peer;
