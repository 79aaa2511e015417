//! The runtime that `MPI_Init` and all sessions share.

use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_core::Runtime;
use tutti_settings::Settings;
use tutti_sys::Lock;

static RUNTIME: Lock<Option<Arc<Runtime>>> = Lock::new(None);
/// What a tool has made of the settings.
static WRITTEN_SETTINGS: Lock<Option<Settings>> = Lock::new(None);

/// The runtime, while MPI runs.
pub fn runtime() -> Result<Arc<Runtime>> {
    RUNTIME.lock().clone().ok_or_else(|| error!(Other, "MPI is not running; call MPI_Init or MPI_Session_init first"))
}

pub(super) fn set_runtime(runtime: Option<Arc<Runtime>>) {
    *RUNTIME.lock() = runtime;
}

/// Follows a test that found nothing.
#[inline(never)]
pub fn idle(describe: impl Fn() -> String) {
    let runtime = RUNTIME.lock().clone();
    if let Some(runtime) = runtime {
        runtime.test_failed(describe);
    }
}

/// The settings with which MPI starts.
pub fn initial_settings() -> Result<Settings> {
    let written = WRITTEN_SETTINGS.lock().clone();
    written.map_or_else(Settings::load, Ok)
}

pub fn set_initial_settings(settings: Settings) {
    *WRITTEN_SETTINGS.lock() = Some(settings);
}
