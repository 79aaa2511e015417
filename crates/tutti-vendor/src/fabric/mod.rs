//! libfabric, the interface of EFA, Slingshot, Omni-Path and verbs adapters.

mod endpoint;
mod info;
mod objects;
mod provider;
mod sys;

pub(crate) use provider::open;
