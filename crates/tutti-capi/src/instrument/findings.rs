//! Reports the mistakes that `--check` finds, with the places in the program where they were made.

use std::collections::{BTreeMap, BTreeSet};

use tutti_boot::Launch;
use tutti_boot::stack::Backtrace;
use tutti_core::{Comm, Outcome, ReceiveFilter};
use tutti_sys::Lock;

/// The backtrace of where each object was made, by its kind and its number.
static ORIGINS: Lock<BTreeMap<(&str, u32), Backtrace>> = Lock::new(BTreeMap::new());

pub fn report(message: &str, frames: Option<&Backtrace>) {
    if let Ok(launch) = Launch::get() {
        launch.report_finding(message, &frames.map(Backtrace::locate).unwrap_or_default());
    }
}

/// For a mistake that a loop may repeat millions of times.
pub fn report_once(message: &'static str, frames: &Backtrace) {
    static REPORTED: Lock<BTreeSet<(&str, Backtrace)>> = Lock::new(BTreeSet::new());
    if REPORTED.lock().insert((message, frames.clone())) {
        report(message, Some(frames));
    }
}

#[cold]
pub fn record_origin(kind: &'static str, id: u32) {
    let origin = Backtrace::of_call();
    ORIGINS.lock().insert((kind, id), origin);
}

pub fn take_origin(kind: &'static str, id: u32) -> Option<Backtrace> {
    ORIGINS.lock().remove(&(kind, id))
}

pub fn forget_origins() {
    ORIGINS.lock().clear();
}

/// Reports the messages that have come for a communicator, which is about to end.
#[cold]
pub fn report_unreceived(comm: &Comm) {
    while let Ok(Some(message)) = comm.try_take(ReceiveFilter { rank: None, tag: None }) {
        let Outcome { source, tag, len, .. } = message.describe();
        report(&format!("a message of {len} bytes from rank {source} with tag {tag} was never received"), None);
        comm.runtime().discard(message);
    }
}
