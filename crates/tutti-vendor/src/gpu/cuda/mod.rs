//! NVIDIA's driver.

mod api;
mod context;
mod copy;
mod sys;

pub(super) use api::{Cuda, Owner};
pub(super) use context::Context;
