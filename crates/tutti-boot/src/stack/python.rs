//! Python's frames, through its C interface as all versions since 3.4 have it.

use std::ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::{Library, library_functions};

use super::frames::{Collect, ScriptFrame};

type Raw = *mut c_void;

library_functions! {
    struct Functions {
        Py_IsInitialized() -> c_int;
        Py_IncRef(Raw);
        Py_DecRef(Raw);
        PyGILState_GetThisThreadState() -> Raw;
        PyGILState_Check() -> c_int;
        PyGILState_Ensure() -> c_int;
        PyGILState_Release(c_int);
        PyErr_Fetch(*mut Raw, *mut Raw, *mut Raw);
        PyErr_Restore(Raw, Raw, Raw);
        PyErr_Clear();
        PyEval_GetFrame() -> Raw;
        PySys_GetObject(*const c_char) -> Raw;
        PyImport_ImportModule(*const c_char) -> Raw;
        PyObject_GetAttrString(Raw, *const c_char) -> Raw;
        PyObject_GetItem(Raw, Raw) -> Raw;
        PyObject_CallObject(Raw, Raw) -> Raw;
        PyTuple_New(isize) -> Raw;
        PyTuple_SetItem(Raw, isize, Raw) -> c_int;
        PyLong_FromUnsignedLong(c_ulong) -> Raw;
        PyLong_AsLong(Raw) -> c_long;
        PyUnicode_AsUTF8(Raw) -> *const c_char;
        PyCFunction_NewEx(*const MethodDefinition, Raw, Raw) -> Raw;
    }
}

/// `PyMethodDef`
#[repr(C)]
struct MethodDefinition {
    name: *const c_char,
    function: extern "C" fn(Raw, Raw) -> Raw,
    flags: c_int,
    documentation: *const c_char,
}

const METH_NOARGS: c_int = 4;
const AT_EXIT: &MethodDefinition =
    &MethodDefinition { name: c"tutti_at_exit".as_ptr(), function: at_exit, flags: METH_NOARGS, documentation: null() };

static HAS_UNCAUGHT_EXCEPTION: AtomicBool = AtomicBool::new(false);

pub(crate) struct Python {
    functions: Functions,
    pub(super) main_thread: c_ulong,
}

pub(super) fn has_uncaught_exception() -> bool {
    HAS_UNCAUGHT_EXCEPTION.load(Relaxed)
}

/// As `threading.get_ident` gives it.
pub(super) fn this_thread() -> c_ulong {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as c_ulong }
}

/// Python keeps the exception that has ended a script in `sys`, which is gone by the time that bindings finalize MPI.
extern "C" fn at_exit(_: Raw, _: Raw) -> Raw {
    let functions = Functions::load(&Library::program()).expect("they were there when this was registered");
    let locked = Locked::new(&functions).expect("Python runs, since it has called this");
    let is_interactive = locked.of_sys(c"ps1").is_some();
    HAS_UNCAUGHT_EXCEPTION.store(locked.of_sys(c"last_value").is_some() && !is_interactive, Relaxed);
    // SAFETY: this thread has the lock.
    unsafe { (functions.PyLong_FromUnsignedLong)(0) }
}

impl Python {
    /// `None` unless Python runs in this process.
    pub(super) fn find() -> Option<Python> {
        let python = Python { functions: Functions::load(&Library::program()).ok()?, main_thread: this_thread() };
        if python.has_this_thread() {
            Locked::new(&python.functions)?.register_at_exit();
        }
        python.is_running().then_some(python)
    }

    fn is_running(&self) -> bool {
        // SAFETY: it may be called at any time.
        unsafe { (self.functions.Py_IsInitialized)() != 0 }
    }

    fn has_this_thread(&self) -> bool {
        // SAFETY: it needs no lock.
        self.is_running() && !unsafe { (self.functions.PyGILState_GetThisThreadState)() }.is_null()
    }

    pub(super) fn must_wait_for_lock(&self) -> bool {
        // SAFETY: it needs no lock.
        self.has_this_thread() && unsafe { (self.functions.PyGILState_Check)() } == 0
    }

    pub(super) fn own_stack(&self, collect: Collect) -> Vec<ScriptFrame> {
        let locked = if self.has_this_thread() { Locked::new(&self.functions) } else { None };
        let Some(locked) = locked else { return Vec::new() };
        // SAFETY: this thread has the lock, and the result is a borrowed reference or null.
        let innermost = unsafe { locked.borrowed((self.functions.PyEval_GetFrame)()) };
        collect(&mut frames_from(innermost))
    }

    pub(super) fn stack_of(&self, thread: c_ulong, collect: Collect) -> Vec<ScriptFrame> {
        let Some(locked) = Locked::new(&self.functions) else { return Vec::new() };
        collect(&mut frames_from(locked.innermost_frame_of(thread)))
    }
}

fn frames_from(mut frame: Option<Object<'_>>) -> impl Iterator<Item = ScriptFrame> {
    std::iter::from_fn(move || {
        let present = frame.take()?;
        let code = present.attribute(c"f_code")?;
        frame = present.attribute(c"f_back");
        Some(ScriptFrame {
            function: code.attribute(c"co_name")?.text()?,
            file: code.attribute(c"co_filename")?.text()?,
            line: present.attribute(c"f_lineno")?.number().try_into().unwrap_or(0),
        })
    })
}

/// The global interpreter lock. The exception that was pending is put back with it.
struct Locked<'a> {
    functions: &'a Functions,
    state: c_int,
    exception: [Raw; 3],
}

impl<'a> Locked<'a> {
    /// `None` if Python does not run.
    fn new(functions: &'a Functions) -> Option<Locked<'a>> {
        // SAFETY: any thread may take the lock while Python runs.
        unsafe {
            if (functions.Py_IsInitialized)() == 0 {
                return None;
            }
            let mut locked = Locked { functions, state: (functions.PyGILState_Ensure)(), exception: [null_mut(); 3] };
            let [kind, value, traceback] = &mut locked.exception;
            (functions.PyErr_Fetch)(kind, value, traceback);
            Some(locked)
        }
    }

    /// # Safety
    /// `raw` is a new reference, or null after an error.
    unsafe fn owned(&self, raw: Raw) -> Option<Object<'_>> {
        // SAFETY: this thread has the lock.
        unsafe { (self.functions.PyErr_Clear)() };
        Some(Object { raw: NonNull::new(raw)?, locked: self })
    }

    /// # Safety
    /// `raw` is an object, or null.
    unsafe fn borrowed(&self, raw: Raw) -> Option<Object<'_>> {
        // SAFETY: the caller's promise, and `Py_IncRef` accepts null.
        unsafe {
            (self.functions.Py_IncRef)(raw);
            self.owned(raw)
        }
    }

    fn of_sys(&self, name: &CStr) -> Option<Object<'_>> {
        // SAFETY: the result is a borrowed reference, or null.
        unsafe { self.borrowed((self.functions.PySys_GetObject)(name.as_ptr())) }
    }

    fn innermost_frame_of(&self, thread: c_ulong) -> Option<Object<'_>> {
        let functions = self.functions;
        let current_frames = self.of_sys(c"_current_frames")?;
        // SAFETY: the arguments are live objects, and each result is a new reference or null.
        unsafe {
            let frames = self.owned((functions.PyObject_CallObject)(current_frames.raw.as_ptr(), null_mut()))?;
            let key = self.owned((functions.PyLong_FromUnsignedLong)(thread))?;
            self.owned((functions.PyObject_GetItem)(frames.raw.as_ptr(), key.raw.as_ptr()))
        }
    }

    fn register_at_exit(&self) -> Option<()> {
        let functions = self.functions;
        // SAFETY: as above. The definition is static, and the tuple takes over a reference of its own to the callback.
        unsafe {
            let register = self.owned((functions.PyImport_ImportModule)(c"atexit".as_ptr()))?.attribute(c"register")?;
            let callback = self.owned((functions.PyCFunction_NewEx)(AT_EXIT, null_mut(), null_mut()))?;
            let arguments = self.owned((functions.PyTuple_New)(1))?;
            (functions.Py_IncRef)(callback.raw.as_ptr());
            (functions.PyTuple_SetItem)(arguments.raw.as_ptr(), 0, callback.raw.as_ptr());
            self.owned((functions.PyObject_CallObject)(register.raw.as_ptr(), arguments.raw.as_ptr())).map(drop)
        }
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let [kind, value, traceback] = self.exception;
        // SAFETY: both undo what `new` has done.
        unsafe {
            (self.functions.PyErr_Restore)(kind, value, traceback);
            (self.functions.PyGILState_Release)(self.state);
        }
    }
}

/// A reference of our own, which ends before the lock does.
struct Object<'a> {
    raw: NonNull<c_void>,
    locked: &'a Locked<'a>,
}

impl<'a> Object<'a> {
    fn attribute(&self, name: &CStr) -> Option<Object<'a>> {
        // SAFETY: the result is a new reference, or null.
        unsafe { self.locked.owned((self.locked.functions.PyObject_GetAttrString)(self.raw.as_ptr(), name.as_ptr())) }
    }

    fn text(&self) -> Option<String> {
        // SAFETY: the result is null, or lives as long as the object.
        unsafe {
            let letters = (self.locked.functions.PyUnicode_AsUTF8)(self.raw.as_ptr());
            (!letters.is_null()).then(|| CStr::from_ptr(letters).to_string_lossy().into())
        }
    }

    /// -1 if it is none.
    fn number(&self) -> c_long {
        // SAFETY: it accepts any object.
        unsafe { (self.locked.functions.PyLong_AsLong)(self.raw.as_ptr()) }
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { (self.locked.functions.Py_DecRef)(self.raw.as_ptr()) }
    }
}
