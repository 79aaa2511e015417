//! The process's instance of UCC, and its one context, which all ranks of the job make and end together.
//!
//! A context that does not know its members asks UCX to survive their loss, which its shared memory cannot, and is of no
//! use to a switch that could do the reduction.

use std::collections::BTreeMap;
use std::ffi::c_uint;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_mem::Region;
use tutti_sys::{Library, keeping_signals};

use super::out_of_band::OutOfBand;
use super::sys::{self, Functions};
use crate::header::Extensible;

/// The oldest interface that has all that Tutti uses.
const API_MAJOR: c_uint = 1;
const API_MINOR: c_uint = 2;

/// Unless it is closed, its context lasts as long as the process, since no rank can end that alone.
pub struct Ucc(Mutex<Context>);

/// Every call into UCC goes through this, and so is made under the lock.
pub(super) struct Context {
    pub functions: Functions,
    library: sys::ucc_lib_h,
    /// Null once it is closed.
    pub handle: sys::ucc_context_h,
    /// UCC has its address.
    out_of_band: Arc<OutOfBand>,
    /// Those that are alive, in the order of their making.
    pub teams: BTreeMap<u64, sys::ucc_team_h>,
    pub teams_made: u64,
    /// How many collectives are under way.
    pub requests: usize,
}

// SAFETY: UCC's handles belong to no thread, as long as one at a time uses them.
unsafe impl Send for Context {}

pub(super) fn check(call: &str, status: sys::ucc_status_t) -> Result<(), String> {
    if status < 0 { Err(format!("{call} failed with status {status}")) } else { Ok(()) }
}

impl Ucc {
    /// `path` is the user's setting, and is trusted to be UCC, as the loader's own search path is.
    ///
    /// `gather` must fill its second region from the first ones of all ranks. `idle` is called while that waits.
    pub fn open(
        path: &str,
        (rank, size): (u32, u32),
        gather: impl AsyncFn(Region, Region) -> Result<(), String>,
        idle: impl Fn(),
    ) -> Result<Arc<Ucc>, String> {
        keeping_signals(|| {
            // SAFETY: UCC may be loaded at any time.
            let functions = Functions::load(&unsafe { Library::open(path) }?)?;
            let library = init_library(&functions)?;
            let out_of_band = Arc::new(OutOfBand::new(size));
            // SAFETY: the library is initialised, and the context keeps what the callbacks point to.
            let create = || unsafe { create_context(&functions, library, out_of_band.callbacks(rank)) };
            let handle = out_of_band.during(create, gather, idle).inspect_err(|_| {
                // SAFETY: it has no context, and is not used again.
                unsafe { (functions.ucc_finalize)(library) };
            })?;
            let context =
                Context { functions, library, handle, out_of_band, teams: BTreeMap::new(), teams_made: 0, requests: 0 };
            Ok(Arc::new(Ucc(Mutex::new(context))))
        })
    }

    /// Ends the context and all its teams, together with the other ranks. The arguments are as for [`Ucc::open`].
    pub fn close(&self, gather: impl AsyncFn(Region, Region) -> Result<(), String>, idle: impl Fn()) {
        let mut context = self.lock();
        if !context.is_open() || context.requests > 0 {
            return;
        }
        while let Some(number) = context.teams.keys().next().copied() {
            context.destroy_team(number);
        }
        let handle = std::mem::replace(&mut context.handle, null_mut());
        // SAFETY: it has no teams left, and neither is used again.
        let destroy = || unsafe {
            (context.functions.ucc_context_destroy)(handle);
            (context.functions.ucc_finalize)(context.library);
        };
        context.out_of_band.during(destroy, gather, idle);
    }

    pub fn is_open(&self) -> bool {
        self.lock().is_open()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Context> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Context {
    pub fn is_open(&self) -> bool {
        !self.handle.is_null()
    }

    pub fn check_open(&self) -> Result<(), String> {
        if self.is_open() { Ok(()) } else { Err("its context has ended with MPI_Finalize".into()) }
    }

    pub fn progress(&self) {
        if self.is_open() {
            // SAFETY: the context is alive, and so are the buffers of its requests.
            unsafe { (self.functions.ucc_context_progress)(self.handle) };
        }
    }

    /// It must have no requests left.
    pub fn destroy_team(&mut self, number: u64) {
        let Some(team) = self.teams.remove(&number) else { return };
        // SAFETY: it is destroyed once, before its context.
        while unsafe { (self.functions.ucc_team_destroy)(team) } == sys::UCC_INPROGRESS {
            self.progress();
        }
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
/// `library` is initialised, and what `members` points to outlives the context.
unsafe fn create_context(
    functions: &Functions,
    library: sys::ucc_lib_h,
    members: sys::ucc_oob_coll,
) -> Result<sys::ucc_context_h, String> {
    let mut config = null_mut();
    let mut context = null_mut();
    // SAFETY: parameters of zero set nothing, and the configuration is released after its last use.
    let status = unsafe {
        let mut parameters = Extensible::<sys::ucc_context_params>::zeroed();
        parameters.fields.mask = sys::UCC_CONTEXT_PARAM_FIELD_OOB;
        parameters.fields.oob = members;
        check("ucc_context_config_read", (functions.ucc_context_config_read)(library, null(), &mut config))?;
        let status = (functions.ucc_context_create)(library, parameters.as_mut_ptr(), config, &mut context);
        (functions.ucc_context_config_release)(config);
        status
    };
    check("ucc_context_create", status)?;
    Ok(context)
}
