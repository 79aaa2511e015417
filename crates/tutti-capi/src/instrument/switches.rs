//! Whether the instruments are on.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_core::Runtime;

use super::profile;

static CHECKING: AtomicBool = AtomicBool::new(false);
static PROFILING: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_checking() -> bool {
    CHECKING.load(Relaxed)
}

#[inline]
pub fn is_profiling() -> bool {
    PROFILING.load(Relaxed)
}

#[inline]
pub fn is_instrumented() -> bool {
    is_checking() | is_profiling()
}

/// Both report to Tutti's launcher.
pub fn start(runtime: &Runtime) {
    let settings = runtime.process.settings();
    let has_launcher = runtime.launch.native().is_some();
    CHECKING.store(settings.mpi_check && has_launcher, Relaxed);
    if settings.mpi_profile && has_launcher && !PROFILING.swap(true, Relaxed) {
        profile::start(!settings.mpi_profile_timeline.is_empty());
    }
}

/// Says whether checking was on.
pub fn stop_checking() -> bool {
    CHECKING.swap(false, Relaxed)
}

/// Sends the profile, if there is one.
pub fn stop_profiling(runtime: &Runtime) {
    if let Some(launcher) = runtime.launch.native()
        && PROFILING.swap(false, Relaxed)
    {
        profile::finish(launcher);
    }
}
