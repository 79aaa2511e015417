//! Fortran's predefined procedures.
#![allow(unsafe_op_in_unsafe_fn)]

use tutti_capi::Address;
use tutti_capi::entries::{load, store};

macro_rules! null_conversions {
    ($($name:ident)*) => {
        /// The procedures that stand for `MPI_CONVERSION_FN_NULL`.
        pub(crate) const NULL_CONVERSIONS: [Address; 8] = [$(Address($name as *const ())),*];

        $(/// It is never called. Its body only keeps its address apart from those of other procedures.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(_: usize, _: usize, _: usize, _: usize, _: usize, _: usize, ierror: usize) {
            store::<i32>(ierror, -1);
        })*
    };
}

null_conversions! {
    mpi_conversion_fn_null_ mpi_conversion_fn_null mpi_conversion_fn_null__
    mpi_conversion_fn_null_c_ mpi_conversion_fn_null_c mpi_conversion_fn_null_c__
    __mpi_f08_callbacks_MOD_mpi_conversion_fn_null __mpi_f08_callbacks_MOD_mpi_conversion_fn_null_c
}

/// To the compiler, any call may have changed its argument, and that is all that this is for.
#[unsafe(no_mangle)]
extern "C" fn mpi_f_sync_reg_(_: usize) {}
#[unsafe(no_mangle)]
extern "C" fn mpi_f_sync_reg_f08_(_: usize) {}
#[unsafe(no_mangle)]
extern "C" fn mpi_f_sync_reg_f08ts_(_: usize) {}

macro_rules! attribute_procedures {
    ($($value:ty: $duplicate:ident $no_copy:ident $no_delete:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $duplicate(_: usize, _: usize, _: usize, value: usize, copy: usize, keep: usize, ierror: usize) {
            store(copy, load::<$value>(value));
            store::<i32>(keep, 1);
            store::<i32>(ierror, 0);
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $no_copy(_: usize, _: usize, _: usize, _: usize, _: usize, keep: usize, ierror: usize) {
            store::<i32>(keep, 0);
            store::<i32>(ierror, 0);
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $no_delete(_: usize, _: usize, _: usize, _: usize, ierror: usize) {
            store::<i32>(ierror, 0);
        }
    )*};
}

attribute_procedures! {
    i32: mpi_dup_fn_ mpi_null_copy_fn_ mpi_null_delete_fn_;
    i64: mpi_comm_dup_fn_ mpi_comm_null_copy_fn_ mpi_comm_null_delete_fn_;
    i64: mpi_type_dup_fn_ mpi_type_null_copy_fn_ mpi_type_null_delete_fn_;
    i64: mpi_win_dup_fn_ mpi_win_null_copy_fn_ mpi_win_null_delete_fn_;
    // Those of both vendors' `mpi_f08`.
    i64: __mpi_f08_callbacks_MOD_mpi_comm_dup_fn __mpi_f08_callbacks_MOD_mpi_comm_null_copy_fn
        __mpi_f08_callbacks_MOD_mpi_comm_null_delete_fn;
    i64: __mpi_f08_callbacks_MOD_mpi_type_dup_fn __mpi_f08_callbacks_MOD_mpi_type_null_copy_fn
        __mpi_f08_callbacks_MOD_mpi_type_null_delete_fn;
    i64: __mpi_f08_callbacks_MOD_mpi_win_dup_fn __mpi_f08_callbacks_MOD_mpi_win_null_copy_fn
        __mpi_f08_callbacks_MOD_mpi_win_null_delete_fn;
}
