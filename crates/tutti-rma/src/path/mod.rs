//! The ways to a target. Each origin chooses one for each target, at its first access.
//!
//! | Path | For | The work is done by |
//! |---|---|---|
//! | `mapped` | Memory that the origin can address | The origin |
//! | `cma` | Other host memory on its host | The target if that answers at once, and otherwise the origin, by peer copies |
//! | `rdma` | Host memory at a fixed place, behind an RDMA adapter | The adapters |
//! | `message` | All else, and what `cma` and `rdma` leave to it | A task at the target |
//!
//! Whoever does the work takes the target's locks, so paths can be mixed freely. `lock.rs` says how processors and
//! adapters agree on those.
//!
//! A new path is a module, a variant of `Path` in `peer.rs`, and a line where `paths.rs` accesses and flushes.

mod cma;
mod linger;
mod mapped;
mod message;
mod paths;
mod peer;
mod rdma;

pub(crate) use message::{COMPLETE_TAG, POST_TAG, serve};
pub(crate) use paths::Paths;
pub(crate) use peer::Peer;
