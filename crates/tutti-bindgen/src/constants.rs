//! Reads the table of constants.

use crate::abi::Abi;
use crate::files::rows;
use crate::kind::HandleKind;

/// A named value of the C interface.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: &'static str,
    pub c_type: &'static str,
    /// Other names for it.
    pub(crate) synonyms: Vec<&'static str>,
    columns: Vec<&'static str>,
}

/// What a constant is in one ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Number(i64),
    /// The address of an exported object or function.
    Address(&'static str),
    /// The content of an exported variable that has the constant's name.
    Variable(i64),
}

/// Every constant, in the table's order.
pub fn constants() -> Vec<Constant> {
    let mut constants: Vec<Constant> = Vec::new();
    let mut c_type = "";
    for row in rows(include_str!("../tables/constants.txt")) {
        if row.starts_with('[') {
            c_type = row.trim_matches(['[', ']']);
        } else if let Some((synonym, name)) = row.split_once(" = ") {
            let constant = constants.iter_mut().find(|constant| constant.name == name);
            constant.unwrap_or_else(|| panic!("unknown constant in `{row}`")).synonyms.push(synonym);
        } else {
            let words: Vec<_> = row.split_whitespace().collect();
            let constant = Constant { name: words[0], c_type, synonyms: Vec::new(), columns: words[1..].to_vec() };
            let columns = Abi::ALL.len() + usize::from(constant.handle_kind().is_some());
            assert_eq!(constant.columns.len(), columns, "wrong number of columns in `{row}`");
            constants.push(constant);
        }
    }
    constants
}

impl Constant {
    /// Its synonyms, and then its own name.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.synonyms.iter().copied().chain([self.name])
    }

    pub fn value(&self, abi: Abi) -> Value {
        let text = self.columns[abi as usize].trim_start_matches('+');
        if let Some(symbol) = text.strip_prefix('&') {
            Value::Address(symbol)
        } else if let Some(content) = text.strip_prefix('*') {
            Value::Variable(number(content))
        } else {
            Value::Number(number(text))
        }
    }

    /// Its value as a number, unless that is only known after linking.
    pub fn number(&self, abi: Abi) -> Option<i64> {
        match self.value(abi) {
            Value::Number(number) | Value::Variable(number) => Some(number),
            Value::Address(_) => None,
        }
    }

    /// Its value as a Fortran integer, which for a handle is also what `_c2f` and `_toint` give.
    pub fn integer(&self, abi: Abi) -> Option<i32> {
        let integer = match self.columns.get(Abi::ALL.len()) {
            Some(in_open_mpi) if abi == Abi::Ompi => number(in_open_mpi),
            _ => self.number(abi)?,
        };
        Some(integer as i32)
    }

    /// Whether the ABI's own header defines it too.
    pub fn is_official(&self, abi: Abi) -> bool {
        !self.columns[abi as usize].starts_with('+')
    }

    pub(crate) fn handle_kind(&self) -> Option<&'static HandleKind> {
        HandleKind::named(self.c_type.strip_prefix("MPI_")?)
    }

    /// The number that a handle has inside the library, which is its value in the standard ABI.
    pub(crate) fn handle_id(&self) -> Option<i64> {
        self.handle_kind()?;
        self.number(Abi::Standard)
    }
}

fn number(text: &str) -> i64 {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.unwrap_or_else(|_| panic!("`{text}` in the table of constants is not a number"))
}
