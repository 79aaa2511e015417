//! The bodies of the C functions, by topic. The crate's documentation gives the conventions.
#![deny(unsafe_code)]
#![allow(clippy::too_many_arguments)] // the standard chose them

pub(crate) mod attributes;
pub(crate) mod collectives;
pub(crate) mod communicators;
pub(crate) mod conversion;
pub(crate) mod datatypes;
pub(crate) mod dynamic;
pub(crate) mod environment;
pub(crate) mod errors;
pub(crate) mod files;
pub(crate) mod groups;
pub(crate) mod info;
pub(crate) mod lifecycle;
pub(crate) mod memory;
pub(crate) mod partitioned;
pub(crate) mod receive;
pub(crate) mod recovery;
pub(crate) mod requests;
pub(crate) mod send;
pub(crate) mod status;
pub(crate) mod tools;
pub(crate) mod topologies;
pub(crate) mod windows;
