//! UCX, the interface that InfiniBand sites rely on.

mod context;
mod log;
mod provider;
mod sys;
mod worker;

pub(crate) use provider::open;
