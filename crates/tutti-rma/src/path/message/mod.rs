//! The path on which batches travel as messages, to a task at the target.
//!
//! A request is a batch, with flags as its immediate data. They ask for a lock before it, and for an unlock and a reply
//! after it, so a whole epoch can be one round trip. A reply is the batch's results, with a status as its immediate
//! data. The target serves each origin in order, so a reply proves that all earlier operations are complete.

mod endpoint;
mod keys;
mod origin;
mod service;
mod wire;

pub(super) use keys::{KeyRequest, Keys};
pub(super) use origin::Messages;
pub(crate) use service::serve;
pub(crate) use wire::{COMPLETE_TAG, POST_TAG};
