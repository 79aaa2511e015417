//! The variables that stand for Fortran's special arguments.
//!
//! A program may define the variables itself, and then the loader makes these names mean its own.

use tutti_capi::{Address, Sentinels};

use crate::fortran_procedures::NULL_CONVERSIONS;

/// Exports variables, given their sizes in bytes.
macro_rules! variables {
    ($($bytes:literal: $($symbol:ident)*;)*) => {
        $($(#[unsafe(no_mangle)] #[allow(non_upper_case_globals)] static mut $symbol: [u8; $bytes] = [0; $bytes];)*)*
    };
}

/// Lists the variables that stand for each sentinel. Some hold several, at offsets.
macro_rules! sentinels {
    ($($field:ident: $($symbol:ident $(+ $offset:literal)?),*;)*) => {
        pub(crate) static SENTINELS: Sentinels = Sentinels {
            $($field: [$(Address((&raw const $symbol)$(.wrapping_byte_add($offset))?.cast())),*],)*
            no_conversion: NULL_CONVERSIONS,
        };
    };
}

// Tutti's common blocks, as gfortran names them by default, with -fno-underscoring and with -fsecond-underscore.
variables! {
    4: tutti_bottom_ tutti_bottom tutti_bottom__;
    4: tutti_in_place_ tutti_in_place tutti_in_place__;
    4: tutti_buffer_automatic_ tutti_buffer_automatic tutti_buffer_automatic__;
    32: tutti_status_ignore_ tutti_status_ignore tutti_status_ignore__;
    32: tutti_statuses_ignore_ tutti_statuses_ignore tutti_statuses_ignore__;
    4: tutti_errcodes_ignore_ tutti_errcodes_ignore tutti_errcodes_ignore__;
    4: tutti_unweighted_ tutti_unweighted tutti_unweighted__;
    4: tutti_weights_empty_ tutti_weights_empty tutti_weights_empty__;
    1: tutti_argv_null_ tutti_argv_null tutti_argv_null__;
    1: tutti_argvs_null_ tutti_argvs_null tutti_argvs_null__;
}

// Open MPI's.
variables! {
    4: mpi_fortran_bottom_ mpi_fortran_in_place_ mpi_fortran_errcodes_ignore_;
    4: mpi_fortran_unweighted_ mpi_fortran_weights_empty_;
    24: mpi_fortran_status_ignore_ mpi_fortran_statuses_ignore_;
    1: mpi_fortran_argv_null_ mpi_fortran_argvs_null_;
}

// MPICH's.
variables! {
    28: mpipriv1_;
    24: mpipriv2_;
    2: mpiprivc_;
    4: mpifcmb5_ mpifcmb9_ mpifcmba_ MPIR_F08_MPI_BOTTOM MPIR_F08_MPI_IN_PLACE;
    20: MPIR_F08_MPI_STATUS_IGNORE_OBJ MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
    1: __mpi_f08_link_constants_MOD_mpi_argv_null __mpi_f08_link_constants_MOD_mpi_argvs_null;
    4: __mpi_f08_link_constants_MOD_mpi_buffer_automatic __mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
    4: __mpi_f08_link_constants_MOD_mpi_unweighted __mpi_f08_link_constants_MOD_mpi_weights_empty;
}

sentinels! {
    bottom: tutti_bottom_, tutti_bottom, tutti_bottom__, mpi_fortran_bottom_, mpipriv1_, MPIR_F08_MPI_BOTTOM;
    in_place: tutti_in_place_, tutti_in_place, tutti_in_place__,
        mpi_fortran_in_place_, mpipriv1_ + 4, MPIR_F08_MPI_IN_PLACE;
    automatic_buffer: tutti_buffer_automatic_, tutti_buffer_automatic, tutti_buffer_automatic__,
        mpifcmba_, __mpi_f08_link_constants_MOD_mpi_buffer_automatic;
    no_status: tutti_status_ignore_, tutti_status_ignore, tutti_status_ignore__,
        mpi_fortran_status_ignore_, mpipriv1_ + 8, MPIR_F08_MPI_STATUS_IGNORE_OBJ,
        tutti_statuses_ignore_, tutti_statuses_ignore, tutti_statuses_ignore__,
        mpi_fortran_statuses_ignore_, mpipriv2_, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
    no_error_codes: tutti_errcodes_ignore_, tutti_errcodes_ignore, tutti_errcodes_ignore__,
        mpi_fortran_errcodes_ignore_, mpipriv2_ + 20, __mpi_f08_link_constants_MOD_mpi_errcodes_ignore;
    unweighted: tutti_unweighted_, tutti_unweighted, tutti_unweighted__,
        mpi_fortran_unweighted_, mpifcmb5_, __mpi_f08_link_constants_MOD_mpi_unweighted;
    no_weights: tutti_weights_empty_, tutti_weights_empty, tutti_weights_empty__,
        mpi_fortran_weights_empty_, mpifcmb9_, __mpi_f08_link_constants_MOD_mpi_weights_empty;
    no_arguments: tutti_argv_null_, tutti_argv_null, tutti_argv_null__,
        tutti_argvs_null_, tutti_argvs_null, tutti_argvs_null__,
        mpi_fortran_argv_null_, mpi_fortran_argvs_null_, mpiprivc_, mpiprivc_ + 1,
        __mpi_f08_link_constants_MOD_mpi_argv_null, __mpi_f08_link_constants_MOD_mpi_argvs_null;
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
