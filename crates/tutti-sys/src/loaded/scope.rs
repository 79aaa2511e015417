//! Questions and requests to the loader itself. Each waits until no other thread is loading anything.

use std::ffi::CString;
use std::ptr;

use libc::{RTLD_LAZY, RTLD_NODELETE, RTLD_NOLOAD};

use super::object::find;

/// What a symbol is in the program, its libraries and those opened with `RTLD_GLOBAL`, or 0.
pub fn global_definition(name: &[u8]) -> usize {
    let Ok(name) = CString::new(name) else { return 0 };
    // SAFETY: the program is always open, and the name is a C string.
    unsafe {
        let program = libc::dlopen(ptr::null(), RTLD_LAZY);
        let address = libc::dlsym(program, name.as_ptr());
        // This also forgets the error, which is none of the program's.
        libc::dlclose(program);
        address.expose_provenance()
    }
}

/// Keeps `dlclose` from unloading the object that has an address.
pub fn keep_loaded(address: usize) {
    let path = find(|object| if object.addresses().contains(&address) { Some(object.path().to_owned()) } else { None });
    if let Some(path) = path.filter(|path| !path.is_empty()) {
        // SAFETY: the path is a C string, and nothing new is loaded.
        unsafe { libc::dlopen(path.as_ptr(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) };
    }
}
