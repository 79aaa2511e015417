//! Makes reports of what ranks have collected: names of their addresses, and a profile of their calls.

mod binary;
mod place;
pub mod profile;
mod sites;
mod standalone;
mod symbols;

pub use sites::Sites;
pub use standalone::report;
pub use symbols::{CallSite, Symbols};
