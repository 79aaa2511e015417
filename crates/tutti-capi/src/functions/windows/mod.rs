//! One-sided communication.

#[allow(unsafe_code)]
pub mod accesses;
#[allow(unsafe_code)]
pub mod creation;
pub mod properties;
pub mod synchronization;
