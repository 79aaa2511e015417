//! Reads the table of constants.

use crate::{Abi, HandleKind, handle_kind, rows};

/// A named value of the C interface.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: &'static str,
    pub c_type: &'static str,
    /// Other names for it.
    pub synonyms: Vec<&'static str>,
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
    pub fn value(&self, abi: Abi) -> Value {
        let text = self.columns[abi as usize].trim_start_matches('+');
        match text.split_at(1) {
            ("&", symbol) => Value::Address(symbol),
            ("*", content) => Value::Variable(number(content)),
            _ => Value::Number(number(text)),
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
        let fortran = self.columns.get(Abi::ALL.len()).filter(|_| abi == Abi::Ompi);
        fortran.map(|text| number(text)).or(self.number(abi)).map(|number| number as i32)
    }

    /// Whether the ABI's own header defines it too.
    pub fn is_official(&self, abi: Abi) -> bool {
        !self.columns[abi as usize].starts_with('+')
    }

    pub(crate) fn handle_kind(&self) -> Option<&'static HandleKind> {
        handle_kind(self.c_type.strip_prefix("MPI_")?)
    }
}

fn number(text: &str) -> i64 {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
    parsed.unwrap_or_else(|_| panic!("`{text}` in the table of constants is not a number"))
}
