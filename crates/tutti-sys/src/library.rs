//! Other people's libraries, which are opened on first need.

use std::ffi::{CStr, CString, c_void};
use std::ptr::NonNull;

/// It is never unloaded: its threads and thread destructors may outlive any use of it.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

// SAFETY: the loader's handles belong to no thread.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// Fails with the loader's own words.
    pub fn open(name: &str) -> Result<Library, String> {
        let name = CString::new(name).map_err(|cause| cause.to_string())?;
        // SAFETY: the name is a C string, and after a failure so is the message.
        unsafe {
            let handle = NonNull::new(libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_NODELETE));
            handle.map(Library).ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into())
        }
    }

    /// # Safety
    /// `T` is a pointer to the function or variable of that name.
    pub unsafe fn symbol<T: Copy>(self, name: &str) -> Result<T, String> {
        const { assert!(size_of::<T>() == size_of::<usize>()) };
        let text = CString::new(name).map_err(|cause| cause.to_string())?;
        // SAFETY: the handle is open for ever, and the caller vouches for the type.
        unsafe {
            let address = NonNull::new(libc::dlsym(self.0.as_ptr(), text.as_ptr()));
            address.map(|address| std::mem::transmute_copy(&address)).ok_or_else(|| format!("it has no {name}"))
        }
    }
}

/// Runs a library's start-up, and then takes back the handlers that it has installed for fatal signals.
pub fn keeping_signals<T>(start: impl FnOnce() -> T) -> T {
    let signals = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT, libc::SIGFPE, libc::SIGINT, libc::SIGTERM];
    // SAFETY: all zeroes is a valid action, and only what the kernel has reported is put back.
    unsafe {
        let mut saved: [libc::sigaction; 7] = std::mem::zeroed();
        signals.iter().zip(&mut saved).for_each(|(signal, old)| _ = libc::sigaction(*signal, std::ptr::null(), old));
        let result = start();
        signals.iter().zip(&saved).for_each(|(signal, old)| _ = libc::sigaction(*signal, old, std::ptr::null_mut()));
        result
    }
}

/// Declares a table of a library's functions, with a `load` that finds them all.
#[macro_export]
macro_rules! library_functions {
    (struct $table:ident { $($name:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        struct $table {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            fn load(library: $crate::Library) -> std::result::Result<$table, String> {
                // SAFETY: the signatures are those of the library's header.
                unsafe { Ok($table { $($name: library.symbol(stringify!($name))?,)* }) }
            }
        }
    };
}
