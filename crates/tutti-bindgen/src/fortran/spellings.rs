//! Writes C source that gives each Fortran routine the other names that compilers and their flags make of it.
//!
//! The libraries export only the usual one, such as `mpi_init_`. A bare `mpi_init` there would take the place of C
//! functions of that name in a program's own shared libraries. So the others go into the archive that `mpifort` links.

use super::routines::routines;
use super::sizeof;
use crate::kind::Kind;

/// The predefined callbacks and `MPI_F_sync_reg`, none of which has more than seven arguments.
const OTHER_PROCEDURES: [&str; 13] = [
    "mpi_comm_dup_fn",
    "mpi_comm_null_copy_fn",
    "mpi_comm_null_delete_fn",
    "mpi_type_dup_fn",
    "mpi_type_null_copy_fn",
    "mpi_type_null_delete_fn",
    "mpi_win_dup_fn",
    "mpi_win_null_copy_fn",
    "mpi_win_null_delete_fn",
    "mpi_dup_fn",
    "mpi_null_copy_fn",
    "mpi_null_delete_fn",
    "mpi_f_sync_reg",
];

/// The text of `spellings.c`.
pub fn spellings() -> String {
    // Weak, so that a profiler may define one of them.
    let mut text = String::from("#define SPELLING __attribute__((weak, visibility(\"hidden\")))\n");
    for function in routines() {
        let result = match function.result {
            Some(Kind::Double) => "double",
            Some(_) => "long",
            None => "void",
        };
        for symbol in function.symbols() {
            for prefix in ["", "p"] {
                text += &forward(&format!("{prefix}{}", symbol.name.to_lowercase()), result, function.words().len());
            }
        }
    }
    for name in OTHER_PROCEDURES {
        text += &forward(name, "void", 7);
    }
    for name in sizeof::specific_names() {
        text += &forward(&name, "void", 3);
    }
    text
}

/// Defines `name`, `name__` and `NAME`, which pass their `words` arguments on to `name_`.
fn forward(name: &str, result: &str, words: usize) -> String {
    let arguments: Vec<String> = (0..words).map(|index| format!("a{index}")).collect();
    let parameters: Vec<String> = arguments.iter().map(|argument| format!("void *{argument}")).collect();
    let parameters = if words == 0 { "void".into() } else { parameters.join(", ") };
    let arguments = arguments.join(", ");
    let action = if result == "void" { "" } else { "return " };
    let upper = name.to_uppercase();
    format!(
        "{result} {name}_({parameters});\n\
         SPELLING {result} {name}({parameters}) {{ {action}{name}_({arguments}); }}\n\
         SPELLING __attribute__((alias(\"{name}\"))) {result} {name}__({parameters}), {upper}({parameters});\n"
    )
}
