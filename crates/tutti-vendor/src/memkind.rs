//! Special kinds of memory, from the memkind library.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock};

use tutti_mem::Region;
use tutti_sys::{Library, library_functions};

library_functions! {
    struct Memkind {
        memkind_posix_memalign(usize, &mut *mut u8, usize, usize) -> c_int;
        memkind_free(usize, usize);
    }
}

/// It stays loaded, since threads that have used it run its destructor when they end.
static MEMKIND: LazyLock<Option<(Library, Memkind)>> =
    LazyLock::new(|| Library::open("libmemkind.so.0").and_then(|library| Ok((library, Memkind::load(library)?))).ok());

/// Frees a block when its last region is dropped.
struct Release<F: Fn() + Send + Sync>(F);

impl<F: Fn() + Send + Sync> Drop for Release<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// `kind` is the end of the name of one of memkind's kinds, such as `HBW`. `None` if it has no such memory.
pub fn allocate(kind: &str, len: usize, alignment: usize) -> Option<Region> {
    const KINDS: &str = "DEFAULT HUGETLB HBW HBW_ALL HBW_PREFERRED HBW_HUGETLB HBW_INTERLEAVE REGULAR INTERLEAVE DAX_KMEM \
            DAX_KMEM_ALL DAX_KMEM_PREFERRED HIGHEST_CAPACITY HIGHEST_CAPACITY_LOCAL LOWEST_LATENCY_LOCAL HIGHEST_BANDWIDTH_LOCAL";
    let ((library, memkind), mut start) =
        (MEMKIND.as_ref().filter(|_| KINDS.split(' ').any(|it| it == kind))?, null_mut());
    // SAFETY: each of those names is a variable that holds a kind, and the block is freed once, with its kind.
    unsafe {
        let kind = library.symbol::<*const usize>(&format!("MEMKIND_{kind}")).ok()?.read();
        ((memkind.memkind_posix_memalign)(kind, &mut start, alignment, len.max(1)) == 0).then_some(())?;
        let address = start.expose_provenance();
        Some(Region::owned_by(Arc::new(Release(move || (memkind.memkind_free)(kind, address))), start, len))
    }
}
