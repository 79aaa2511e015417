//! Sums up the ranks' profiles, and shows them. Times are in nanoseconds.

mod lateness;
mod outputs;
mod page;
mod table;
mod timeline;
mod totals;

pub use outputs::write_files;
pub use table::table;
pub use totals::Profile;
