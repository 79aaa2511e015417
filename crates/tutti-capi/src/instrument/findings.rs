//! Reports the mistakes that `--check` finds, with the places in the program where they were made.

use std::collections::{BTreeMap, BTreeSet};

use tutti_boot::{Launch, backtrace};
use tutti_core::{Comm, Outcome, ReceiveFilter};
use tutti_sys::Lock;

/// The backtrace of where each object was made, by its kind and its number.
static ORIGINS: Lock<BTreeMap<(&str, u32), Vec<usize>>> = Lock::new(BTreeMap::new());

pub fn report(message: &str, frames: &[usize]) {
    if let Ok(launch) = Launch::get()
        && let Some(launcher) = launch.native()
    {
        launcher.report_finding(message, frames);
    }
}

/// For a mistake that a loop may repeat millions of times.
pub fn report_once(message: &'static str, frames: &[usize]) {
    static REPORTED: Lock<BTreeSet<(&str, Vec<usize>)>> = Lock::new(BTreeSet::new());
    if REPORTED.lock().insert((message, frames.into())) {
        report(message, frames);
    }
}

#[cold]
pub fn record_origin(kind: &'static str, id: u32) {
    ORIGINS.lock().insert((kind, id), backtrace());
}

pub fn take_origin(kind: &'static str, id: u32) -> Vec<usize> {
    ORIGINS.lock().remove(&(kind, id)).unwrap_or_default()
}

pub fn forget_origins() {
    ORIGINS.lock().clear();
}

/// Reports the messages that have come for a communicator, which is about to end.
#[cold]
pub fn report_unreceived(comm: &Comm) {
    while let Ok(Some(message)) = comm.try_take(ReceiveFilter { rank: None, tag: None }) {
        let Outcome { source, tag, len, .. } = message.describe();
        report(&format!("a message of {len} bytes from rank {source} with tag {tag} was never received"), &[]);
        comm.runtime().discard(message);
    }
}
