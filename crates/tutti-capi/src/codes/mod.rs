//! Error codes: the predefined classes in each ABI's numbers, and those that the program adds.
//!
//! A call returns the bare class, since programs compare codes with classes. So a code does not say which error it
//! came from, and its text gives an error's details only for as long as no other error has had that class.

pub mod added;
mod code;
mod predefined;
#[cfg(test)]
mod tests;
mod text;

pub use code::Code;
pub use predefined::{of, predefined};
pub use text::{latest_text, remember, text};
