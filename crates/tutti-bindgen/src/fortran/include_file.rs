//! Writes `mpif.h`.

use super::definitions::{Binding, Dialect, definitions};
use super::routines::routines;
use super::sizeof;
use crate::abi::Abi;
use crate::kind::Kind;

/// The text of `mpif.h`.
pub fn include_file(abi: Abi) -> String {
    include_file_for_fortran_95(abi) + &sizeof::interface()
}

/// The same without `MPI_Sizeof`, which needs Fortran 2003.
pub fn include_file_for_fortran_95(abi: Abi) -> String {
    let mut text = String::from("! Tutti: MPI 5.0 for Fortran.\n");
    text += &definitions(abi, Binding::Classic, Dialect::Portable);
    for function in routines() {
        let result = match function.result {
            None => continue,
            // Flags such as -fdefault-real-8 widen `double precision`.
            Some(Kind::Double) => "real(kind=8)",
            Some(_) => "integer(kind=8)",
        };
        let name = function.name;
        text += &format!("      {result} {name}, P{name}\n      external {name}, P{name}\n");
    }
    text
}
