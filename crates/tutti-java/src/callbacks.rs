//! The functions that MPI calls back: reductions, and those that copy and delete attributes.
//!
//! They run only in a thread that is in a call of MPI, and so is one of Java's.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use jni_sys::{JNI_VERSION_1_6, JNIEnv, JavaVM, jclass, jlong, jobject, jvalue};

static MACHINE: AtomicPtr<JavaVM> = AtomicPtr::new(null_mut());
static NATIVE_CLASS: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

pub(crate) unsafe fn prepare(env: *mut JNIEnv, native_class: jclass) {
    jni!(env, GetJavaVM, MACHINE.as_ptr());
    NATIVE_CLASS.store(jni!(env, NewGlobalRef, native_class).cast(), Relaxed);
}

unsafe fn this_threads_env() -> *mut JNIEnv {
    let mut env = null_mut();
    jni!(MACHINE.load(Relaxed), GetEnv, &mut env, JNI_VERSION_1_6);
    env.cast()
}

#[unsafe(no_mangle)]
extern "C" fn Java_mpi_Native_reduceFunction(_: *mut JNIEnv, _: jclass) -> *const () {
    reduce as *const ()
}

unsafe extern "C" fn reduce(input: jlong, inout: jlong, count: &i32, datatype: &jlong) {
    let env = this_threads_env();
    // `Native.reduce` catches everything, but the JVM may have failed to call it, as for lack of stack. That exception
    // stays pending, and is thrown when the call of MPI returns.
    if jni!(env, ExceptionCheck) != 0 {
        return;
    }
    let class = NATIVE_CLASS.load(Relaxed).cast();
    let method = jni!(env, GetStaticMethodID, class, c"reduce".as_ptr(), c"(JJIJ)V".as_ptr());
    let arguments = [jvalue { j: input }, jvalue { j: inout }, jvalue { i: *count }, jvalue { j: *datatype }];
    jni!(env, CallStaticVoidMethodA, class, method, arguments.as_ptr());
    jni!(env, ExceptionCheck);
}

/// The value of an attribute is a global reference, which the attribute owns.
#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_newReference(env: *mut JNIEnv, _: jclass, object: jobject) -> jobject {
    jni!(env, NewGlobalRef, object)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_deleteReference(env: *mut JNIEnv, _: jclass, reference: jobject) {
    jni!(env, DeleteGlobalRef, reference);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn Java_mpi_Native_dereference(env: *mut JNIEnv, _: jclass, reference: jobject) -> jobject {
    jni!(env, NewLocalRef, reference)
}

#[unsafe(no_mangle)]
extern "C" fn Java_mpi_Native_copyAttributeFunction(_: *mut JNIEnv, _: jclass) -> *const () {
    copy_attribute as *const ()
}

#[unsafe(no_mangle)]
extern "C" fn Java_mpi_Native_deleteAttributeFunction(_: *mut JNIEnv, _: jclass) -> *const () {
    delete_attribute as *const ()
}

unsafe extern "C" fn copy_attribute(
    _object: usize,
    _key: i32,
    _state: usize,
    value: jobject,
    copy: *mut jobject,
    keep: *mut i32,
) -> i32 {
    let env = this_threads_env();
    copy.write(jni!(env, NewGlobalRef, value));
    keep.write(1);
    0
}

unsafe extern "C" fn delete_attribute(_object: usize, _key: i32, value: jobject, _state: usize) -> i32 {
    let env = this_threads_env();
    // C code in the process may finalize from a thread that Java does not know.
    if !env.is_null() {
        jni!(env, DeleteGlobalRef, value);
    }
    0
}
