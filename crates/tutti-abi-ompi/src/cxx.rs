//! The few symbols of Open MPI's C++ library that its header makes every C++ program refer to.

// The exported names of these might lead to the library of another ABI.
use tutti_abi::{RawHandle, do_MPI_Abort, do_MPI_Type_free, do_MPI_Win_free};

/// An object of one of the C++ classes.
#[repr(C)]
struct Wrapper {
    _methods: usize,
    handle: usize,
}

#[unsafe(export_name = "_ZN3MPI4CommC2Ev")]
extern "C" fn construct_comm(this: &mut Wrapper) {
    this.handle = (&raw const crate::ompi_mpi_comm_null).addr();
}

#[unsafe(export_name = "_ZN3MPI3Win4FreeEv")]
unsafe extern "C" fn free_window(this: &mut Wrapper) {
    // SAFETY: the program frees only an object that it uses no more.
    unsafe { do_MPI_Win_free((&raw mut this.handle).cast()) };
}

#[unsafe(export_name = "_ZN3MPI8Datatype4FreeEv")]
unsafe extern "C" fn free_datatype(this: &mut Wrapper) {
    // SAFETY: the program frees only an object that it uses no more.
    unsafe { do_MPI_Type_free((&raw mut this.handle).cast()) };
}

#[unsafe(no_mangle)]
extern "C" fn ompi_op_set_cxx_callback() {
    eprintln!("tutti: MPI::Op::Init is part of the C++ bindings, which MPI 3.0 removed; use MPI_Op_create");
    // SAFETY: it does not look at the handle.
    unsafe { do_MPI_Abort(RawHandle::new(0), 1) };
}

#[unsafe(no_mangle)]
extern "C" fn ompi_mpi_cxx_op_intercept() {
    ompi_op_set_cxx_callback();
}
