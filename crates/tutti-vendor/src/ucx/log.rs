//! UCX returns only a status, and prints the reason on every rank. Where Tutti can go on, it takes the reason instead.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_uint};

use super::sys;
use crate::header::Undeclared;

const LONGEST_MESSAGE: usize = 512;

thread_local! {
    static CAPTURED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

unsafe extern "C" {
    /// The ABIs that Tutti runs on pass a `va_list` as a pointer.
    fn vsnprintf(into: *mut c_char, room: usize, format: *const c_char, arguments: Undeclared) -> c_int;
}

/// Keeps the warnings and errors of this thread from being printed. The first is added to a failure.
pub(super) fn quietly<T>(action: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let outer = CAPTURED.replace(Some(Vec::new()));
    let result = action();
    let messages = CAPTURED.replace(outer).unwrap_or_default();
    result.map_err(|cause| match messages.first() {
        Some(reason) => format!("{cause} ({reason})"),
        None => cause,
    })
}

pub(super) unsafe extern "C" fn capture(
    _file: *const c_char,
    _line: c_uint,
    _function: *const c_char,
    level: c_uint,
    _component: Undeclared,
    format: *const c_char,
    arguments: Undeclared,
) -> c_uint {
    let keep = |captured: &RefCell<Option<Vec<String>>>| {
        let mut captured = captured.try_borrow_mut().ok()?;
        let messages = captured.as_mut()?;
        let mut text = [0; LONGEST_MESSAGE];
        // SAFETY: the logger passes a format with its arguments, and the text ends in a zero within its room.
        let message = unsafe {
            vsnprintf(text.as_mut_ptr(), text.len(), format, arguments);
            CStr::from_ptr(text.as_ptr())
        };
        messages.push(message.to_string_lossy().trim().replace('\n', " "));
        Some(())
    };
    let is_wanted = level == sys::UCS_LOG_LEVEL_ERROR || level == sys::UCS_LOG_LEVEL_WARN;
    if is_wanted && CAPTURED.try_with(keep) == Ok(Some(())) {
        sys::UCS_LOG_FUNC_RC_STOP
    } else {
        sys::UCS_LOG_FUNC_RC_CONTINUE
    }
}
