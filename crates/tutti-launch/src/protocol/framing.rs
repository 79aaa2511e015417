//! A message is one line, since `srun` passes on only whole lines.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// It comes before a byte that must not be in a line, which then has `FLIP` flipped.
const ESCAPE: u8 = 0x7f;
const FLIP: u8 = 0x40;

/// `srun` keeps a line whole only up to 1,024 bytes. This leaves room for the name of a host.
const MAX_PIECE: usize = 750;
/// They follow the sender's name in a piece.
const MORE: u8 = b'+';
const LAST: u8 = b'=';

/// A part of a line, as it goes through `srun` among those of other agents.
pub struct Piece<'a> {
    pub sender: String,
    pub bytes: &'a [u8],
    pub is_last: bool,
}

impl Piece<'_> {
    /// The pieces of a line that has its end, each as a line of its own.
    pub fn cut(sender: &str, line: &[u8]) -> Vec<u8> {
        let mut lines = Vec::new();
        let mut pieces = line[..line.len() - 1].chunks(MAX_PIECE).peekable();
        while let Some(piece) = pieces.next() {
            lines.extend(sender.as_bytes());
            lines.push(if pieces.peek().is_some() { MORE } else { LAST });
            lines.extend(piece);
            lines.push(b'\n');
        }
        lines
    }

    pub fn parse(line: &[u8]) -> Option<Piece<'_>> {
        let mark = line.iter().position(|byte| [MORE, LAST].contains(byte))?;
        let sender = str::from_utf8(&line[..mark]).ok()?.into();
        Some(Piece { sender, bytes: &line[mark + 1..], is_last: line[mark] == LAST })
    }
}

/// With the end of the line.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::new();
    for byte in postcard::to_stdvec(message).expect("messages can be written") {
        match byte {
            b'\n' | b'\r' | ESCAPE => line.extend([ESCAPE, byte ^ FLIP]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}

/// Without the end of the line.
pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let mut plain = Vec::with_capacity(line.len());
    let mut bytes = line.iter();
    while let Some(&byte) = bytes.next() {
        plain.push(if byte == ESCAPE { bytes.next()? ^ FLIP } else { byte });
    }
    postcard::from_bytes(&plain).ok()
}

#[cfg(test)]
mod tests {
    use super::super::messages::{Order, Report};
    use super::*;

    #[test]
    fn any_bytes_travel_in_one_line_and_noise_does_no_harm() {
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let bytes: Vec<u8> = (0..random.usize(..60)).map(|_| random.u8(..) >> random.u8(..6)).collect();
            let line = encode(&Order::Input { host: 1, bytes: bytes.clone() });
            assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1));
            assert!(matches!(decode(&line[..line.len() - 1]), Some(Order::Input { bytes: same, .. }) if same == bytes));
            let _ = decode::<Order>(&bytes);
            let _ = decode::<Report>(&bytes);
        }
    }
}
