//! Opens the library with the standard ABI, and calls its functions.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use jni_sys::{JNIEnv, jclass, jlong, jobject};

/// `MPI_Rget_accumulate` has the most parameters.
const MOST_WORDS: usize = 13;

static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// Gives null, with an exception pending, if Java is out of memory.
unsafe fn with_text(env: *mut JNIEnv, text: jobject, work: impl FnOnce(&CStr) -> *mut c_void) -> *mut c_void {
    let letters = jni!(env, GetStringUTFChars, text, null_mut());
    if letters.is_null() {
        return null_mut();
    }
    let result = work(CStr::from_ptr(letters));
    jni!(env, ReleaseStringUTFChars, text, letters);
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_open(env: *mut JNIEnv, class: jclass, path: jobject) -> bool {
    crate::callbacks::prepare(env, class);
    let library = with_text(env, path, |path| libc::dlopen(path.as_ptr(), libc::RTLD_NOW));
    LIBRARY.store(library, Relaxed);
    !library.is_null()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_find(env: *mut JNIEnv, _: jclass, name: jobject) -> *mut c_void {
    with_text(env, name, |name| libc::dlsym(LIBRARY.load(Relaxed), name.as_ptr()))
}

/// Every parameter of the C interface fits a word, and a function ignores the words that it does not have.
#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_invoke(
    env: *mut JNIEnv,
    _: jclass,
    function: *const (),
    arguments: jobject,
) -> i32 {
    type W = jlong;
    type Function = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W) -> i32;
    let mut words = [0; MOST_WORDS];
    let count = jni!(env, GetArrayLength, arguments).min(MOST_WORDS as i32);
    jni!(env, GetLongArrayRegion, arguments, 0, count, words.as_mut_ptr());
    // The call may come back into Java, which JNI allows only after a check.
    if jni!(env, ExceptionCheck) != 0 {
        return 0;
    }
    let [a, b, c, d, e, f, g, h, i, j, k, l, m] = words;
    std::mem::transmute::<*const (), Function>(function)(a, b, c, d, e, f, g, h, i, j, k, l, m)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_measure(
    _: *mut JNIEnv,
    _: jclass,
    function: unsafe extern "C" fn() -> f64,
) -> f64 {
    function()
}
