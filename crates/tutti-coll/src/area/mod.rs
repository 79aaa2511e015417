//! The component `sm`: ranks of one host publish their data in a shared area, and read what they need of it.

mod patterns;
mod state;
mod steps;

pub(crate) use patterns::{Pattern, PeerData, Whole};
pub(crate) use state::{Area, Immediate};
pub(crate) use steps::AreaCall;
