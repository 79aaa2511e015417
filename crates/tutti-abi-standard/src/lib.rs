//! `libmpi_abi.so.1`: the standard ABI of MPI 5.0, whose handles are pointers that hold small numbers.

use tutti_abi::Abi;

include!(concat!(env!("OUT_DIR"), "/symbols.rs"));

tutti_abi::library!(Abi::Standard, None);
