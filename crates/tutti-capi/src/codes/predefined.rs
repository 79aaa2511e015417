//! The predefined error classes.

use tutti_base::Class;

use crate::abi::abi;
use crate::constant;

pub struct Description {
    pub name: &'static str,
    pub meaning: &'static str,
}

/// The code of a class.
pub fn of(class: Class) -> i32 {
    let class = if class == Class::Errhandler && !abi().has_errhandler_class { Class::Arg } else { class };
    match constant::ERROR_CLASSES.iter().find(|(_, code)| code.standard() == class as i32) {
        Some((_, code)) => code.get(),
        None => constant::ERR_UNKNOWN.get(),
    }
}

/// Describes a code, if it is predefined.
pub fn predefined(code: i32) -> Option<Description> {
    if code == 0 {
        return Some(Description { name: "MPI_SUCCESS", meaning: "no error" });
    }
    if code == constant::ERR_LASTCODE.get() {
        return Some(Description { name: "MPI_ERR_LASTCODE", meaning: "last predefined error code" });
    }
    let (name, known) = constant::ERROR_CLASSES.iter().find(|(_, known)| known.get() == code)?;
    let meaning = Class::from_number(known.standard()).map_or("error in the tool interface", Class::text);
    Some(Description { name, meaning })
}
