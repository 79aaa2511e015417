//! What `mpiexec --check` and `--profile` switch on. While they are off, each costs a call one predictable branch.

pub mod check;
pub mod profile;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_core::Runtime;

static CHECKING: AtomicBool = AtomicBool::new(false);
static PROFILING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_checking() -> bool {
    CHECKING.load(Relaxed)
}

#[inline(always)]
pub fn is_profiling() -> bool {
    PROFILING.load(Relaxed)
}

#[inline(always)]
pub fn is_instrumented() -> bool {
    is_checking() | is_profiling()
}

/// Both report to Tutti's launcher.
pub fn start(runtime: &Runtime) {
    let (settings, has_launcher) = (runtime.process.settings(), runtime.launch.native().is_some());
    CHECKING.store(settings.mpi_check && has_launcher, Relaxed);
    if settings.mpi_profile && has_launcher && !PROFILING.swap(true, Relaxed) {
        profile::start(!settings.mpi_profile_timeline.is_empty());
    }
}

pub fn finish(runtime: &Runtime) {
    if CHECKING.swap(false, Relaxed) {
        check::finish(runtime);
    }
    if let Some(launcher) = runtime.launch.native().filter(|_| PROFILING.swap(false, Relaxed)) {
        profile::finish(launcher);
    }
}
