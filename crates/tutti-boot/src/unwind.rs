//! The stack of the present thread, as bare addresses.

use std::ffi::{c_int, c_void};

pub(crate) const MAX_FRAMES: usize = 48;

// What a step tells the unwinder.
const URC_NO_REASON: c_int = 0;
const URC_NORMAL_STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: &mut c_int) -> usize;
}

pub(crate) struct Frame {
    /// Where the function goes on.
    pub address: usize,
    /// Whether a signal has stopped it there. Otherwise it has made a call just before.
    pub is_interrupted: bool,
}

struct Walk<'a> {
    visit: &'a mut dyn FnMut(Frame),
    depth: usize,
}

/// The return addresses of the present thread, innermost first.
pub fn backtrace() -> Vec<usize> {
    let mut addresses = Vec::new();
    walk(&mut |frame| addresses.push(frame.address));
    addresses
}

/// Visits each frame, innermost first. It allocates nothing.
pub(crate) fn walk(visit: &mut dyn FnMut(Frame)) {
    let mut walk = Walk { visit, depth: 0 };
    // SAFETY: `step` gets the `Walk` that it expects, which outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
}

unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
    let mut is_interrupted = 0;
    // SAFETY: the unwinder passes its own context.
    let address = unsafe { _Unwind_GetIPInfo(context, &mut is_interrupted) };
    // SAFETY: it passes on the pointer that it was given.
    let walk = unsafe { &mut *walk.cast::<Walk>() };
    (walk.visit)(Frame { address, is_interrupted: is_interrupted != 0 });
    walk.depth += 1;
    if walk.depth < MAX_FRAMES { URC_NO_REASON } else { URC_NORMAL_STOP }
}
