//! The kinds of parameter. Some that are alike in C differ in Fortran.

/// A kind of object that programs refer to by handle.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct HandleKind {
    /// The C type, less `MPI_`.
    pub name: &'static str,
    pub ompi_struct: &'static str,
    /// The size of Open MPI's predefined objects, which executables have copied into their relocations.
    pub ompi_bytes: usize,
}

pub(crate) static HANDLE_KINDS: [HandleKind; 11] = [
    HandleKind { name: "Comm", ompi_struct: "communicator", ompi_bytes: 512 },
    HandleKind { name: "Datatype", ompi_struct: "datatype", ompi_bytes: 512 },
    HandleKind { name: "Errhandler", ompi_struct: "errhandler", ompi_bytes: 1024 },
    HandleKind { name: "File", ompi_struct: "file", ompi_bytes: 1536 },
    HandleKind { name: "Group", ompi_struct: "group", ompi_bytes: 256 },
    HandleKind { name: "Info", ompi_struct: "info", ompi_bytes: 256 },
    HandleKind { name: "Message", ompi_struct: "message", ompi_bytes: 256 },
    HandleKind { name: "Op", ompi_struct: "op", ompi_bytes: 2048 },
    HandleKind { name: "Request", ompi_struct: "request", ompi_bytes: 256 },
    HandleKind { name: "Session", ompi_struct: "instance", ompi_bytes: 512 },
    HandleKind { name: "Win", ompi_struct: "win", ompi_bytes: 512 },
];

impl HandleKind {
    pub fn named(name: &str) -> Option<&'static HandleKind> {
        HANDLE_KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
    }
}

/// The table of functions has these names in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Void,
    Int,
    Bool,
    /// The place of a request in an array, which Fortran counts from 1.
    Index,
    /// A first rank, a last one and a stride.
    Range,
    Fint,
    Aint,
    Count,
    Offset,
    Double,
    /// In Fortran, any variable.
    Buffer,
    /// In Fortran, a C pointer.
    Pointer,
    /// In Fortran, an integer as wide as an address.
    Attribute,
    /// In Fortran, a default integer.
    OldAttribute,
    String,
    Strings,
    StringLists,
    Status,
    F08Status,
    Handle(&'static HandleKind),
    // The rest have the name of their C type, less `MPI_`.
    Callback(&'static str),
    ToolEnumeration(&'static str),
    ToolHandle(&'static str),
}

impl Kind {
    pub fn parse(word: &'static str) -> Kind {
        match word {
            "void" => Kind::Void,
            "int" => Kind::Int,
            "bool" => Kind::Bool,
            "index" => Kind::Index,
            "range" => Kind::Range,
            "fint" => Kind::Fint,
            "aint" => Kind::Aint,
            "count" => Kind::Count,
            "offset" => Kind::Offset,
            "double" => Kind::Double,
            "buffer" => Kind::Buffer,
            "pointer" => Kind::Pointer,
            "attribute" => Kind::Attribute,
            "oldattribute" => Kind::OldAttribute,
            "string" => Kind::String,
            "strings" => Kind::Strings,
            "stringlists" => Kind::StringLists,
            "status" => Kind::Status,
            "f08status" => Kind::F08Status,
            "T_cb_safety" | "T_source_order" => Kind::ToolEnumeration(word),
            _ if is_callback(word) => Kind::Callback(word),
            _ if word.starts_with("T_") => Kind::ToolHandle(word),
            _ => match HandleKind::named(word) {
                Some(handle) => Kind::Handle(handle),
                None => panic!("unknown kind `{word}` in the table of functions"),
            },
        }
    }

    /// Whether it is one of the handles with these C types, less `MPI_`.
    pub fn is_handle(self, names: &[&str]) -> bool {
        matches!(self, Kind::Handle(handle) if names.contains(&handle.name))
    }

    pub fn c_type(self) -> String {
        let name = match self {
            Kind::Int | Kind::Bool | Kind::Index | Kind::Range => "int",
            Kind::Fint => "MPI_Fint",
            Kind::Aint => "MPI_Aint",
            Kind::Count => "MPI_Count",
            Kind::Offset => "MPI_Offset",
            Kind::Double => "double",
            Kind::Void | Kind::Buffer | Kind::Pointer | Kind::Attribute | Kind::OldAttribute => "void",
            Kind::String => "char",
            Kind::Strings => "char **",
            Kind::StringLists => "char ***",
            Kind::Status => "MPI_Status",
            Kind::F08Status => "MPI_F08_status",
            Kind::Handle(HandleKind { name, .. }) => return format!("MPI_{name}"),
            Kind::Callback(name) | Kind::ToolEnumeration(name) | Kind::ToolHandle(name) => {
                return format!("MPI_{name}");
            }
        };
        name.into()
    }
}

/// Whether a name in the table of functions is that of a callback type.
pub(crate) fn is_callback(name: &str) -> bool {
    name.trim_end_matches("_c").ends_with("_function")
}
