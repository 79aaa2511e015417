//! Writes the constants of the Java bindings, which use the standard ABI.

use crate::{Abi, constants};

/// The text of `Constants.java`.
pub fn java_constants() -> String {
    let (mut numbers, mut handles) = (String::new(), String::new());
    for constant in constants().iter().filter(|it| it.name.starts_with("MPI_") && !it.name.starts_with("MPI_T_")) {
        let (name, Some(value)) = (&constant.name[4..], constant.number(Abi::Standard)) else { continue };
        match constant.c_type {
            "int" | "MPI_Offset" => numbers += &format!("    public static final int {name} = {value};\n"),
            _ => handles += &format!("    static final long {} = {value};\n", constant.name),
        }
    }
    format!(
        "package mpi;\n\n/** The numbers of MPI. Programs name them through {{@link MPI}}. */\npublic abstract class Constants {{\n{numbers}{handles}}}\n"
    )
}
