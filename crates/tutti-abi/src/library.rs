//! Describes this library to the runtime that serves it.

use tutti_capi::{Abi, Library, Objects};

use crate::exports::list_functions;
use crate::fortran_variables::SENTINELS;
use crate::route::IS_ALONE;

/// Says which ABI the library has. It takes the arguments of [`describe`].
#[macro_export]
macro_rules! library {
    ($abi:expr, $objects:expr) => {
        #[unsafe(no_mangle)]
        static TUTTI_LIBRARY: $crate::Library = $crate::describe($abi, $objects);
        // Or the loader would make it mean that of the first library in the process.
        std::arch::global_asm!(".hidden TUTTI_LIBRARY");
    };
}

pub const fn describe(abi: Abi, objects: Option<&'static Objects>) -> Library {
    Library { abi, objects, sentinels: &SENTINELS, is_alone: &IS_ALONE, list_functions }
}
