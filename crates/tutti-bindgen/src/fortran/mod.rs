//! What the functions of the table look like in Fortran.

mod entries;
mod modules;
mod sizeof;
mod spellings;
mod vendors;

pub(crate) use entries::entries;
pub use modules::{include_file, include_file_for_fortran_95, modules};
pub use spellings::spellings;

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

    /// The names of all that a Fortran caller passes: its arguments, the error code, and the lengths of its strings.
    fn words(&self) -> Vec<String> {
        let mut words: Vec<String> = self.dummies().map(|dummy| format!("{}_", dummy.name)).collect();
        if self.has_error_code() {
            words.push("ierror".into());
        }
        for dummy in self.dummies().filter(|dummy| dummy.kind.starts_with("string")) {
            words.push(format!("{}_len", dummy.name));
        }
        words
    }

    /// Whether its buffers, or their addresses, are still in use when it has returned.
    fn retains_buffers(&self) -> bool {
        let has_request_or_window = self.parameters.iter().any(|parameter| matches!(parameter.kind, "request" | "win"));
        let name = self.name.trim_end_matches("_c");
        has_request_or_window
            || name.ends_with("_begin")
            || name.ends_with("_end")
            || name.contains("attach")
            || matches!(name, "MPI_Free_mem" | "MPI_Get_address")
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
