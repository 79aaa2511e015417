//! `MPI_Sizeof` for `mpif.h`.
//!
//! One procedure of assumed rank would need Fortran 2018. One for each type would clash under flags such as
//! `-freal-4-real-8`. So there is one for each rank, which takes any type.

/// The highest rank of an array in Fortran 2003.
const MOST_DIMENSIONS: usize = 7;

pub(super) fn specific_names() -> impl Iterator<Item = String> {
    (0..=MOST_DIMENSIONS).map(|rank| format!("tutti_sizeof_rank{rank}"))
}

/// The specific procedures with the given body, in lines that are right in both fixed and free form.
fn procedures(body: &str) -> String {
    let mut text = String::new();
    for (rank, name) in specific_names().enumerate() {
        let shape = if rank == 0 { String::new() } else { format!("({}*)", "1,".repeat(rank - 1)) };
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
