//! MPICH's `mpif.h` and `use mpi` call the C functions, so a profiler for MPICH wraps only those.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::loaded;

use super::choice::Style;
use crate::abi::Abi;

const UNKNOWN: usize = 0;
const ABSENT: usize = 1;

/// The address of a profiler's version of one C function. It is looked for at the first call.
pub struct Wrapper(AtomicUsize);

impl Wrapper {
    pub const fn new() -> Wrapper {
        Wrapper(AtomicUsize::new(UNKNOWN))
    }

    /// # Safety
    /// `F` is a pointer to the type of the C function of this name.
    #[inline(always)]
    pub unsafe fn get<F>(&self, name: &str, style: Style, abi: Abi) -> Option<F> {
        if abi != Abi::Mpich || self.0.load(Relaxed) == ABSENT || style != Style::Classic {
            return None;
        }
        let function = self.resolve(name)?;
        // SAFETY: the caller's promise.
        Some(unsafe { std::mem::transmute_copy(&function) })
    }

    #[cold]
    #[inline(never)]
    fn resolve(&self, name: &str) -> Option<*const ()> {
        if self.0.load(Relaxed) == UNKNOWN {
            self.0.store(find(name).unwrap_or(ABSENT), Relaxed);
        }
        let address = self.0.load(Relaxed);
        if address == ABSENT { None } else { Some(ptr::with_exposed_provenance(address)) }
    }
}

fn find(name: &str) -> Option<usize> {
    // Beside a second library, the definition might be for another ABI.
    if Abi::loaded().count() > 1 {
        return None;
    }
    let library = ptr::from_ref(Abi::Mpich.library()?).addr();
    let definition = loaded::global_definition(name.as_bytes());
    let owner = loaded::find(|object| Some(object.addresses()).filter(|addresses| addresses.contains(&definition)))?;
    if owner.contains(&library) {
        return None;
    }
    loaded::keep_loaded(definition);
    Some(definition)
}
