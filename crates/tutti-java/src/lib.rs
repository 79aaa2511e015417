//! The native half of the Java bindings: memory, and a way to call the C interface by name.
//!
//! `Native.java` declares these functions and keeps their contracts. No other class can reach them.
#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use std::ffi::{CStr, c_void};
use std::ptr::{self, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use jni_sys::{JNI_VERSION_1_6, JNIEnv, JavaVM, jclass, jlong, jobject, jvalue};

static MACHINE: AtomicPtr<JavaVM> = AtomicPtr::new(null_mut());
static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static CLASS: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

macro_rules! jni {
    ($object:expr, $function:ident $(, $argument:expr)*) => {
        (**$object).$function.expect("every JVM has it")($object $(, $argument)*)
    };
}

unsafe fn with_text<T>(env: *mut JNIEnv, text: jobject, work: impl FnOnce(&CStr) -> T) -> T {
    let letters = jni!(env, GetStringUTFChars, text, null_mut());
    let result = work(CStr::from_ptr(letters));
    jni!(env, ReleaseStringUTFChars, text, letters);
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_open(env: *mut JNIEnv, class: jclass, path: jobject) -> bool {
    jni!(env, GetJavaVM, MACHINE.as_ptr());
    CLASS.store(jni!(env, NewGlobalRef, class).cast(), Relaxed);
    LIBRARY.store(with_text(env, path, |path| libc::dlopen(path.as_ptr(), libc::RTLD_NOW)), Relaxed);
    !LIBRARY.load(Relaxed).is_null()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_find(env: *mut JNIEnv, _: jclass, name: jobject) -> usize {
    with_text(env, name, |name| libc::dlsym(LIBRARY.load(Relaxed), name.as_ptr()).expose_provenance())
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
    let mut words = [0; 13];
    jni!(env, GetLongArrayRegion, arguments, 0, jni!(env, GetArrayLength, arguments).min(13), words.as_mut_ptr());
    let [a, b, c, d, e, f, g, h, i, j, k, l, m] = words;
    std::mem::transmute::<*const (), extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W) -> i32>(function)(
        a, b, c, d, e, f, g, h, i, j, k, l, m,
    )
}

#[unsafe(no_mangle)]
extern "C" fn Java_mpi_Native_measure(_: *mut JNIEnv, _: jclass, function: extern "C" fn() -> f64) -> f64 {
    function()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_allocate(_: *mut JNIEnv, _: jclass, len: usize) -> *mut c_void {
    libc::malloc(len.max(1))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_release(_: *mut JNIEnv, _: jclass, address: *mut c_void) {
    libc::free(address);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_copy(
    env: *mut JNIEnv,
    _: jclass,
    array: jobject,
    offset: usize,
    address: *mut u8,
    len: usize,
    to_array: bool,
) {
    let elements = jni!(env, GetPrimitiveArrayCritical, array, null_mut());
    if !elements.is_null() {
        let part = elements.cast::<u8>().add(offset);
        if to_array {
            ptr::copy(address, part, len)
        } else {
            ptr::copy(part, address, len)
        }
        jni!(env, ReleasePrimitiveArrayCritical, array, elements, if to_array { 0 } else { jni_sys::JNI_ABORT });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_address(env: *mut JNIEnv, _: jclass, buffer: jobject) -> *mut c_void {
    jni!(env, GetDirectBufferAddress, buffer)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_wrap(env: *mut JNIEnv, _: jclass, address: *mut c_void, len: jlong) -> jobject {
    jni!(env, NewDirectByteBuffer, address, len)
}

#[unsafe(no_mangle)]
extern "C" fn Java_mpi_Native_reducer(_: *mut JNIEnv, _: jclass) -> *const () {
    reduce as *const ()
}

/// A user's operation runs only in a thread that is in a call, and so is one of Java's.
unsafe extern "C" fn reduce(input: jlong, inout: jlong, count: &i32, datatype: &jlong) {
    let (mut env, class) = (null_mut(), CLASS.load(Relaxed).cast());
    jni!(MACHINE.load(Relaxed), GetEnv, &mut env, JNI_VERSION_1_6);
    let env = env.cast::<JNIEnv>();
    let method = jni!(env, GetStaticMethodID, class, c"reduce".as_ptr(), c"(JJIJ)V".as_ptr());
    let arguments = [jvalue { j: input }, jvalue { j: inout }, jvalue { i: *count }, jvalue { j: *datatype }];
    jni!(env, CallStaticVoidMethodA, class, method, arguments.as_ptr());
}
