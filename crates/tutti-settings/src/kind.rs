//! The kinds of value that a parameter can have.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// How values of type `T` are read, written and explained.
pub trait Kind<T> {
    const IS_NUMBER: bool = false;

    fn parse(&self, text: &str) -> Option<T>;
    fn show(&self, value: &T) -> String;
    fn describe(&self) -> String;

    /// The value as a number that `parse` accepts, if it is one.
    fn number(&self, value: &T) -> Option<i64> {
        if Self::IS_NUMBER { self.show(value).parse().ok() } else { None }
    }
}

/// Yes or no, in Open MPI's spellings.
pub struct Flag;

/// Reads yes or no, in Open MPI's spellings.
pub fn parse_truth(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "enabled" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "disabled" => Some(false),
        number => number.parse::<i64>().ok().map(|number| number != 0),
    }
}

impl Kind<bool> for Flag {
    fn parse(&self, text: &str) -> Option<bool> {
        parse_truth(text)
    }

    fn show(&self, value: &bool) -> String {
        value.to_string()
    }

    fn describe(&self) -> String {
        "true or false".into()
    }

    fn number(&self, value: &bool) -> Option<i64> {
        Some((*value).into())
    }
}

/// A whole number within bounds.
pub struct Integer<T>(pub RangeInclusive<T>);

impl<T: FromStr + Display + PartialOrd> Kind<T> for Integer<T> {
    const IS_NUMBER: bool = true;

    fn parse(&self, text: &str) -> Option<T> {
        text.parse().ok().filter(|value| self.0.contains(value))
    }

    fn show(&self, value: &T) -> String {
        value.to_string()
    }

    fn describe(&self) -> String {
        format!("an integer from {} to {}", self.0.start(), self.0.end())
    }
}

/// A number of bytes within bounds, perhaps with a binary unit.
pub struct Size(pub RangeInclusive<usize>);

struct Unit {
    letter: &'static str,
    bytes: usize,
}

/// Largest first.
const UNITS: [Unit; 4] = [
    Unit { letter: "g", bytes: 1 << 30 },
    Unit { letter: "m", bytes: 1 << 20 },
    Unit { letter: "k", bytes: 1 << 10 },
    Unit { letter: "", bytes: 1 },
];

/// Reads a number with an optional binary unit, such as `64k`.
pub fn parse_size(text: &str) -> Option<usize> {
    Size(0..=usize::MAX).parse(text)
}

impl Kind<usize> for Size {
    fn parse(&self, text: &str) -> Option<usize> {
        let (digits, suffix) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
        let suffix = suffix.trim_start().to_ascii_lowercase();
        let unit = UNITS.iter().find(|unit| matches!(suffix.strip_prefix(unit.letter), Some("" | "b" | "ib")))?;
        digits.parse::<usize>().ok()?.checked_mul(unit.bytes).filter(|size| self.0.contains(size))
    }

    fn show(&self, size: &usize) -> String {
        match UNITS.iter().find(|unit| *size >= unit.bytes && size.is_multiple_of(unit.bytes)) {
            Some(unit) => format!("{}{}", size / unit.bytes, unit.letter),
            None => "0".into(),
        }
    }

    fn describe(&self) -> String {
        format!("a size in bytes (or k, m, g) from {} to {}", self.show(self.0.start()), self.show(self.0.end()))
    }

    fn number(&self, size: &usize) -> Option<i64> {
        i64::try_from(*size).ok()
    }
}

/// Any text: a row's kind is what the text stands for, such as `"a path"`.
impl Kind<String> for &str {
    fn parse(&self, text: &str) -> Option<String> {
        Some(text.into())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }

    fn describe(&self) -> String {
        self.to_string()
    }
}

/// A choice: a row's kind is the list of words, such as `["error", "warn"]`.
impl<const N: usize> Kind<&'static str> for [&'static str; N] {
    fn parse(&self, text: &str) -> Option<&'static str> {
        self.iter().copied().find(|word| word.eq_ignore_ascii_case(text))
    }

    fn show(&self, word: &&'static str) -> String {
        word.to_string()
    }

    fn describe(&self) -> String {
        format!("one of {}", self.join(", "))
    }
}
