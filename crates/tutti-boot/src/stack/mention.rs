//! Places within the text of a report. Whoever prints the text puts a call, a file and a line in the place of each.

use std::fmt;

use super::frames::Stack;

const START: char = '\x02';
const END: char = '\x03';

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mention {
    Stack(Stack),
    /// A stack that a rank of the same job has reported under this number.
    Site {
        rank: u32,
        number: u32,
    },
}

impl fmt::Display for Mention {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Mention::Stack(stack) => write!(out, "{START}{}{END}", stack.encode()),
            Mention::Site { rank, number } => write!(out, "{START}@{rank}:{number}{END}"),
        }
    }
}

impl Mention {
    fn parse(text: &str) -> Mention {
        let site = || {
            let (rank, number) = text.strip_prefix('@')?.split_once(':')?;
            Some(Mention::Site { rank: rank.parse().ok()?, number: number.parse().ok()? })
        };
        site().unwrap_or_else(|| Mention::Stack(Stack::decode(text)))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Mention(Mention),
}

pub fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once(START) {
        let (mention, after) = rest.split_once(END).unwrap_or((rest, ""));
        pieces.push(Piece::Text(before));
        pieces.push(Piece::Mention(Mention::parse(mention)));
        text = after;
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// A name from the program, as it can stand in a report.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}
