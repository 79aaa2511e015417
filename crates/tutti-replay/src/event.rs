//! The entries of a record. Any change to these types needs a new version of the format.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Event {
    /// So many tests and probes in a row have found nothing.
    Idle(u64),
    Outcome(Call, Vec<u32>),
    /// It stands where the end was seen, and counts where the receive was posted.
    Ended(Ticket, Ending),
    /// A reading of `MPI_Wtime`, in nanoseconds since the one before.
    Clock(u64),
}

/// The calls that a replay must make in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    /// With no values.
    Test,
    /// With the index of a request.
    Any,
    /// With the indices of requests.
    Some,
    /// With a source and a tag.
    Probe,
    /// From any source. It has no values.
    Receive,
    Finalize,
}

/// Names a receive by its thread, and by how many of its kind that has posted before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket {
    pub(crate) thread: u32,
    pub(crate) is_wildcard: bool,
    pub(crate) number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Matched { source: u32, tag: u32 },
    Cancelled,
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Call::Test => "a test",
            Call::Any => "a wait or a test for any request",
            Call::Some => "a wait or a test for some requests",
            Call::Probe => "a probe",
            Call::Receive => "a receive from any source",
            Call::Finalize => "the end of MPI",
        })
    }
}
