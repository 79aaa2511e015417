//! Reads the table of functions, and says what each kind of parameter is in C and in Rust.

use crate::{handle_kind, rows};

/// One C function or callback type. A row with large counts yields two.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The kind of its result, unless that is an error code.
    pub result: Option<&'static str>,
    pub variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: &'static str,
    pub direction: Direction,
    /// For an array or a string: what gives its length, which is empty if nothing does.
    pub length: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    /// Input that C does not declare `const`.
    InMutable,
    Out,
    InOut,
}

/// Every function, in the table's order.
pub fn functions() -> Vec<Function> {
    table().filter(|function| !is_callback(&function.name)).collect()
}

/// Every type of callback.
pub fn callbacks() -> Vec<Function> {
    table().filter(|function| is_callback(&function.name)).collect()
}

fn is_callback(name: &str) -> bool {
    name.trim_end_matches("_c").ends_with("_function")
}

fn table() -> impl Iterator<Item = Function> {
    rows(include_str!("../tables/functions.txt"))
        .flat_map(|row| [Some(Function::parse(row, false)), row.contains('|').then(|| Function::parse(row, true))])
        .flatten()
}

impl Function {
    fn parse(row: &'static str, large: bool) -> Function {
        let (signature, result) = row.split_once(" -> ").map_or((row, None), |(left, kind)| (left, Some(kind)));
        let mut words = signature.trim_end_matches("...").split_whitespace();
        Function {
            name: format!("{}{}", words.next().unwrap_or_default(), if large { "_c" } else { "" }),
            parameters: words.filter_map(|word| Parameter::parse(word, large)).collect(),
            result,
            variadic: signature.ends_with("..."),
        }
    }

    /// Its C declaration under another name, without the semicolon.
    pub fn declare(&self, name: &str) -> String {
        let mut parameters: Vec<String> = self.parameters.iter().map(Parameter::declare).collect();
        parameters.extend(self.variadic.then(|| "...".into()));
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        format!("{} {name}({parameters})", types(self.result.unwrap_or("int")).0)
    }
}

impl Parameter {
    fn parse(word: &'static str, large: bool) -> Option<Parameter> {
        let (name, rest) = word.split_once(':').unwrap_or_else(|| panic!("parameter `{word}` has no kind"));
        let marks = [("<>", Direction::InOut), (">", Direction::Out), ("~", Direction::InMutable), ("", Direction::In)];
        let (rest, direction) = marks.iter().find_map(|(mark, way)| Some((rest.strip_prefix(mark)?, *way)))?;
        let (kinds, length) = rest.split_once('[').map_or((rest, None), |(kinds, end)| (kinds, end.strip_suffix(']')));
        let kind = kinds.split_once('|').map_or(kinds, |(small, big)| if large { big } else { small });
        (!kind.is_empty()).then_some(Parameter { name, kind, direction, length })
    }

    /// Whether C passes the address of one or more values of its kind.
    pub fn is_indirect(&self) -> bool {
        let always = matches!(self.kind, "string" | "status" | "f08status");
        self.kind != "buffer" && (always || self.length.is_some() || self.direction != Direction::In)
    }

    fn declare(&self) -> String {
        let (name, (c_type, _)) = (self.name, types(self.kind));
        let constant = if self.direction == Direction::In { "const " } else { "" };
        match self.kind {
            "buffer" | "string" => format!("{constant}{c_type} *{name}"),
            "pointer" | "attribute" | "oldattribute" => format!("void *{name}"),
            "range" => format!("int {name}[][3]"),
            kind if is_callback(kind) => format!("{c_type} *{name}"),
            // With brackets, GCC would take MPICH's MPI_STATUSES_IGNORE for an array that is too short.
            kind if self.length.is_some() && kind != "status" => format!("{constant}{c_type} {name}[]"),
            _ if self.is_indirect() => format!("{constant}{c_type} *{name}").replace("* *", "**"),
            _ => format!("{c_type} {name}").replace("* ", "*"),
        }
    }

    /// Its type in an export.
    pub(crate) fn rust_type(&self) -> String {
        let pointer = match self.direction {
            _ if !self.is_indirect() => "",
            Direction::In | Direction::InMutable => "*const ",
            Direction::Out | Direction::InOut => "*mut ",
        };
        format!("{pointer}{}", types(self.kind).1)
    }
}

/// The C type and the Rust type of a kind. Kinds that are alike here differ in Fortran.
pub(crate) fn types(kind: &str) -> (String, String) {
    if let Some(handle) = handle_kind(kind) {
        return (format!("MPI_{}", handle.name), format!("Raw<kind::{}>", handle.name));
    }
    let named = format!("MPI_{kind}");
    let (c, rust) = match kind {
        // An index into an array of requests counts from 1 in Fortran.
        "int" | "bool" | "index" => ("int", "i32"),
        "range" => ("int", "[i32; 3]"),
        "fint" => ("MPI_Fint", "i32"),
        "aint" => ("MPI_Aint", "i64"),
        "count" => ("MPI_Count", "i64"),
        "offset" => ("MPI_Offset", "i64"),
        "double" => ("double", "f64"),
        "void" => ("void", "()"),
        // In Fortran: any variable, a C pointer, an integer as wide as an address, and a plain integer.
        "buffer" | "pointer" | "attribute" | "oldattribute" => ("void", "Pointer"),
        "string" => ("char", "c_char"),
        "strings" => ("char **", "*const *const c_char"),
        "stringlists" => ("char ***", "*const *const *const c_char"),
        "status" => ("MPI_Status", "RawStatus"),
        "f08status" => ("MPI_F08_status", "RawStatus"),
        "T_cb_safety" | "T_source_order" => (&*named, "i32"),
        _ if is_callback(kind) || kind.starts_with("T_") => (&*named, "Pointer"),
        _ => panic!("unknown kind `{kind}` in the table of functions"),
    };
    (c.into(), rust.into())
}
