//! Patterns for the labels of output and the names of its files. They have Hydra's fields, and some more.

use crate::protocol::Stream;

/// The letters that may follow `%` in the name of a file. A label may also have `t`, the time.
pub const FILE_FIELDS: &str = "rRjgphs%";

pub struct Fields<'a> {
    /// `%r`. With `%R` it has as many digits as `size`.
    pub rank: u32,
    pub size: u32,
    /// `%j` counts the launch's jobs from 1, and `%g` from 0.
    pub job_number: u32,
    /// `%p`, the place of the host among the job's.
    pub node: u32,
    /// `%h`
    pub host: &'a str,
    /// `%s`
    pub stream: Stream,
}

/// The pieces between the places for the time.
pub fn expand(pattern: &str, fields: &Fields) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        if letter != '%' {
            piece.push(letter);
            continue;
        }
        match letters.next() {
            Some('t') => pieces.push(std::mem::take(&mut piece)),
            Some('r') => piece += &fields.rank.to_string(),
            Some('R') => piece += &format!("{:01$}", fields.rank, fields.size.to_string().len()),
            Some('j') => piece += &fields.job_number.to_string(),
            Some('g') => piece += &(fields.job_number - 1).to_string(),
            Some('p') => piece += &fields.node.to_string(),
            Some('h') => piece += fields.host,
            Some('s') => piece += if fields.stream == Stream::Stdout { "stdout" } else { "stderr" },
            _ => piece.push('%'),
        }
    }
    pieces.push(piece);
    pieces
}

/// Whether one of the `known` letters follows each `%`.
pub fn has_only(pattern: &str, known: &str) -> bool {
    let mut letters = pattern.chars();
    while letters.any(|letter| letter == '%') {
        if !letters.next().is_some_and(|letter| known.contains(letter)) {
            return false;
        }
    }
    true
}

/// A pattern that gives this text.
pub fn literal(text: &str) -> String {
    text.replace('%', "%%")
}
