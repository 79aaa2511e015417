//! `libmpi_abi.so.1`: the standard ABI of MPI 5.0, whose handles are pointers that hold small numbers.

use tutti_capi::{Abi, StatusLayout};

include!(concat!(env!("OUT_DIR"), "/symbols.rs"));

#[unsafe(no_mangle)]
static TUTTI_ABI: Abi = Abi {
    name: "standard",
    version: Some((1, 0)),
    column: COLUMN,
    int_handles: false,
    dynamic_tag: 0,
    allows_aliased_buffers: false,
    allows_byte_arithmetic: false,
    has_errhandler_class: true,
    fortran_key_offset: 0,
    predefined: PREDEFINED,
    status: StatusLayout { count: 4, cancelled: Some(3) },
};
