//! The few symbols of Open MPI's C++ library that its header makes every C++ program refer to.

/// An object of one of the C++ classes.
#[repr(C)]
struct Wrapper {
    _methods: usize,
    handle: usize,
}

unsafe extern "C" {
    fn PMPI_Win_free(handle: &mut usize) -> i32;
    fn PMPI_Type_free(handle: &mut usize) -> i32;
    safe fn PMPI_Abort(comm: usize, code: i32) -> i32;
}

#[unsafe(export_name = "_ZN3MPI4CommC2Ev")]
extern "C" fn construct_comm(this: &mut Wrapper) {
    this.handle = (&raw const crate::ompi_mpi_comm_null).addr();
}

#[unsafe(export_name = "_ZN3MPI3Win4FreeEv")]
unsafe extern "C" fn free_window(this: &mut Wrapper) {
    // SAFETY: the program frees only an object that it uses no more.
    unsafe { PMPI_Win_free(&mut this.handle) };
}

#[unsafe(export_name = "_ZN3MPI8Datatype4FreeEv")]
unsafe extern "C" fn free_datatype(this: &mut Wrapper) {
    // SAFETY: the program frees only an object that it uses no more.
    unsafe { PMPI_Type_free(&mut this.handle) };
}

#[unsafe(no_mangle)]
extern "C" fn ompi_op_set_cxx_callback() {
    eprintln!("tutti: MPI::Op::Init is part of the C++ bindings, which MPI 3.0 removed; use MPI_Op_create");
    PMPI_Abort(0, 1);
}

#[unsafe(no_mangle)]
extern "C" fn ompi_mpi_cxx_op_intercept() {
    ompi_op_set_cxx_callback();
}
