//! What parameters are in the Rust code of an export.

use crate::functions::{Direction, Parameter};
use crate::kind::Kind;

impl Kind {
    pub(super) fn rust_type(self) -> String {
        let name = match self {
            Kind::Void => "()",
            Kind::Int | Kind::Bool | Kind::Index | Kind::Fint | Kind::ToolEnumeration(_) => "i32",
            Kind::Range => "[i32; 3]",
            Kind::Aint | Kind::Count | Kind::Offset => "i64",
            Kind::Double => "f64",
            Kind::Buffer | Kind::Pointer | Kind::Attribute | Kind::OldAttribute => "Pointer",
            Kind::Callback(_) | Kind::ToolHandle(_) => "Pointer",
            Kind::String => "c_char",
            Kind::Strings => "*const *const c_char",
            Kind::StringLists => "*const *const *const c_char",
            Kind::Status | Kind::F08Status => "RawStatus",
            Kind::Handle(handle) => return format!("RawHandle<kind::{}>", handle.name),
        };
        name.into()
    }
}

impl Parameter {
    /// Its name, kept apart from Rust's keywords.
    pub(super) fn variable(&self) -> String {
        format!("{}_", self.name)
    }

    pub(super) fn is_input(&self) -> bool {
        matches!(self.direction, Direction::In | Direction::InMutable)
    }

    pub(super) fn rust_type(&self) -> String {
        let element = self.kind.rust_type();
        if !self.is_indirect() {
            element
        } else if self.is_input() {
            format!("*const {element}")
        } else {
            format!("*mut {element}")
        }
    }
}
