//! `libmpi.so.40`: the ABI of Open MPI 4 and 5, whose predefined handles are the addresses of exported objects.

mod cxx;

use tutti_abi::Abi;

/// Exports objects of which only the address counts. The loader warns if a size differs from Open MPI's.
macro_rules! opaque_objects {
    ($bytes:literal: $($name:ident)*) => {
        $(#[unsafe(no_mangle)] static mut $name: [u64; $bytes / 8] = [0; $bytes / 8];)*
    };
}

include!(concat!(env!("OUT_DIR"), "/symbols.rs"));

// Programs that name these non-standard objects load, and get an error if they use them.
opaque_objects!(512: ompi_mpi_2cplex ompi_mpi_2dblcplex ompi_mpi_ldblcplex ompi_mpi_c_complex ompi_mpi_unavailable);
opaque_objects!(512: ompi_mpi_c_short_float_complex ompi_mpi_cxx_sfltcplex);
opaque_objects!(1024: ompi_mpi_errors_throw_exceptions);

tutti_abi::library!(Abi::OpenMpi, Some(&OBJECTS));
