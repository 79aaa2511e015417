//! Waiting and chance, which are all that the simulation replaces.

#[cfg(not(test))]
pub(crate) use {tutti_base::random_bytes, tutti_engine::Waiter};

#[cfg(test)]
pub(crate) use crate::simulation::{Waiter, random_bytes};
