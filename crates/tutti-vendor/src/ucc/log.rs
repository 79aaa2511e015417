//! Drops one harmless message from UCC's log.
//!
//! Ranks end their contexts one by one after the last barrier, and UCC logs an error for each that was earlier. Its
//! configuration calls cannot reach the log level of a transport, and the environment is not ours to change.

use std::ffi::{CStr, c_char, c_uint};

use tutti_sys::Library;

use super::sys;
use crate::header::Undeclared;

pub(super) struct Log {
    push_handler: unsafe extern "C" fn(sys::ucs_log_func_t),
    pop_handler: unsafe extern "C" fn(),
}

impl Log {
    /// Older versions of UCC log through UCX. Newer ones have a copy of that logger, under their own prefix.
    pub fn of(ucc: &Library) -> Result<Log, String> {
        Log::with_prefix(ucc, "ucc").or_else(|_| Log::with_prefix(ucc, "ucs"))
    }

    fn with_prefix(ucc: &Library, prefix: &str) -> Result<Log, String> {
        // SAFETY: these are the signatures in `ucs/debug/log_def.h`.
        unsafe {
            Ok(Log {
                push_handler: ucc.symbol(&format!("{prefix}_log_push_handler"))?,
                pop_handler: ucc.symbol(&format!("{prefix}_log_pop_handler"))?,
            })
        }
    }

    pub fn ignoring_lost_peers(&self, action: impl FnOnce()) {
        // SAFETY: the handler has the signature that the logger calls.
        unsafe { (self.push_handler)(ignore_lost_peers) };
        action();
        // SAFETY: it removes that same handler.
        unsafe { (self.pop_handler)() };
    }
}

unsafe extern "C" fn ignore_lost_peers(
    _file: *const c_char,
    _line: c_uint,
    _function: *const c_char,
    _level: c_uint,
    _component: Undeclared,
    format: *const c_char,
    _arguments: Undeclared,
) -> c_uint {
    // SAFETY: the logger passes the format string of the message.
    let format = unsafe { CStr::from_ptr(format) };
    if format.to_bytes().starts_with(b"error during ucp ep close") {
        sys::UCS_LOG_FUNC_RC_STOP
    } else {
        sys::UCS_LOG_FUNC_RC_CONTINUE
    }
}
