//! Decides which of two calls ends a generalized request.

mod atomic;
mod flags;
#[cfg(test)]
mod model;

pub use flags::GeneralizedFlags;
