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
        self.show(value).parse().ok().filter(|_| Self::IS_NUMBER)
    }
}

/// Yes or no, in Open MPI's spellings.
pub struct Flag;

impl Kind<bool> for Flag {
    fn parse(&self, text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "on" | "enabled" => Some(true),
            "false" | "f" | "no" | "n" | "off" | "disabled" => Some(false),
            number => number.parse::<i64>().ok().map(|number| number != 0),
        }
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

const UNITS: [(&str, usize); 4] = [("g", 1 << 30), ("m", 1 << 20), ("k", 1 << 10), ("", 1)];

impl Kind<usize> for Size {
    fn parse(&self, text: &str) -> Option<usize> {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let unit = unit.trim_start().to_ascii_lowercase();
        let (_, scale) = UNITS.iter().find(|(name, _)| matches!(unit.strip_prefix(name), Some("" | "b" | "ib")))?;
        digits.parse::<usize>().ok()?.checked_mul(*scale).filter(|size| self.0.contains(size))
    }

    fn show(&self, size: &usize) -> String {
        let unit = UNITS.iter().find(|(_, scale)| size >= scale && size.is_multiple_of(*scale));
        unit.map_or("0".into(), |(name, scale)| format!("{}{name}", size / scale))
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
