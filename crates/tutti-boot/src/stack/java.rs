//! Java's frames, through JNI.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use jni_sys::{JNI_OK, JNI_VERSION_1_8, JNIEnv, JavaVM, jint, jmethodID, jobject};
use tutti_sys::{Library, library_functions};

use super::frames::{Collect, ScriptFrame};

library_functions! {
    struct Functions {
        JNI_GetCreatedJavaVMs(*mut *mut JavaVM, jint, *mut jint) -> jint;
    }
}

/// Calls a function of JNI's table.
macro_rules! jni {
    ($object:expr, $function:ident $(, $argument:expr)*) => {
        (**$object).$function.expect("every JVM has it")($object $(, $argument)*)
    };
}

/// Room for the references of a whole stack.
const LOCAL_REFERENCES: jint = 1024;
const GIVES_STRING: &CStr = c"()Ljava/lang/String;";

pub(crate) struct Java {
    machine: *mut JavaVM,
    /// A global reference.
    main_thread: jobject,
}

// SAFETY: a machine and a global reference serve any thread.
unsafe impl Send for Java {}
// SAFETY: as above.
unsafe impl Sync for Java {}

impl Java {
    /// `None` unless this thread is one of a JVM's.
    pub(super) fn find() -> Option<Java> {
        let functions = Functions::load(&Library::program()).ok()?;
        let mut java = Java { machine: null_mut(), main_thread: null_mut() };
        let mut count = 0;
        // SAFETY: there is room for one machine.
        if unsafe { (functions.JNI_GetCreatedJavaVMs)(&mut java.machine, 1, &mut count) } != JNI_OK || count == 0 {
            return None;
        }
        let scope = Scope::new(java.machine)?;
        // SAFETY: the thread is a live reference.
        java.main_thread = unsafe { jni!(scope.0, NewGlobalRef, scope.current_thread()?) };
        Some(java)
    }

    pub(super) fn own_stack(&self, collect: Collect) -> Vec<ScriptFrame> {
        let Some(scope) = Scope::new(self.machine) else { return Vec::new() };
        scope.current_thread().and_then(|thread| scope.stack_of(thread, collect)).unwrap_or_default()
    }

    /// For a thread that is none of the JVM's.
    pub(super) fn main_stack(&self, collect: Collect) -> Vec<ScriptFrame> {
        let mut environment = null_mut();
        // SAFETY: any thread may attach itself, and it has no reference left when it detaches.
        unsafe {
            if jni!(self.machine, AttachCurrentThreadAsDaemon, &mut environment, null_mut()) != JNI_OK {
                return Vec::new();
            }
            let stack = Scope::new(self.machine).and_then(|scope| scope.stack_of(self.main_thread, collect));
            jni!(self.machine, DetachCurrentThread);
            stack.unwrap_or_default()
        }
    }
}

/// A frame of local references. All objects that its methods take and give are live references.
struct Scope(*mut JNIEnv);

impl Scope {
    /// `None` in a thread that is not attached, or that has an exception pending.
    fn new(machine: *mut JavaVM) -> Option<Scope> {
        let mut environment = null_mut();
        // SAFETY: the machine is the JVM's, and the environment is used only if it has given one.
        unsafe {
            if jni!(machine, GetEnv, &mut environment, JNI_VERSION_1_8) != JNI_OK {
                return None;
            }
            let environment: *mut JNIEnv = environment.cast();
            let is_open =
                jni!(environment, ExceptionCheck) == 0 && jni!(environment, PushLocalFrame, LOCAL_REFERENCES) == JNI_OK;
            is_open.then(|| Scope(environment))
        }
    }

    /// The result of the last call, unless that has thrown or has given null.
    fn checked<T>(&self, result: *mut T) -> Option<*mut T> {
        // SAFETY: it may be called at any time.
        let has_thrown = unsafe { jni!(self.0, ExceptionCheck) } != 0;
        (!has_thrown && !result.is_null()).then_some(result)
    }

    fn current_thread(&self) -> Option<jobject> {
        // SAFETY: the method has this signature.
        unsafe {
            let class = self.checked(jni!(self.0, FindClass, c"java/lang/Thread".as_ptr()))?;
            let signature = c"()Ljava/lang/Thread;".as_ptr();
            let method = self.checked(jni!(self.0, GetStaticMethodID, class, c"currentThread".as_ptr(), signature))?;
            self.checked(jni!(self.0, CallStaticObjectMethodA, class, method, null()))
        }
    }

    fn method(&self, object: jobject, name: &CStr, signature: &CStr) -> Option<jmethodID> {
        // SAFETY: the object is live.
        unsafe {
            let class = jni!(self.0, GetObjectClass, object);
            self.checked(jni!(self.0, GetMethodID, class, name.as_ptr(), signature.as_ptr()))
        }
    }

    /// The signature is that of a method without parameters that gives an object.
    fn call(&self, object: jobject, name: &CStr, signature: &CStr) -> Option<jobject> {
        let method = self.method(object, name, signature)?;
        // SAFETY: the method is the object's, and needs no arguments.
        self.checked(unsafe { jni!(self.0, CallObjectMethodA, object, method, null()) })
    }

    fn text(&self, object: jobject, getter: &CStr) -> Option<String> {
        let string = self.call(object, getter, GIVES_STRING)?;
        // SAFETY: it is a string, whose letters are used only until they are released.
        unsafe {
            let letters = self.checked(jni!(self.0, GetStringUTFChars, string, null_mut()).cast_mut())?;
            let text = CStr::from_ptr(letters).to_string_lossy().into();
            jni!(self.0, ReleaseStringUTFChars, string, letters);
            Some(text)
        }
    }

    fn stack_of(&self, thread: jobject, collect: Collect) -> Option<Vec<ScriptFrame>> {
        let elements = self.call(thread, c"getStackTrace", c"()[Ljava/lang/StackTraceElement;")?;
        // SAFETY: it is an array.
        let len = unsafe { jni!(self.0, GetArrayLength, elements) };
        Some(collect(&mut (0..len).map_while(|index| self.frame(elements, index))))
    }

    fn frame(&self, elements: jobject, index: jint) -> Option<ScriptFrame> {
        // SAFETY: it is an array of objects.
        let element = self.checked(unsafe { jni!(self.0, GetObjectArrayElement, elements, index) })?;
        let function = format!("{}.{}", self.text(element, c"getClassName")?, self.text(element, c"getMethodName")?);
        let get_line = self.method(element, c"getLineNumber", c"()I")?;
        // SAFETY: the method is the element's, and gives an `int`.
        let line = unsafe { jni!(self.0, CallIntMethodA, element, get_line, null()) };
        self.checked(element)?;
        let file = self.text(element, c"getFileName").unwrap_or_default();
        Some(ScriptFrame { function, file, line: line.try_into().unwrap_or(0) })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        // SAFETY: `new` has pushed the frame, and any exception is from within it.
        unsafe {
            jni!(self.0, ExceptionClear);
            jni!(self.0, PopLocalFrame, null_mut());
        }
    }
}
