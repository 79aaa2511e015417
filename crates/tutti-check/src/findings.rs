//! Reports mistakes: to Tutti's launcher, or else from the rank itself.

use std::sync::atomic::Ordering::Relaxed;

use tutti_boot::{Launch, fail_at_exit};

use crate::site::Site;

/// The kinds of mistake that a loop may repeat millions of times.
#[derive(Clone, Copy)]
pub enum Mistake {
    Types,
    Counts,
    Arguments,
    Order,
    ReliesOnBuffering,
    OverlapInCall,
    OverlapWithPending,
    InputChanged,
    OutputChanged,
    EarlyReadySend,
    UnfinishedEpoch,
    FalseAssertion,
    StoreConflict,
    ThreadLevel,
}

/// Reports a mistake, unless one of its kind has been reported at this site.
#[cold]
pub fn report_once(site: &Site, mistake: Mistake, message: impl FnOnce() -> String) {
    let bit = 1 << mistake as u64;
    if site.reported.fetch_or(bit, Relaxed) & bit == 0 {
        report(Some(site), &message());
    }
}

#[cold]
pub fn report(site: Option<&Site>, message: &str) {
    let Ok(launch) = Launch::get() else { return };
    if launch.native().is_none() {
        fail_at_exit();
    }
    launch.report_finding(message, &site.map(Site::stack).unwrap_or_default());
}
