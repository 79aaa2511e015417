//! The signatures of the runtime's entries, on which `tutti-capi` and `tutti-abi` must agree.

use crate::fortran::routines;
use crate::functions::{Function, functions};
use crate::kind::Kind;

/// The calls that programs make in inner loops. Each library has its own copy of them, in which its ABI is a constant.
const SPECIALIZED: &str = "Send Recv Isend Irecv Sendrecv Iprobe Start Startall \
    Wait Waitall Waitany Waitsome Test Testall Testany Testsome \
    Barrier Bcast Reduce Allreduce Scan Exscan Gather Scatter Allgather Alltoall Comm_rank Comm_size \
    Put Get Accumulate Get_accumulate Fetch_and_op Compare_and_swap Win_flush Win_flush_local Win_lock Win_unlock";

pub(super) struct Entry {
    pub function: Function,
    pub is_fortran: bool,
    /// Those that the program passes, with their Rust types.
    parameters: Vec<(String, String)>,
}

/// In the order of their numbers.
pub(super) fn entries() -> Vec<Entry> {
    functions().into_iter().map(Entry::for_c).chain(routines().into_iter().map(Entry::for_fortran)).collect()
}

impl Entry {
    pub fn for_c(function: Function) -> Entry {
        let parameters = function.parameters.iter().map(|parameter| (parameter.variable(), parameter.rust_type()));
        Entry { parameters: parameters.collect(), is_fortran: false, function }
    }

    pub fn for_fortran(function: Function) -> Entry {
        let parameters = function.words().into_iter().map(|word| (word, "usize".into()));
        Entry { parameters: parameters.collect(), is_fortran: true, function }
    }

    /// `mpiexec` reads the name of a call from `do_MPI_X` in a backtrace.
    pub fn name(&self) -> String {
        format!("{}_{}", if self.is_fortran { "f" } else { "do" }, self.function.name)
    }

    /// The name of the function that a library inlines, if it has its own copy.
    pub fn inlined_name(&self) -> Option<String> {
        let is_listed = SPECIALIZED.split(' ').any(|name| self.function.name.strip_prefix("MPI_") == Some(name));
        if is_listed && !self.is_fortran { Some(format!("inlined_{}", self.function.name)) } else { None }
    }

    /// The program's parameters and then `more`, and the result.
    pub fn signature(&self, more: &str) -> String {
        let parameters: String =
            self.parameters.iter().map(|(name, rust_type)| format!("{name}: {rust_type}, ")).collect();
        let result = self.function.result.unwrap_or(if self.is_fortran { Kind::Void } else { Kind::Int });
        if result == Kind::Void {
            format!("({parameters}{more})")
        } else {
            format!("({parameters}{more}) -> {}", result.rust_type())
        }
    }

    /// That of the entry itself.
    pub fn full_signature(&self) -> String {
        self.signature(if self.is_fortran { "style: Style, abi: Abi" } else { "abi: Abi" })
    }

    /// The program's arguments and then `more`.
    pub fn arguments(&self, more: &str) -> String {
        let names: String = self.parameters.iter().map(|(name, _)| format!("{name}, ")).collect();
        format!("({names}{more})")
    }
}
