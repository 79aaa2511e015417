//! `--profile`: where this process's time in MPI goes, and for whom it waits.
//!
//! A binding marks each call with a [`ProfiledCall`], and the core says what happens within it. Times are nanoseconds.

mod arrivals;
mod calls;
mod delivery;
mod totals;

pub(crate) use calls::{Arrival, Awaited, note_completion, note_pending, note_send};
pub use calls::{ProfiledCall, count_bytes};
pub(crate) use delivery::{finish_alone, finish_together, start, watch_collectives};
pub use totals::now;
