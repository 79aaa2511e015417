//! What the functions of the table look like in Fortran.

mod entries;
mod modules;
mod vendors;

pub(crate) use entries::entries;
pub use modules::{include_file, modules};

use crate::{Function, Parameter, functions};

/// The functions that Fortran has, without the parameters that only C has.
fn routines() -> impl Iterator<Item = Function> {
    // A nonblocking shrink stores its handle later than an entry can convert it.
    const C_ONLY: [&str; 8] =
        ["MPI_T_", "_c2f", "_f2c", "_toint", "_fromint", "_f082c", "MPIX_Query", "MPIX_Comm_ishrink"];
    functions().into_iter().filter(|function| !C_ONLY.iter().any(|part| function.name.contains(part)))
}

impl Function {
    fn is_large(&self) -> bool {
        self.name.ends_with("_c")
    }

    fn is_removed(&self) -> bool {
        const NAMES: &str = "Address Errhandler_create Errhandler_get Errhandler_set Type_extent Type_hindexed \
            Type_hvector Type_lb Type_struct Type_ub";
        NAMES.split(' ').any(|name| self.name.strip_prefix("MPI_") == Some(name))
    }

    /// The parameters that a Fortran caller passes.
    fn dummies(&self) -> impl Iterator<Item = &Parameter> {
        let has_command_line = self.parameters.first().is_some_and(|first| first.name == "argc");
        self.parameters.iter().skip(if has_command_line { 2 } else { 0 })
    }

    fn has_error_code(&self) -> bool {
        self.result.is_none() && self.name != "MPI_Pcontrol"
    }

    fn has_buffer(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind == "buffer")
    }

    /// The name of its specific procedure in `mpi_f08`, as the standard and MPICH have it.
    fn f08_name(&self) -> String {
        let (suffix, large) =
            (if self.has_buffer() { "f08ts" } else { "f08" }, if self.is_large() { "_large" } else { "" });
        format!("{}_{suffix}{large}", self.name.trim_end_matches("_c"))
    }
}
