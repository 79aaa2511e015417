//! The process's instance of UCC, and its one context.

use std::ffi::c_uint;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_sys::{Library, keeping_signals};

use super::log::Log;
use super::sys::{self, Functions};
use crate::header::Extensible;

/// The oldest interface that has all that Tutti uses.
const API_MAJOR: c_uint = 1;
const API_MINOR: c_uint = 2;

pub struct Ucc(Mutex<Context>);

/// Every call into UCC goes through this, and so is made under the lock.
pub(super) struct Context {
    pub functions: Functions,
    log: Log,
    library: sys::ucc_lib_h,
    pub handle: sys::ucc_context_h,
}

// SAFETY: UCC's handles belong to no thread, as long as one at a time uses them.
unsafe impl Send for Context {}

pub(super) fn check(call: &str, status: sys::ucc_status_t) -> Result<(), String> {
    if status < 0 { Err(format!("{call} failed with status {status}")) } else { Ok(()) }
}

impl Ucc {
    /// `path` is the user's setting, and is trusted to be UCC, as the loader's own search path is.
    pub fn open(path: &str) -> Result<Arc<Ucc>, String> {
        keeping_signals(|| {
            // SAFETY: UCC may be loaded at any time.
            let library = unsafe { Library::open(path) }?;
            let context = Context::create(Functions::load(&library)?, Log::of(&library)?)?;
            Ok(Arc::new(Ucc(Mutex::new(context))))
        })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Context> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Context {
    fn create(functions: Functions, log: Log) -> Result<Context, String> {
        let library = init_library(&functions)?;
        // SAFETY: the library is initialised, and is not used after it is finalised.
        unsafe {
            let handle = create_context(&functions, library).inspect_err(|_| {
                (functions.ucc_finalize)(library);
            })?;
            Ok(Context { functions, log, library, handle })
        }
    }

    pub fn progress(&self) {
        // SAFETY: the context is alive, and so are the buffers of its requests.
        unsafe { (self.functions.ucc_context_progress)(self.handle) };
    }
}

fn init_library(functions: &Functions) -> Result<sys::ucc_lib_h, String> {
    let mut config = null_mut();
    let mut library = null_mut();
    // SAFETY: the parameters are integers, and the configuration is released after its last use.
    let status = unsafe {
        let mut parameters = Extensible::<sys::ucc_lib_params>::zeroed();
        parameters.fields.mask = sys::UCC_LIB_PARAM_FIELD_THREAD_MODE;
        parameters.fields.thread_mode = sys::UCC_THREAD_SINGLE;
        check("ucc_lib_config_read", (functions.ucc_lib_config_read)(null(), null(), &mut config))?;
        let status = (functions.ucc_init_version)(API_MAJOR, API_MINOR, parameters.as_mut_ptr(), config, &mut library);
        (functions.ucc_lib_config_release)(config);
        status
    };
    check("ucc_init", status)?;
    Ok(library)
}

/// # Safety
/// `library` is initialised.
unsafe fn create_context(functions: &Functions, library: sys::ucc_lib_h) -> Result<sys::ucc_context_h, String> {
    let mut config = null_mut();
    let mut context = null_mut();
    // SAFETY: parameters of zero set nothing, and the configuration is released after its last use.
    let status = unsafe {
        let mut parameters = Extensible::<sys::ucc_context_params>::zeroed();
        check("ucc_context_config_read", (functions.ucc_context_config_read)(library, null(), &mut config))?;
        let status = (functions.ucc_context_create)(library, parameters.as_mut_ptr(), config, &mut context);
        (functions.ucc_context_config_release)(config);
        status
    };
    check("ucc_context_create", status)?;
    Ok(context)
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every team keeps the context, so none is left.
        unsafe {
            self.log.ignoring_lost_peers(|| {
                (self.functions.ucc_context_destroy)(self.handle);
            });
            (self.functions.ucc_finalize)(self.library);
        }
    }
}
