//! What a program that was built with a vendor's modules takes from the library, besides the standard's names.

use crate::kind::HANDLE_KINDS;

/// The symbols of a specific procedure and of its profiling twins, without the last underscore.
pub(super) fn synonyms(specific: &str) -> Vec<String> {
    let mut names = vec![specific.to_lowercase()];
    // MPICH 5 has renamed the large forms.
    if let Some(stem) = names[0].strip_suffix("_large") {
        names.push(stem.replace("_f08", "_c_f08"));
    }
    let mut symbols = Vec::new();
    for name in names {
        symbols.push(format!("p{name}"));
        if name.contains("_f08")
            && let Some(rest) = name.strip_prefix("mpi_")
        {
            symbols.push(format!("pmpir_{rest}"));
        }
        symbols.push(name);
    }
    symbols
}

pub(super) fn module_procedures() -> String {
    comparisons() + &sizes()
}

/// `==` and `/=` on handles.
fn comparisons() -> String {
    let mut code = String::new();
    for kind in &HANDLE_KINDS {
        let kind = kind.name.to_lowercase();
        for (operator, mpich, ompi) in [("==", "eq", "eq"), ("!=", "neq", "ne")] {
            let symbols = [
                format!("__mpi_constants_MOD_{kind}{mpich}"),
                format!("__mpi_f08_types_MOD_mpi_{kind}_{mpich}"),
                format!("__mpi_f08_types_MOD_ompi_{kind}_op_{ompi}"),
                format!("__mpi_types_MOD_ompi_{kind}_op_{ompi}"),
            ];
            for symbol in symbols {
                code += &format!(
                    "#[unsafe(no_mangle)] extern \"C\" fn {symbol}(left: &i32, right: &i32) -> i32 {{ \
                     (left {operator} right).into() }}\n"
                );
            }
        }
    }
    code
}

/// A type that `MPI_Sizeof` takes, with its words in the names of the vendors' procedures.
struct SizedType {
    bytes: u32,
    ompi: &'static str,
    mpich_f08: &'static str,
    /// In the module `mpi`, which differs between versions.
    mpich: &'static [&'static str],
}

const SIZED_TYPES: [SizedType; 12] = [
    SizedType { bytes: 1, ompi: "character", mpich_f08: "character", mpich: &["ch", "ch1"] },
    SizedType { bytes: 4, ompi: "logical", mpich_f08: "logical", mpich: &["l", "l4"] },
    SizedType { bytes: 1, ompi: "int8", mpich_f08: "xint8", mpich: &["i1"] },
    SizedType { bytes: 2, ompi: "int16", mpich_f08: "xint16", mpich: &["i2"] },
    SizedType { bytes: 4, ompi: "int32", mpich_f08: "xint32", mpich: &["i", "i4"] },
    SizedType { bytes: 8, ompi: "int64", mpich_f08: "xint64", mpich: &["i8"] },
    SizedType { bytes: 4, ompi: "real32", mpich_f08: "xreal32", mpich: &["r", "r4"] },
    SizedType { bytes: 8, ompi: "real64", mpich_f08: "xreal64", mpich: &["d", "r8"] },
    SizedType { bytes: 16, ompi: "real128", mpich_f08: "xreal128", mpich: &[] },
    SizedType { bytes: 8, ompi: "complex32", mpich_f08: "xcomplex32", mpich: &["cx", "cx8"] },
    SizedType { bytes: 16, ompi: "complex64", mpich_f08: "xcomplex64", mpich: &["cx16"] },
    SizedType { bytes: 32, ompi: "complex128", mpich_f08: "xcomplex128", mpich: &[] },
];

/// `MPI_Sizeof`, which has a procedure for each type and rank.
fn sizes() -> String {
    let mut code = String::new();
    for SizedType { bytes, ompi, mpich_f08, mpich } in SIZED_TYPES {
        let mut symbols =
            vec![format!("mpi_sizeof_{ompi}_scalar_"), format!("__mpi_f08_types_MOD_mpi_sizeof_{mpich_f08}")];
        for rank in 1..=15 {
            symbols.push(format!("mpi_sizeof_{ompi}_r{rank}_"));
        }
        for word in mpich {
            symbols.push(format!("__mpi_sizeofs_MOD_mpi_sizeof_{word}"));
            symbols.push(format!("__mpi_sizeofs_MOD_mpi_sizeof_{word}v"));
        }
        for symbol in symbols {
            code += &format!(
                "#[unsafe(no_mangle)] unsafe extern \"C\" fn {symbol}(_: usize, size: usize, ierror: usize) {{ \
                 store(size, {bytes}); store(ierror, 0); }}\n"
            );
        }
    }
    code
}
