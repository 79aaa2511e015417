//! Fortran's special arguments are variables that are known by their addresses. The caller's library has the list.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::{Abi, Address, Sentinels};
use crate::argument::Pointer;
use crate::constant;

/// Which of the variables for `MPI_BUFFER_AUTOMATIC` the program has passed in each ABI, if any.
static AUTOMATIC_BUFFER: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];

#[inline]
fn sentinels(abi: Abi) -> &'static Sentinels {
    abi.library().expect("a call comes through a library").sentinels
}

#[inline(always)]
fn is_among(address: usize, variables: &[Address]) -> bool {
    variables.iter().any(|variable| variable.0.addr() == address)
}

/// What `c_loc(MPI_BUFFER_AUTOMATIC)` is in the program.
pub fn automatic_buffer(abi: Abi) -> usize {
    match AUTOMATIC_BUFFER[abi as usize].load(Relaxed) {
        0 => sentinels(abi).automatic_buffer[0].0.addr(),
        address => address,
    }
}

#[inline]
pub fn buffer(address: usize, abi: Abi) -> usize {
    let sentinels = sentinels(abi);
    if is_among(address, &sentinels.bottom) {
        0
    } else if is_among(address, &sentinels.in_place) {
        constant::IN_PLACE.unsigned(abi)
    } else if is_among(address, &sentinels.automatic_buffer) {
        AUTOMATIC_BUFFER[abi as usize].store(address, Relaxed);
        constant::BUFFER_AUTOMATIC.unsigned(abi)
    } else {
        address
    }
}

#[inline(never)]
pub fn status(address: usize, abi: Abi) -> usize {
    if is_among(address, &sentinels(abi).no_status) { constant::STATUS_IGNORE.unsigned(abi) } else { address }
}

#[inline(never)]
pub fn integers(address: usize, abi: Abi) -> usize {
    let sentinels = sentinels(abi);
    if is_among(address, &sentinels.no_error_codes) {
        0
    } else if is_among(address, &sentinels.unweighted) {
        constant::UNWEIGHTED.unsigned(abi)
    } else if is_among(address, &sentinels.no_weights) {
        constant::WEIGHTS_EMPTY.unsigned(abi)
    } else {
        address
    }
}

pub fn is_no_arguments(address: usize, abi: Abi) -> bool {
    is_among(address, &sentinels(abi).no_arguments)
}

/// A procedure as C takes it. `MPI_CONVERSION_FN_NULL` is the null pointer there.
pub fn procedure(address: usize, abi: Abi) -> Pointer {
    Pointer(if is_among(address, &sentinels(abi).no_conversion) { 0 } else { address })
}
