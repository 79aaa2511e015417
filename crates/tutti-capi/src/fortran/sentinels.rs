//! Fortran's special arguments are variables that are known by their addresses.
//!
//! A program may define the variables itself, and then the loader makes these names mean its own.

use crate::prelude::*;

/// Declares blocks of memory by their symbols and sizes, and for each sentinel the blocks and offsets that stand for it.
macro_rules! sentinels {
    ($($block:ident[$bytes:literal])*; $($test:ident: $($place:ident + $offset:literal),*;)*) => {
        $(#[unsafe(no_mangle)] #[allow(non_upper_case_globals)] static mut $block: [u8; $bytes] = [0; $bytes];)*

        $(#[inline]
        pub(super) fn $test(address: usize) -> bool {
            $(address == (&raw const $place).addr() + $offset)||*
        })*
    };
}

sentinels! {
    tutti_bottom_[4] tutti_in_place_[4] tutti_buffer_automatic_[4] tutti_status_ignore_[32] tutti_statuses_ignore_[32]
    tutti_errcodes_ignore_[4] tutti_unweighted_[4] tutti_weights_empty_[4] tutti_argv_null_[1] tutti_argvs_null_[1]
    // Open MPI's.
    mpi_fortran_bottom_[4] mpi_fortran_in_place_[4] mpi_fortran_status_ignore_[24] mpi_fortran_statuses_ignore_[24]
    mpi_fortran_errcodes_ignore_[4] mpi_fortran_unweighted_[4] mpi_fortran_weights_empty_[4] mpi_fortran_argv_null_[1]
    mpi_fortran_argvs_null_[1]
    // MPICH's.
    mpipriv1_[28] mpipriv2_[24] mpiprivc_[2] mpifcmb5_[4] mpifcmb9_[4] mpifcmba_[4] MPIR_F08_MPI_BOTTOM[4]
    MPIR_F08_MPI_IN_PLACE[4] MPIR_F08_MPI_STATUS_IGNORE_OBJ[20] MPIR_F08_MPI_STATUSES_IGNORE_OBJ[20]
    __mpi_f08_link_constants_MOD_mpi_argv_null[1] __mpi_f08_link_constants_MOD_mpi_argvs_null[1]
    __mpi_f08_link_constants_MOD_mpi_buffer_automatic[4] __mpi_f08_link_constants_MOD_mpi_errcodes_ignore[4]
    __mpi_f08_link_constants_MOD_mpi_unweighted[4] __mpi_f08_link_constants_MOD_mpi_weights_empty[4];

    is_bottom: tutti_bottom_ + 0, mpi_fortran_bottom_ + 0, mpipriv1_ + 0, MPIR_F08_MPI_BOTTOM + 0;
    is_in_place: tutti_in_place_ + 0, mpi_fortran_in_place_ + 0, mpipriv1_ + 4, MPIR_F08_MPI_IN_PLACE + 0;
    is_automatic: tutti_buffer_automatic_ + 0, mpifcmba_ + 0,
        __mpi_f08_link_constants_MOD_mpi_buffer_automatic + 0;
    is_no_status: tutti_status_ignore_ + 0, mpi_fortran_status_ignore_ + 0, mpipriv1_ + 8, MPIR_F08_MPI_STATUS_IGNORE_OBJ + 0;
    is_no_statuses: tutti_statuses_ignore_ + 0, mpi_fortran_statuses_ignore_ + 0, mpipriv2_ + 0, MPIR_F08_MPI_STATUSES_IGNORE_OBJ + 0;
    is_no_codes: tutti_errcodes_ignore_ + 0, mpi_fortran_errcodes_ignore_ + 0, mpipriv2_ + 20,
        __mpi_f08_link_constants_MOD_mpi_errcodes_ignore + 0;
    is_unweighted: tutti_unweighted_ + 0, mpi_fortran_unweighted_ + 0, mpifcmb5_ + 0,
        __mpi_f08_link_constants_MOD_mpi_unweighted + 0;
    is_no_weights: tutti_weights_empty_ + 0, mpi_fortran_weights_empty_ + 0, mpifcmb9_ + 0,
        __mpi_f08_link_constants_MOD_mpi_weights_empty + 0;
    is_no_words: tutti_argv_null_ + 0, tutti_argvs_null_ + 0, mpi_fortran_argv_null_ + 0, mpi_fortran_argvs_null_ + 0, mpiprivc_ + 0, mpiprivc_ + 1,
        __mpi_f08_link_constants_MOD_mpi_argv_null + 0, __mpi_f08_link_constants_MOD_mpi_argvs_null + 0;
}

/// What C code can compare the statuses of Fortran code with.
macro_rules! ignored_statuses {
    ($($name:ident: $block:ident)*) => {
        $(#[unsafe(no_mangle)] static mut $name: *mut u8 = (&raw mut $block).cast();)*
    };
}

ignored_statuses! {
    MPI_F_STATUS_IGNORE: tutti_status_ignore_ MPI_F_STATUSES_IGNORE: tutti_statuses_ignore_
    MPI_F08_STATUS_IGNORE: tutti_status_ignore_ MPI_F08_STATUSES_IGNORE: tutti_statuses_ignore_
}

#[inline(never)]
pub fn status(address: usize) -> usize {
    if is_no_status(address) || is_no_statuses(address) { constant::STATUS_IGNORE.unsigned() } else { address }
}

#[inline(never)]
pub fn integers(address: usize) -> usize {
    match address {
        _ if is_no_codes(address) => 0,
        _ if is_unweighted(address) => constant::UNWEIGHTED.unsigned(),
        _ if is_no_weights(address) => constant::WEIGHTS_EMPTY.unsigned(),
        _ => address,
    }
}
