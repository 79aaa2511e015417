//! The driver library, and the calls that need no context.

use std::ffi::{CStr, c_uint, c_void};
use std::ops::Range;
use std::ptr;

use tutti_base::{Error, Result, error};
use tutti_sys::Library;

use super::sys;

pub struct Cuda {
    query: sys::Query,
    /// An old driver can still tell which memory is a GPU's, which then gets this error.
    functions: Result<sys::Functions, String>,
    pub(super) batch: Option<sys::Batch>,
}

/// What some memory of a GPU belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Context(usize),
    /// Memory from a pool or from `cuMemCreate` has no context, but only the ordinal of its GPU.
    Gpu(i32),
}

pub(super) struct Allocation {
    pub id: u64,
    pub addresses: Range<usize>,
}

/// Calls a function of the driver, and gives a [`Result`] that names it.
macro_rules! call {
    ($functions:expr, $name:ident($($argument:expr),*)) => {
        $crate::gpu::cuda::api::check($functions, stringify!($name), ($functions.$name)($($argument),*))
    };
}
pub(super) use call;

impl Cuda {
    /// The driver, if the program has loaded it.
    pub fn find() -> Option<Cuda> {
        let library = Library::of_loaded(&tutti_sys::loaded::path_of("libcuda.so")?)?;
        let query = sys::Query::load(&library).ok()?;
        Some(Cuda { query, functions: sys::Functions::load(&library), batch: sys::Batch::load(&library).ok() })
    }

    pub fn is_usable(&self) -> bool {
        self.functions.is_ok()
    }

    /// `None` for the host's memory, pinned or not. Managed memory counts as a GPU's, so that its pages stay there.
    pub fn owner(&self, address: usize) -> Option<Owner> {
        let names = [
            sys::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            sys::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            sys::CU_POINTER_ATTRIBUTE_CONTEXT,
            sys::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        ];
        let [memory_type, is_managed, context, ordinal] = self.attributes(names, address)?;
        if memory_type != sys::CU_MEMORYTYPE_DEVICE.into() && is_managed == 0 {
            return None;
        }
        Some(if context == 0 { Owner::Gpu(ordinal as i32) } else { Owner::Context(context as usize) })
    }

    pub(super) fn functions(&self) -> Result<&sys::Functions> {
        self.functions.as_ref().map_err(|cause| {
            error!(Buffer, "the buffer is on a GPU, whose driver is too old: {cause}; CUDA 11.1 or later is needed")
        })
    }

    pub(super) fn allocation(&self, address: usize) -> Option<Allocation> {
        let names = [
            sys::CU_POINTER_ATTRIBUTE_BUFFER_ID,
            sys::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            sys::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let [id, start, len] = self.attributes(names, address)?;
        let addresses = start as usize..(start + len) as usize;
        addresses.contains(&address).then_some(Allocation { id, addresses })
    }

    pub(super) fn is_ipc_capable(&self, address: usize) -> bool {
        self.attributes([sys::CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE], address).is_some_and(|[flag]| flag != 0)
    }

    /// It fails before the program has initialised CUDA and after that has shut down, when there is no such memory.
    fn attributes<const N: usize>(&self, mut names: [c_uint; N], address: usize) -> Option<[u64; N]> {
        const { assert!(cfg!(target_endian = "little"), "narrow values are read as wide ones") };
        let mut values = [0u64; N];
        let mut places = values.each_mut().map(|value| ptr::from_mut(value).cast::<c_void>());
        // SAFETY: it takes any address, and none of the attributes that are asked for is wider than its place.
        let code = unsafe {
            (self.query.cuPointerGetAttributes)(N as c_uint, names.as_mut_ptr(), places.as_mut_ptr(), address as u64)
        };
        (code == sys::CUDA_SUCCESS).then_some(values)
    }
}

pub(super) fn check(functions: &sys::Functions, name: &str, code: sys::CUresult) -> Result {
    if code == sys::CUDA_SUCCESS { Ok(()) } else { Err(failure(functions, name, code)) }
}

#[cold]
fn failure(functions: &sys::Functions, name: &str, code: sys::CUresult) -> Error {
    let mut text = ptr::null();
    // SAFETY: it stores a static string, or null.
    let cause = unsafe {
        (functions.cuGetErrorString)(code, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    error!(Other, "{} failed with CUDA error {code}: {}", name.trim_end_matches("_v2"), cause.to_string_lossy())
}
