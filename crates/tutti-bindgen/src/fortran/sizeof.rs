//! `MPI_Sizeof`.
//!
//! One procedure of assumed rank would need Fortran 2018. One for each type would clash under flags such as
//! `-freal-4-real-8`. So there is one for each rank, which takes any type.

use super::definitions::Dialect;

/// The highest rank of an array in Fortran 2003.
const MOST_DIMENSIONS: usize = 7;

pub(super) fn specific_names() -> impl Iterator<Item = String> {
    (0..=MOST_DIMENSIONS).map(|rank| format!("tutti_sizeof_rank{rank}"))
}

fn shape(rank: usize) -> String {
    if rank == 0 { String::new() } else { format!("({}*)", "1,".repeat(rank - 1)) }
}

/// The declarations and the procedures for the modules, where the error code is optional.
pub(super) fn for_modules(dialect: Dialect) -> (String, String) {
    let procedure = |name: &str, shape: &str| {
        format!(
            "subroutine {name}(x, size, ierror)\nclass(*), intent(in) :: x{shape}\ninteger, intent(out) :: size\n\
             integer, optional, intent(out) :: ierror\nsize = storage_size(x) / 8\nif (present(ierror)) ierror = 0\n\
             end subroutine\n"
        )
    };
    if dialect == Dialect::Gnu {
        return (String::new(), procedure("MPI_Sizeof", "(..)"));
    }
    let mut declarations = String::new();
    let mut procedures = String::new();
    for rank in 0..=MOST_DIMENSIONS {
        let name = format!("sizeof_rank{rank}");
        declarations += &format!("interface MPI_Sizeof\nmodule procedure {name}\nend interface\nprivate :: {name}\n");
        procedures += &procedure(&name, &shape(rank));
    }
    (declarations, procedures)
}

/// The specific procedures with the given body, in lines that are right in both fixed and free form.
fn procedures(body: &str) -> String {
    let mut text = String::new();
    for (rank, name) in specific_names().enumerate() {
        let shape = shape(rank);
        text += &format!("      subroutine {name}(x, size, ierror)\n");
        text += &format!("      class(*), intent(in) :: x{shape}\n");
        text += &format!("      integer size, ierror\n{body}      end subroutine\n");
    }
    text
}

pub(super) fn interface() -> String {
    format!("      interface MPI_Sizeof\n{}      end interface\n", procedures(""))
}

/// They are compiled along with the modules.
pub(super) fn definitions() -> String {
    procedures("      size = storage_size(x) / 8\n      ierror = 0\n")
}
