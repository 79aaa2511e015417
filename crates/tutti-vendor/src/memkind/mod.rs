//! Special kinds of memory, from the memkind library.

mod sys;

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock};

use tutti_mem::Region;
use tutti_sys::Library;

struct Memkind {
    library: Library,
    functions: sys::Functions,
}

static MEMKIND: LazyLock<Option<Memkind>> = LazyLock::new(|| {
    // SAFETY: this is the system's memkind, which may be loaded at any time.
    let library = unsafe { Library::open("libmemkind.so.0") }.ok()?;
    let functions = sys::Functions::load(&library).ok()?;
    Some(Memkind { library, functions })
});

struct Block {
    functions: &'static sys::Functions,
    kind: sys::memkind_t,
    start: *mut c_void,
}

// SAFETY: it is only an address to free, which memkind allows on any thread.
unsafe impl Send for Block {}
// SAFETY: it has no methods.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this kind, and is freed once.
        unsafe { (self.functions.memkind_free)(self.kind, self.start) }
    }
}

/// `kind` is the end of the name of one of memkind's kinds, such as `HBW`. `None` if it has no such memory.
pub fn allocate(kind: &str, len: usize, alignment: usize) -> Option<Region> {
    if !sys::KINDS.contains(&kind) {
        return None;
    }
    let Memkind { library, functions } = MEMKIND.as_ref()?;
    // SAFETY: each of those names is a variable that holds a kind.
    let kind = unsafe { library.symbol::<*const sys::memkind_t>(&format!("MEMKIND_{kind}")).ok()?.read() };
    let mut start = null_mut();
    // SAFETY: it checks the alignment, and stores one pointer.
    if unsafe { (functions.memkind_posix_memalign)(kind, &mut start, alignment, len.max(1)) } != 0 {
        return None;
    }
    // SAFETY: the block has `len` bytes until it is dropped.
    Some(unsafe { Region::owned_by(Arc::new(Block { functions, kind, start }), start.cast(), len) })
}
