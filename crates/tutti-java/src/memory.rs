//! Native memory, and copies between it and Java's arrays.

use std::ffi::c_void;
use std::ptr::{self, null_mut};

use jni_sys::{JNI_ABORT, JNIEnv, jclass, jlong, jobject};

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_allocate(_: *mut JNIEnv, _: jclass, len: usize) -> *mut c_void {
    libc::malloc(len.max(1))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_release(_: *mut JNIEnv, _: jclass, address: *mut c_void) {
    libc::free(address);
}

/// Gives `work` the address of an array's elements. It is not called if Java is out of memory, which then throws.
unsafe fn with_elements(env: *mut JNIEnv, array: jobject, writes: bool, work: impl FnOnce(*mut u8)) {
    let elements = jni!(env, GetPrimitiveArrayCritical, array, null_mut());
    if !elements.is_null() {
        work(elements.cast());
        jni!(env, ReleasePrimitiveArrayCritical, array, elements, if writes { 0 } else { JNI_ABORT });
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_copyFromArray(
    env: *mut JNIEnv,
    _: jclass,
    array: jobject,
    offset: usize,
    address: *mut u8,
    len: usize,
) {
    with_elements(env, array, false, |elements| ptr::copy(elements.add(offset), address, len));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_copyToArray(
    env: *mut JNIEnv,
    _: jclass,
    array: jobject,
    offset: usize,
    address: *const u8,
    len: usize,
) {
    with_elements(env, array, true, |elements| ptr::copy(address, elements.add(offset), len));
}

/// Stores in the array only those bytes at `after` that differ from the ones at `before`.
#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_copyChangesToArray(
    env: *mut JNIEnv,
    _: jclass,
    array: jobject,
    offset: usize,
    before: *const u8,
    after: *const u8,
    len: usize,
) {
    with_elements(env, array, true, |elements| {
        for index in 0..len {
            let byte = after.add(index).read();
            if byte != before.add(index).read() {
                elements.add(offset + index).write(byte);
            }
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_copy(_: *mut JNIEnv, _: jclass, from: *const u8, to: *mut u8, len: usize) {
    ptr::copy(from, to, len);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_address(env: *mut JNIEnv, _: jclass, buffer: jobject) -> *mut c_void {
    jni!(env, GetDirectBufferAddress, buffer)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_wrap(env: *mut JNIEnv, _: jclass, address: *mut c_void, len: jlong) -> jobject {
    jni!(env, NewDirectByteBuffer, address, len)
}

/// The object that a direct buffer is a slice or a view of, or null. OpenJDK has it, but does not show it to Java code.
#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_parent(env: *mut JNIEnv, _: jclass, buffer: jobject) -> jobject {
    let class = jni!(env, GetObjectClass, buffer);
    let method = jni!(env, GetMethodID, class, c"attachment".as_ptr(), c"()Ljava/lang/Object;".as_ptr());
    if method.is_null() {
        jni!(env, ExceptionClear);
        return null_mut();
    }
    jni!(env, CallObjectMethodA, buffer, method, ptr::null())
}
