//! What a program that was built with a vendor's modules takes from the library, besides the standard's names.

/// The symbols of a specific procedure and of its profiling twin, without the last underscore.
pub(super) fn synonyms(name: &str) -> impl Iterator<Item = String> + use<> {
    let name = name.to_lowercase();
    // MPICH 5 has renamed the large forms.
    let renamed = name.strip_suffix("_large").map(|name| name.replace("_f08", "_c_f08"));
    [name].into_iter().chain(renamed).flat_map(|name| {
        let mpich_twin =
            name.strip_prefix("mpi_").filter(|_| name.contains("_f08")).map(|rest| format!("pmpir_{rest}"));
        [format!("p{name}"), name].into_iter().chain(mpich_twin)
    })
}

pub(super) fn module_procedures() -> impl Iterator<Item = String> {
    comparisons().chain(sizes())
}

/// `==` and `/=` on handles.
fn comparisons() -> impl Iterator<Item = String> {
    let kinds =
        ["comm", "datatype", "errhandler", "file", "group", "info", "message", "op", "request", "session", "win"];
    kinds.into_iter().flat_map(|kind| {
        [("==", "eq", "eq"), ("!=", "neq", "ne")].into_iter().flat_map(move |(operator, mpich, ompi)| {
            [
                format!("constants_MOD_{kind}{mpich}"),
                format!("f08_types_MOD_mpi_{kind}_{mpich}"),
                format!("f08_types_MOD_ompi_{kind}_op_{ompi}"),
                format!("types_MOD_ompi_{kind}_op_{ompi}"),
            ]
            .map(|it| format!("#[unsafe(no_mangle)] extern \"C\" fn __mpi_{it}(a: &i32, b: &i32) -> i32 {{ (a {operator} b).into() }}\n"))
        })
    })
}

/// `MPI_Sizeof`, which has a procedure for each type and rank.
fn sizes() -> impl Iterator<Item = String> {
    // The bytes, and the names in Open MPI, in MPICH's `mpi_f08`, and in the `mpi` of its versions.
    const TYPES: [(u32, &str, &str, &str); 12] = [
        (1, "character", "character", "ch ch1"),
        (4, "logical", "logical", "l l4"),
        (1, "int8", "xint8", "i1"),
        (2, "int16", "xint16", "i2"),
        (4, "int32", "xint32", "i i4"),
        (8, "int64", "xint64", "i8"),
        (4, "real32", "xreal32", "r r4"),
        (8, "real64", "xreal64", "d r8"),
        (16, "real128", "xreal128", ""),
        (8, "complex32", "xcomplex32", "cx cx8"),
        (16, "complex64", "xcomplex64", "cx16"),
        (32, "complex128", "xcomplex128", ""),
    ];
    TYPES.into_iter().flat_map(|(bytes, ompi, modern, classic)| {
        let ranks = (1..=15).map(|rank| format!("r{rank}")).chain(["scalar".into()]);
        let classic = classic.split_whitespace().flat_map(|it| ["", "v"].map(|rank| format!("{it}{rank}")));
        let symbols = (ranks.map(move |rank| format!("mpi_sizeof_{ompi}_{rank}_")))
            .chain([format!("__mpi_f08_types_MOD_mpi_sizeof_{modern}")])
            .chain(classic.map(|it| format!("__mpi_sizeofs_MOD_mpi_sizeof_{it}")));
        symbols.map(move |symbol| {
            format!(
                "#[unsafe(no_mangle)] unsafe extern \"C\" fn {symbol}(_: usize, size: usize, ierror: usize) {{ \
                 store(size, {bytes}); store(ierror, 0); }}\n"
            )
        })
    })
}
