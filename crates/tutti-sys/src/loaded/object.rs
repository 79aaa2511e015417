//! Goes through the loader's list of objects.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::slice;

use libc::{Elf64_Phdr, PT_LOAD, dl_phdr_info};

/// The program, or a shared library. It stays mapped while it is being visited, but may not have been relocated yet.
pub struct LoadedObject<'a>(&'a dl_phdr_info);

/// Visits the objects in the order in which they were loaded, until there is a result. The loader's list is locked
/// meanwhile, so `visit` must not call `dlopen` or `dlsym`.
pub fn find<T>(mut visit: impl FnMut(&LoadedObject) -> Option<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(&LoadedObject) -> bool;

    unsafe extern "C" fn call(info: *mut dl_phdr_info, _size: usize, step: *mut c_void) -> c_int {
        // SAFETY: the loader passes a description, and the pointer that it was given.
        unsafe { (*step.cast::<Step>())(&LoadedObject(&*info)) }.into()
    }

    let mut found = None;
    let mut step: Step = &mut |object| {
        found = visit(object);
        found.is_some()
    };
    // SAFETY: `call` gets the `Step` that it expects.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut step).cast()) };
    found
}

/// As [`find`], for all objects.
pub fn for_each(mut visit: impl FnMut(&LoadedObject)) {
    find::<()>(|object| {
        visit(object);
        None
    });
}

/// The path of the first library whose file name starts so.
pub fn path_of(name: &str) -> Option<String> {
    find(|object| {
        let path = object.path().to_string_lossy();
        if path.rsplit('/').next()?.starts_with(name) { Some(path.into_owned()) } else { None }
    })
}

/// How many objects have ever been loaded. Asking takes a lock of the loader, and about a hundred instructions.
pub(super) fn load_count() -> u64 {
    find(|object| Some(object.0.dlpi_adds)).unwrap_or(0)
}

/// A number that rises whenever an object is loaded or unloaded.
pub fn generation() -> u64 {
    find(|object| Some(object.generation())).unwrap_or(0)
}

impl LoadedObject<'_> {
    /// What [`generation`] is during this visit.
    pub fn generation(&self) -> u64 {
        self.0.dlpi_adds + self.0.dlpi_subs
    }

    /// From its first byte to its last.
    pub fn addresses(&self) -> Range<usize> {
        let mut segments = self.segments(PT_LOAD).map(|segment| self.addresses_of(segment));
        let first = segments.next().unwrap_or_default();
        first.start..segments.last().map_or(first.end, |last| last.end)
    }

    /// It is empty for the program.
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader gives each object a name.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    /// What is added to an address in its file.
    pub(super) fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    pub(super) fn segments(&self, kind: u32) -> impl Iterator<Item = &Elf64_Phdr> {
        // SAFETY: the loader describes the program headers of a mapped object.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind)
    }

    pub(super) fn addresses_of(&self, segment: &Elf64_Phdr) -> Range<usize> {
        let start = self.base().wrapping_add(segment.p_vaddr as usize);
        start..start + segment.p_memsz as usize
    }
}
