//! Where a call goes: to this library's own runtime, or to the host of the process.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;

use tutti_capi::{Abi, Host, Library};

unsafe extern "Rust" {
    safe static TUTTI_LIBRARY: Library;
}

pub(crate) static IS_ALONE: AtomicBool = AtomicBool::new(false);
static HOST: OnceLock<&Host> = OnceLock::new();

/// The libraries that are there already must learn of this one before it is called, or they would get its calls.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = construct;

extern "C" fn construct() {
    host();
}

/// With link-time optimisation, it is a constant.
#[inline(always)]
pub(crate) fn own_abi() -> Abi {
    TUTTI_LIBRARY.abi
}

#[inline(always)]
pub(crate) fn is_alone() -> bool {
    IS_ALONE.load(Acquire)
}

pub(crate) fn host() -> &'static Host {
    HOST.get_or_init(|| Host::for_library(&TUTTI_LIBRARY))
}

/// One of the host's entries, as the function pointer `F`.
///
/// # Safety
/// The entry has that type.
#[inline(always)]
pub(crate) unsafe fn entry<F>(number: usize) -> F {
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&host().entry(number)) }
}

/// For a call that has come through an exported symbol.
#[inline(never)]
pub(crate) fn abi_of_caller(entry: usize) -> Abi {
    (host().abi_of_caller)(entry, own_abi())
}
