//! What the runtime knows of the C libraries that it serves.
//!
//! The library may come from another build than the runtime, so these types have C's layout. A change to any of them
//! needs a new `CONTRACT` in `tutti-bindgen`.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use super::description::{Abi, PREDEFINED_IDS};

static LIBRARIES: [AtomicPtr<Library>; 3] = [const { AtomicPtr::new(ptr::null_mut()) }; 3];
static OBJECTS: AtomicPtr<Objects> = AtomicPtr::new(ptr::from_ref(&NO_OBJECTS).cast_mut());
static NO_OBJECTS: Objects = Objects::new(&[]);

/// One of Tutti's C libraries. It is never unloaded.
#[repr(C)]
pub struct Library {
    pub abi: Abi,
    /// Only Open MPI's has any.
    pub objects: Option<&'static Objects>,
    pub sentinels: &'static Sentinels,
    /// Set while it is the only library, and holds the runtime. It then serves each call without asking.
    pub is_alone: &'static AtomicBool,
    /// Calls the visitor, with the given state, for each of its functions.
    pub list_functions: unsafe extern "C" fn(Visitor, *mut c_void),
}

/// It gets the exported names of a function with spaces between them, the number of the runtime's entry, and an
/// address at which the function can be called for the library's own ABI, whoever the caller is.
pub type Visitor = unsafe extern "C" fn(state: *mut c_void, names: *const c_char, entry: usize, direct: Address);

/// An address that is only compared and handed out.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Address(pub *const ());

// SAFETY: nothing is accessed through it.
unsafe impl Sync for Address {}
// SAFETY: the same.
unsafe impl Send for Address {}

/// The exported objects whose addresses are Open MPI's predefined handles, by number.
#[repr(transparent)]
pub struct Objects([Address; PREDEFINED_IDS]);

impl Objects {
    /// Takes pairs of a number and an object.
    pub const fn new(mut objects: &[(usize, *const ())]) -> Objects {
        let mut by_id = [Address(ptr::null()); PREDEFINED_IDS];
        while let [(id, object), rest @ ..] = objects {
            by_id[*id] = Address(*object);
            objects = rest;
        }
        Objects(by_id)
    }
}

/// The variables that stand for each of Fortran's special arguments, and the procedures for `MPI_CONVERSION_FN_NULL`.
#[repr(C)]
pub struct Sentinels {
    pub bottom: [Address; 6],
    pub in_place: [Address; 6],
    /// Tutti's own comes first.
    pub automatic_buffer: [Address; 5],
    /// For one status or an array of them.
    pub no_status: [Address; 12],
    pub no_error_codes: [Address; 6],
    pub unweighted: [Address; 6],
    pub no_weights: [Address; 6],
    pub no_arguments: [Address; 12],
    pub no_conversion: [Address; 8],
}

impl Library {
    /// Fails if another library has the same ABI.
    pub(crate) fn register(&'static self) -> bool {
        let own = ptr::from_ref(self).cast_mut();
        if LIBRARIES[self.abi as usize].compare_exchange(ptr::null_mut(), own, AcqRel, Acquire).is_err() {
            return false;
        }
        if let Some(objects) = self.objects {
            register_objects(objects);
        }
        true
    }
}

pub(super) fn register_objects(objects: &'static Objects) {
    OBJECTS.store(ptr::from_ref(objects).cast_mut(), Release);
}

/// The address of one of Open MPI's objects, or 0.
#[inline(always)]
pub(super) fn object_address(id: usize) -> usize {
    // SAFETY: it is always a `&'static Objects`.
    let objects = unsafe { &*OBJECTS.load(Acquire) };
    objects.0[id].0.expose_provenance()
}

impl Abi {
    #[inline]
    pub(crate) fn library(self) -> Option<&'static Library> {
        // SAFETY: it is null, or a `&'static Library`.
        unsafe { LIBRARIES[self as usize].load(Acquire).as_ref() }
    }

    /// Those whose libraries are in the process.
    pub(crate) fn loaded() -> impl Iterator<Item = Abi> {
        Abi::ALL.into_iter().filter(|abi| abi.library().is_some())
    }
}
