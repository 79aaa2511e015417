//! A message is one line, since `srun` passes on only whole lines.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// It comes before a byte that must not be in a line, which then has `FLIP` flipped.
const ESCAPE: u8 = 0x7f;
const FLIP: u8 = 0x40;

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
