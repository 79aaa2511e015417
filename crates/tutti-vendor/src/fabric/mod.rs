//! libfabric, the interface of EFA, Slingshot, Omni-Path and verbs adapters.

mod endpoint;
mod objects;
mod sys;

pub use endpoint::Endpoint;
