//! The transport between processes of one host: frames in the receiver's rings, and single copies of long messages.

mod buffer_reuse;
mod endpoint;
mod endpoints;
mod receiver;
mod record;
mod single_copy;
mod transport;

pub(crate) use transport::Shm;
