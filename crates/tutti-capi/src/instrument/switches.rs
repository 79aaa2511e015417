//! Whether the instruments are on.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Instrument;
use tutti_core::Runtime;

static CHECKING: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_checking() -> bool {
    CHECKING.load(Relaxed)
}

#[inline]
pub fn is_instrumented() -> bool {
    is_checking() | Instrument::Profile.is_on()
}

/// It reports to Tutti's launcher.
pub fn start(runtime: &Runtime) {
    let settings = runtime.process.settings();
    let has_launcher = runtime.launch.native().is_some();
    CHECKING.store(settings.mpi_check && has_launcher, Relaxed);
}

/// Says whether checking was on.
pub fn stop_checking() -> bool {
    CHECKING.swap(false, Relaxed)
}
