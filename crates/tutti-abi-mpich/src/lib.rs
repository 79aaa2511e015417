//! `libmpi.so.12`: the ABI of MPICH and its derivatives, whose handles are `int`s.

use tutti_capi::{Abi, StatusLayout};

include!(concat!(env!("OUT_DIR"), "/symbols.rs"));

#[unsafe(no_mangle)]
static TUTTI_ABI: Abi = Abi {
    name: "MPICH",
    version: None,
    column: COLUMN,
    int_handles: true,
    // No predefined handle has both top bits set.
    dynamic_tag: 0b11 << 30,
    allows_aliased_buffers: false,
    allows_byte_arithmetic: false,
    has_errhandler_class: true,
    fortran_key_offset: 1,
    predefined: PREDEFINED,
    status: StatusLayout { count: 0, cancelled: None },
};
