//! `libmpi.so.12`: the ABI of MPICH and its derivatives, whose handles are `int`s.

use tutti_abi::Abi;

include!(concat!(env!("OUT_DIR"), "/symbols.rs"));

tutti_abi::library!(Abi::Mpich, None);
