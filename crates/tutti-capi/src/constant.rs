//! The constants of `mpi.h`, less their prefix.
#![allow(dead_code)]

use crate::abi::Constant;
use crate::handle::{Handle, kind};

include!(concat!(env!("OUT_DIR"), "/constants.rs"));
