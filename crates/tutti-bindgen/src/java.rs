//! Writes the constants of the Java bindings, which use the standard ABI.

use crate::abi::Abi;
use crate::constants::constants;

/// The text of `Constants.java`.
pub fn java_constants() -> String {
    let mut numbers = String::new();
    let mut handles = String::new();
    for constant in constants() {
        let Some(name) = constant.name.strip_prefix("MPI_") else { continue };
        let Some(value) = constant.number(Abi::Standard) else { continue };
        if name.starts_with("T_") {
            continue;
        }
        match constant.c_type {
            "int" | "MPI_Offset" => numbers += &format!("    public static final int {name} = {value};\n"),
            _ => handles += &format!("    static final long MPI_{name} = {value};\n"),
        }
    }
    format!(
        "package mpi;\n\n\
         /** The numbers of MPI. Programs name them through {{@link MPI}}. */\n\
         public abstract class Constants {{\n{numbers}{handles}}}\n"
    )
}
