//! PMI-1: lines of `key=value` words on a socket. Tutti's launcher uses the same form for its own commands.

use std::fmt::Write;
use std::str::FromStr;

/// The most bytes that a rank can put under one key.
pub const MAX_VALUE: usize = 1 << 20;
/// The longest line that either side accepts.
pub const MAX_LINE: usize = 2 * MAX_VALUE + 1024;

/// One request or reply.
#[derive(Clone, Debug)]
pub struct Line(String);

impl Line {
    pub fn new(bytes: &[u8]) -> Line {
        Line(String::from_utf8_lossy(bytes).into_owned())
    }

    /// The value of `cmd`, or nothing.
    pub fn command(&self) -> &str {
        self.text("cmd").unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.text(key)?.parse().ok()
    }

    /// A value that was written with [`hex`].
    pub fn bytes(&self, key: &str) -> Option<Vec<u8>> {
        unhex(self.text(key)?)
    }

    /// Text that was written with [`hex`].
    pub fn string(&self, key: &str) -> Option<String> {
        self.bytes(key).map(|bytes| String::from_utf8_lossy(&bytes).into())
    }

    /// Whether a reply reports no error. Some servers leave `rc` out.
    pub fn succeeded(&self) -> bool {
        self.text("rc").is_none_or(|code| code == "0")
    }
}

/// Any bytes as one word.
pub fn hex(bytes: &[u8]) -> String {
    let mut word = String::with_capacity(2 * bytes.len());
    for byte in bytes {
        let _ = write!(word, "{byte:02x}");
    }
    word
}

fn unhex(word: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (pairs, []) = word.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some((16 * digit(high)? + digit(low)?) as u8)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_travel_as_a_value_whatever_noise_follows() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut random_bytes = || Vec::from_iter((0..random.usize(..40)).map(|_| random.u8(..)));
            let value = random_bytes();
            let noise = random_bytes();
            let line = Line::new(&[format!("cmd=put value={} other=", hex(&value)).as_bytes(), &noise].concat());
            assert_eq!((line.command(), line.bytes("value")), ("put", Some(value)));
            assert!(line.bytes("other").is_none_or(|bytes| 2 * bytes.len() <= noise.len()));
        }
    }
}
