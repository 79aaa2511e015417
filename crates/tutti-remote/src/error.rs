//! Making errors, and telling them apart.

use std::any::Any;
use std::fmt::Display;

use tutti::{Class, Error};

use crate::place::name_of;

pub fn failure(text: impl Display) -> Error {
    Error::new(Class::Other, text)
}

/// The same error, with words before its own.
pub fn prefixed(words: impl Display, error: &Error) -> Error {
    Error::new(error.class(), format_args!("{words}{}", error.message()))
}

pub fn has_stopped() -> Error {
    failure("the context has been dropped")
}

pub fn death_of(place: usize) -> Error {
    Error::new(Class::ProcFailed, format_args!("{} has died", name_of(place)))
}

pub fn is_death(error: &Error) -> bool {
    matches!(error.class(), Class::ProcFailed | Class::ProcFailedPending)
}

/// For the error of a message to or from `place`.
pub fn naming_the_dead(error: Error, place: usize) -> Error {
    if is_death(&error) { death_of(place) } else { error }
}

pub fn message_of(panic: &(dyn Any + Send)) -> &str {
    if let Some(text) = panic.downcast_ref::<String>() {
        return text;
    }
    panic.downcast_ref::<&str>().unwrap_or(&"no message")
}
