//! Operations as bytes, for their target to execute.
//!
//! A batch is the same whether it goes through a mailbox or in a message. It holds no datatypes, only the runs of bytes
//! that they stand for, so the target needs no state and the origin can execute it too.

mod builder;
mod execute;
mod on_device;
mod record;
#[cfg(test)]
mod tests;

pub(crate) use builder::{Batch, Fetch, deliver};
pub(crate) use execute::execute;
pub(crate) use on_device::device_failure;
pub(crate) use record::{Record, Records, Refusal};
