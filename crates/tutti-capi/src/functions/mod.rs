//! The bodies of the C functions, by topic. The crate's documentation gives the conventions.
//!
//! # Safety
//! A body is an `unsafe fn` if it decides which arguments are significant, how long an array is, or when an object ends.
//! All of them share one contract: the arguments are those of a call that follows the standard. Their unsafe helpers
//! pass it on.
#![deny(unsafe_code)]
#![allow(unsafe_op_in_unsafe_fn)]
#![allow(clippy::too_many_arguments)] // the standard chose them

pub mod attributes;
pub mod buffering;
#[allow(unsafe_code)]
pub mod collectives;
pub mod communicators;
pub mod conversion;
pub mod datatypes;
#[allow(unsafe_code)]
pub mod dynamic;
#[allow(unsafe_code)]
pub mod environment;
pub mod errors;
pub mod files;
pub mod groups;
#[allow(unsafe_code)]
pub mod info;
#[allow(unsafe_code)]
pub mod intercommunicators;
#[allow(unsafe_code)]
pub mod lifecycle;
pub mod memory;
#[allow(unsafe_code)]
pub mod partitioned;
pub mod probe;
pub mod receive;
pub mod recovery;
#[allow(unsafe_code)]
pub mod requests;
pub mod send;
#[allow(unsafe_code)]
pub mod sessions;
pub mod status;
pub mod tools;
#[allow(unsafe_code)]
pub mod topologies;
pub mod windows;
