//! The predefined error classes.

use tutti_base::Class;

use super::code::Code;
use crate::abi::Abi;

pub struct Description {
    pub name: &'static str,
    pub meaning: &'static str,
}

/// The code of a class.
pub fn of(class: Class, abi: Abi) -> Code {
    let class = if class == Class::Errhandler && !abi.description().has_errhandler_class { Class::Arg } else { class };
    Code::new(Code::new(class as i32, Abi::Standard).number_in(abi), abi)
}

/// Describes a code, if it is predefined.
pub fn predefined(code: Code) -> Option<Description> {
    if code.is_success() {
        return Some(Description { name: "MPI_SUCCESS", meaning: "no error" });
    }
    if code.offset() == 0 {
        return Some(Description { name: "MPI_ERR_LASTCODE", meaning: "last predefined error code" });
    }
    let (name, known) = code.as_class()?;
    let meaning = Class::from_number(known.standard()).map_or("error in the tool interface", Class::text);
    Some(Description { name, meaning })
}
