//! Pairs messages with receives in the order that MPI demands, in constant time.
//!
//! Both sides wait in a queue, in order of arrival. A search first looks at the few oldest entries, so ordinary traffic
//! never hashes. Only a miss brings an index up to date and asks it.

mod index;
mod posted;
mod queue;
#[cfg(test)]
mod tests;
mod unexpected;

pub(crate) use posted::Posted;
pub(crate) use unexpected::Unexpected;
