//! The bodies of the C functions, by topic. The crate's documentation gives the conventions.
#![deny(unsafe_code)]
#![allow(clippy::too_many_arguments)] // the standard chose them

pub(crate) mod attributes;
pub(crate) mod conversion;
pub(crate) mod datatypes;
pub(crate) mod environment;
pub(crate) mod errors;
pub(crate) mod info;
pub(crate) mod status;
