//! memkind's declarations.
#![allow(non_camel_case_types)]

use std::ffi::{c_int, c_void};

use tutti_sys::library_functions;

pub type memkind_t = *mut c_void;

/// After `MEMKIND_`, these are the names of variables of type `memkind_t`.
pub const KINDS: &[&str] = &[
    "DEFAULT",
    "HUGETLB",
    "HBW",
    "HBW_ALL",
    "HBW_PREFERRED",
    "HBW_HUGETLB",
    "HBW_INTERLEAVE",
    "REGULAR",
    "INTERLEAVE",
    "DAX_KMEM",
    "DAX_KMEM_ALL",
    "DAX_KMEM_PREFERRED",
    "HIGHEST_CAPACITY",
    "HIGHEST_CAPACITY_LOCAL",
    "LOWEST_LATENCY_LOCAL",
    "HIGHEST_BANDWIDTH_LOCAL",
];

library_functions! {
    pub struct Functions {
        memkind_posix_memalign(memkind_t, *mut *mut c_void, usize, usize) -> c_int;
        memkind_free(memkind_t, *mut c_void);
    }
}

#[test]
#[ignore = "needs memkind"]
fn declarations_agree_with_the_header() {
    let mut claims = crate::header::claims::Claims::default();
    claims.add(format!("sizeof(memkind_t) == {}", size_of::<memkind_t>()));
    for kind in KINDS {
        claims.add(format!("__builtin_types_compatible_p(__typeof__(MEMKIND_{kind}), memkind_t)"));
    }
    claims.compile(&["memkind.h"]).unwrap_or_else(|complaints| panic!("{complaints}"));
}
