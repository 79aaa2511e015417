//! Writes a page for `man` about each function.

use crate::fortran::synopses;
use crate::functions::{Function, functions};

/// The name and the text of each file in `man3`. The page of a large-count form leads to that of its plain form.
pub fn manual_pages() -> Vec<(String, String)> {
    let all = functions();
    let mut pages = Vec::new();
    for function in &all {
        let text = if function.is_large() {
            format!(".so man3/{}.3\n", function.plain_name())
        } else {
            page(&Vec::from_iter(all.iter().filter(|form| form.plain_name() == function.name)))
        };
        pages.push((format!("{}.3", function.name), text));
    }
    pages
}

/// The plain form is first.
fn page(forms: &[&Function]) -> String {
    let names = Vec::from_iter(forms.iter().map(|form| &*form.name));
    let mut c = String::from("#include <mpi.h>\n");
    for form in forms {
        c += &format!("\n{};\n", form.declare(&form.name));
    }
    let mut text = format!(".TH {} 3 \"\" \"Tutti {}\"\n", names[0], env!("CARGO_PKG_VERSION"));
    text += &format!(".SH NAME\n{} \\- a function of MPI\n.SH SYNOPSIS\n", names.join(", "));
    for (language, code) in [("C", c)].into_iter().chain(synopses(forms)) {
        text += &format!(".SS {language}\n.nf\n{}.fi\n", code.lines().map(wrap).collect::<String>());
    }
    text + ".SH SEE ALSO\nmpicc(1), mpifort(1), mpiexec(1), and the MPI 5.0 standard for its meaning\n"
}

/// Breaks a line after its commas, so that it fits a terminal beside the page's margin.
fn wrap(line: &str) -> String {
    const WIDTH: usize = 70;
    let mut text = String::new();
    let mut current = String::new();
    for part in line.split_inclusive(", ") {
        if !current.is_empty() && current.len() + part.len() > WIDTH {
            text += &format!("{}\n", current.trim_end());
            current = " ".repeat(8);
        }
        current += part;
    }
    text + &current + "\n"
}

#[test]
fn a_page_has_each_form_in_each_language_that_has_it() {
    let pages = std::collections::BTreeMap::from_iter(manual_pages());
    for line in [
        "int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source,\n        int tag,",
        "int MPI_Recv_c(void *buf, MPI_Count count,",
        "use mpi_f08\n\nMPI_Recv(buf, count, datatype, source, tag, comm, status, ierror)\n",
        "    integer(kind=MPI_COUNT_KIND), intent(in) :: count\n",
        "    type(MPI_Comm), intent(in) :: comm\n",
        "    integer :: status(MPI_STATUS_SIZE)\n",
    ] {
        assert!(pages["MPI_Recv.3"].contains(line), "{line} in {}", pages["MPI_Recv.3"]);
    }
    assert_eq!(pages["MPI_Recv_c.3"], ".so man3/MPI_Recv.3\n");
    assert!(pages["MPI_Wtime.3"].contains("double precision MPI_Wtime()"));
    assert!(!pages["MPI_T_finalize.3"].contains("Fortran"));
}
