//! The entry points that the loader calls, one at a time.

use core::ffi::{CStr, c_char, c_int, c_long, c_uint};

use crate::process::{Process, Strings};
use crate::text::Text;
use crate::{libraries, static_tls};

/// The name is as the program gave it, before any search.
const LA_SER_ORIG: c_uint = 1;
/// The loader has finished adding objects.
const LA_ACT_CONSISTENT: c_uint = 0;

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    l_addr: usize,
    l_name: *const c_char,
}

struct State {
    /// Until the libraries that the program starts with are loaded.
    starting: Option<Process>,
    /// The thread-local data of those libraries, so far.
    tls_bytes: u64,
    folder: Option<Text>,
    /// The last path that was given to the loader, which copies it before it asks again.
    answer: Option<Text>,
}

static mut STATE: State = State { starting: None, tls_bytes: 0, folder: None, answer: None };

/// # Safety
/// Only the entry points call it, once each. The loader's lock keeps them apart.
unsafe fn state<'a>() -> &'a mut State {
    let state = &raw mut STATE;
    // SAFETY: no other reference is alive.
    unsafe { &mut *state }
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, Strings, Strings) = start;

unsafe extern "C" fn start(_: c_int, arguments: Strings, environment: Strings) {
    // SAFETY: this is an entry point.
    let state = unsafe { state() };
    // SAFETY: glibc passes a constructor the initial lists, and `la_activity` drops them before the program runs.
    let process = unsafe { Process::new(arguments, environment) };
    state.folder = libraries::own_folder(&process);
    state.starting = Some(process);
}

/// glibc 2.35 has brought version 2, which differs only in entry points that are not here. On aarch64 it refuses version 1.
#[unsafe(no_mangle)]
extern "C" fn la_version(offered: c_uint) -> c_uint {
    offered.min(2)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _: *mut usize, stage: c_uint) -> *const c_char {
    // SAFETY: this is an entry point.
    let state = unsafe { state() };
    let Some(folder) = state.folder.as_ref().filter(|_| stage == LA_SER_ORIG) else { return name };
    // SAFETY: the loader passes a C string.
    let wanted = unsafe { CStr::from_ptr(name) };
    match libraries::replacement(folder, wanted.to_bytes()) {
        Some(path) => state.answer.insert(path).as_c_str().as_ptr(),
        None => name,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(object: *const LinkMap, _: c_long, _: *mut usize) -> c_uint {
    // SAFETY: this is an entry point.
    let state = unsafe { state() };
    // SAFETY: the loader passes an object with its name, which is empty for the program itself.
    let path = unsafe { CStr::from_ptr((*object).l_name) };
    if let Some(process) = &state.starting
        && !path.is_empty()
        && let Some(size) = static_tls::size_in(path)
    {
        state.tls_bytes += size;
        static_tls::make_room(process, state.tls_bytes);
    }
    0 // no binding of a symbol is of interest
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_activity(_: *mut usize, activity: c_uint) {
    if activity == LA_ACT_CONSISTENT {
        // SAFETY: this is an entry point.
        unsafe { state() }.starting = None;
    }
}
