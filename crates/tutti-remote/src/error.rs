//! Making errors, and telling them apart.

use tutti::{Class, Error};

pub fn failure(text: impl std::fmt::Display) -> Error {
    Error::new(Class::Other, text)
}

pub fn is_death(error: &Error) -> bool {
    matches!(error.class(), Class::ProcFailed | Class::ProcFailedPending)
}
