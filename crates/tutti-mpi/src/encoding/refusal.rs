//! Why a value cannot be written or read.

use std::fmt;

/// The reason, in words.
#[derive(Debug)]
pub struct Refusal(Box<str>);

impl Refusal {
    #[cold]
    pub(super) fn new(reason: impl fmt::Display) -> Refusal {
        Refusal(reason.to_string().into())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

impl serde::ser::Error for Refusal {
    fn custom<T: fmt::Display>(reason: T) -> Refusal {
        Refusal::new(reason)
    }
}

impl serde::de::Error for Refusal {
    fn custom<T: fmt::Display>(reason: T) -> Refusal {
        Refusal::new(reason)
    }
}
