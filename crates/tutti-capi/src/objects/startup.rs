//! The first `MPI_Init` or session starts the runtime, and the last finalize ends it and every object.

use std::sync::Arc;

use tutti_base::{Instrument, Result};
use tutti_check::threads;
use tutti_core::Runtime;

use super::comm::CommObject;
use super::datatype::{DatatypeObject, forget_fortran_kinds};
use super::file::FileObject;
use super::group::GroupObject;
use super::keyval::Keyval;
use super::leaks::report_leaks;
use super::op::OpObject;
use super::request::{MessageObject, RequestObject};
use super::runtime::{initial_settings, set_runtime};
use super::window::WinObject;
use super::world::ThreadLevel;
use crate::handle::Object;

pub fn acquire_runtime(level: ThreadLevel) -> Result<Arc<Runtime>> {
    let runtime = Runtime::acquire(initial_settings, level == ThreadLevel::Multiple)?;
    threads::provide(level);
    set_runtime(Some(runtime.clone()));
    Ok(runtime)
}

/// # Safety
/// If this is the runtime's last user, no thread is in a call that has any of the objects which end with MPI.
pub unsafe fn release_runtime(runtime: Arc<Runtime>) {
    runtime.release(|_| {
        if Instrument::Check.is_on() {
            report_leaks();
        }
        set_runtime(None);
        // SAFETY: the caller's promise.
        unsafe { release_all() };
    });
}

/// Drops what the program has left behind. Info objects and error handlers do not end with MPI.
///
/// # Safety
/// No reference to any other object is in use.
unsafe fn release_all() {
    forget_fortran_kinds();
    // SAFETY: the caller's promise.
    unsafe {
        RequestObject::table().clear();
        MessageObject::table().clear();
        FileObject::table().clear();
        WinObject::table().clear();
        GroupObject::table().clear();
        CommObject::table().clear();
        DatatypeObject::table().clear();
        OpObject::table().clear();
        Keyval::table().clear();
    }
}
