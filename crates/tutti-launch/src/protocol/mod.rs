//! What the head of a launch and the agents on its hosts say to each other.

mod framing;
mod job;
mod messages;

pub use framing::{Piece, decode, encode};
pub use job::{HEAD_HOST, HostId, Job, JobKey, Program, RankId};
pub use messages::{Host, LeftoverTimes, Order, ProcessState, Remote, Report, Starter, StarterKind, Stream};
