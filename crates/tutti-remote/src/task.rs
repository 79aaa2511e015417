//! What is left to do of an order, once its values are here.

use std::sync::{Arc, OnceLock};

use crate::order::{Call, Id};
use crate::resident::Stored;

pub type Cell = Arc<OnceLock<Stored>>;

/// Most are for the order of the same name.
pub enum Action {
    /// If the cell of its output is set before it ends, the call has been cancelled.
    Run(Call, Cell),
    Send {
        id: Id,
        to: usize,
    },
    Reply {
        to: usize,
        tag: u32,
    },
    Announce {
        to: usize,
        tag: u32,
    },
    Watch {
        id: Id,
        to: usize,
    },
    Drain {
        to: usize,
        tag: u32,
    },
    // These wake futures, whose code must not run under the lock of the store.
    Ready(Id),
    /// These places have died.
    Lost(Vec<usize>),
    /// This place is stopping.
    Close,
}

/// A task holds the values that it needs, so they may be freed meanwhile.
pub struct Task {
    pub action: Action,
    pub needs: Vec<Cell>,
}
