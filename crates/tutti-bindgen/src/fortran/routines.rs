//! What the functions of the table look like in Fortran.

use super::definitions::Dialect;
use crate::functions::{Function, Parameter, functions};
use crate::kind::Kind;

/// Parts of the names of functions that Fortran lacks. A nonblocking shrink stores its handle later than an entry can
/// convert it.
const C_ONLY: [&str; 8] = ["MPI_T_", "_c2f", "_f2c", "_toint", "_fromint", "_f082c", "MPIX_Query", "MPIX_Comm_ishrink"];

/// MPI 3.0 removed these. Their addresses are default integers, and the modules do not declare them.
const REMOVED: [&str; 10] = [
    "MPI_Address",
    "MPI_Errhandler_create",
    "MPI_Errhandler_get",
    "MPI_Errhandler_set",
    "MPI_Type_extent",
    "MPI_Type_hindexed",
    "MPI_Type_hvector",
    "MPI_Type_lb",
    "MPI_Type_struct",
    "MPI_Type_ub",
];

/// A name by which programs call a routine.
pub(crate) struct Symbol {
    pub name: String,
    #[cfg_attr(not(feature = "exports"), allow(dead_code))]
    pub style: Style,
}

/// How the caller passes its arguments. `tutti-capi` has an enum with the same variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Classic,
    Modern,
    Descriptors,
}

/// The functions that Fortran has.
pub(crate) fn routines() -> Vec<Function> {
    functions().into_iter().filter(Function::is_in_fortran).collect()
}

impl Function {
    pub(super) fn is_in_fortran(&self) -> bool {
        !C_ONLY.iter().any(|part| self.name.contains(part))
    }

    pub(crate) fn is_removed(&self) -> bool {
        REMOVED.contains(&&*self.name)
    }

    /// The parameters that a Fortran caller passes: all but C's command line.
    pub(crate) fn dummies(&self) -> &[Parameter] {
        if self.parameter("argc").is_some() { &self.parameters[2..] } else { &self.parameters }
    }

    pub(crate) fn has_error_code(&self) -> bool {
        self.result.is_none() && self.name != "MPI_Pcontrol"
    }

    /// The names of all that a Fortran caller passes: its arguments, the error code, and the lengths of its strings.
    pub(crate) fn words(&self) -> Vec<String> {
        let mut words: Vec<String> = self.dummies().iter().map(|dummy| format!("{}_", dummy.name)).collect();
        if self.has_error_code() {
            words.push("ierror".into());
        }
        for dummy in self.dummies() {
            if matches!(dummy.kind, Kind::String | Kind::Strings | Kind::StringLists) {
                words.push(format!("{}_len", dummy.name));
            }
        }
        words
    }

    fn has_buffer(&self) -> bool {
        self.parameters.iter().any(|parameter| parameter.kind == Kind::Buffer)
    }

    /// Whether its buffers, or their addresses, are still in use when it has returned.
    pub(super) fn retains_buffers(&self) -> bool {
        let name = self.plain_name();
        self.parameters.iter().any(|parameter| parameter.kind.is_handle(&["Request", "Win"]))
            || name.ends_with("_begin")
            || name.ends_with("_end")
            || name.contains("attach")
            || matches!(name, "MPI_Free_mem" | "MPI_Get_address")
    }

    /// The name of its specific procedure in `mpi_f08`, as the standard and MPICH have it.
    pub(super) fn f08_name(&self, dialect: Dialect) -> String {
        let suffix = if self.has_buffer() && dialect == Dialect::Gnu { "f08ts" } else { "f08" };
        let large = if self.is_large() { "_large" } else { "" };
        format!("{}_{suffix}{large}", self.plain_name())
    }

    pub(crate) fn symbols(&self) -> Vec<Symbol> {
        let name = &self.name;
        let f08_style = if self.has_buffer() { Style::Descriptors } else { Style::Modern };
        let mut symbols = vec![Symbol { name: self.f08_name(Dialect::Gnu), style: f08_style }];
        if self.has_buffer() {
            // Open MPI's `mpi_f08` uses these too.
            symbols.push(Symbol { name: self.f08_name(Dialect::Portable), style: Style::Modern });
        }
        if self.is_large() {
            return symbols;
        }
        symbols.push(Symbol { name: name.clone(), style: Style::Classic });
        if self.parameter("baseptr").is_some() {
            symbols.push(Symbol { name: format!("{name}_cptr"), style: Style::Classic });
        }
        symbols
    }
}
