//! Reads the table of functions, and declares them in C.

use crate::files::rows;
use crate::kind::{Kind, is_callback};

/// One C function or callback type. A row with large counts yields two.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub(crate) parameters: Vec<Parameter>,
    /// The kind of its result, unless that is an error code.
    pub(crate) result: Option<Kind>,
    is_variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub direction: Direction,
    /// For an array or a string: what gives its length, which is empty if no single argument does.
    pub length: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    In,
    /// Input that C does not declare `const`.
    InMutable,
    Out,
    InOut,
}

/// Every function, in the table's order.
pub fn functions() -> Vec<Function> {
    table().into_iter().filter(|function| !function.is_callback()).collect()
}

/// Every type of callback.
pub(crate) fn callbacks() -> Vec<Function> {
    table().into_iter().filter(Function::is_callback).collect()
}

fn table() -> Vec<Function> {
    let mut functions = Vec::new();
    for row in rows(include_str!("../tables/functions.txt")) {
        functions.push(Function::parse(row, false));
        if row.contains('|') {
            functions.push(Function::parse(row, true));
        }
    }
    functions
}

impl Function {
    fn parse(row: &'static str, is_large: bool) -> Function {
        let (signature, result) = match row.split_once(" -> ") {
            Some((signature, result)) => (signature, Some(Kind::parse(result))),
            None => (row, None),
        };
        let mut words = signature.trim_end_matches("...").split_whitespace();
        let name = words.next().expect("a row is not empty");
        Function {
            name: if is_large { format!("{name}_c") } else { name.into() },
            parameters: words.filter_map(|word| Parameter::parse(word, is_large)).collect(),
            result,
            is_variadic: signature.ends_with("..."),
        }
    }

    pub(crate) fn is_callback(&self) -> bool {
        is_callback(&self.name)
    }

    /// Whether it is the large-count form.
    pub(crate) fn is_large(&self) -> bool {
        self.name.ends_with("_c")
    }

    /// Its name without the ending of the large-count form.
    pub(crate) fn plain_name(&self) -> &str {
        self.name.trim_end_matches("_c")
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// Its C declaration under another name, without the semicolon.
    pub fn declare(&self, name: &str) -> String {
        let mut parameters: Vec<String> = self.parameters.iter().map(Parameter::declare).collect();
        if self.is_variadic {
            parameters.push("...".into());
        }
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let result = self.result.unwrap_or(Kind::Int).c_type();
        format!("{result} {name}({parameters})")
    }
}

impl Parameter {
    /// Gives `None` for one that only the other form has.
    fn parse(word: &'static str, is_large: bool) -> Option<Parameter> {
        let (name, rest) = word.split_once(':').unwrap_or_else(|| panic!("parameter `{word}` has no kind"));
        let (direction, rest) = Direction::parse(rest);
        let (kinds, length) = match rest.split_once('[') {
            Some((kinds, length)) => (kinds, length.strip_suffix(']')),
            None => (rest, None),
        };
        let kind = match kinds.split_once('|') {
            Some((_, large)) if is_large => large,
            Some((small, _)) => small,
            None => kinds,
        };
        if kind.is_empty() {
            return None;
        }
        Some(Parameter { name, kind: Kind::parse(kind), direction, length })
    }

    /// Whether C passes the address of one or more values of its kind.
    pub fn is_indirect(&self) -> bool {
        match self.kind {
            Kind::Buffer => false,
            Kind::String | Kind::Status | Kind::F08Status => true,
            _ => self.length.is_some() || self.direction != Direction::In,
        }
    }

    fn declare(&self) -> String {
        let name = self.name;
        let c_type = self.kind.c_type();
        let constant = if self.direction == Direction::In { "const " } else { "" };
        match self.kind {
            Kind::Buffer | Kind::String => format!("{constant}{c_type} *{name}"),
            Kind::Pointer | Kind::Attribute | Kind::OldAttribute => format!("void *{name}"),
            Kind::Range => format!("int {name}[][3]"),
            Kind::Callback(_) => format!("{c_type} *{name}"),
            // With brackets, GCC would take MPICH's MPI_STATUSES_IGNORE for an array that is too short.
            kind if self.length.is_some() && kind != Kind::Status => format!("{constant}{c_type} {name}[]"),
            _ if self.is_indirect() => format!("{constant}{c_type} *{name}").replace("* *", "**"),
            _ => format!("{c_type} {name}").replace("* ", "*"),
        }
    }
}

impl Direction {
    /// Gives also what follows the mark.
    fn parse(text: &'static str) -> (Direction, &'static str) {
        for (mark, direction) in [("<>", Direction::InOut), (">", Direction::Out), ("~", Direction::InMutable)] {
            if let Some(rest) = text.strip_prefix(mark) {
                return (direction, rest);
            }
        }
        (Direction::In, text)
    }
}
