//! C strings that need no allocator.

use core::ffi::CStr;

/// Room for a path, or for one variable.
const CAPACITY: usize = 4096;

pub struct Text {
    bytes: [u8; CAPACITY],
}

impl Text {
    /// The parts, one after another. `None` if they do not fit.
    pub fn join(parts: &[&[u8]]) -> Option<Text> {
        let mut bytes = [0; CAPACITY];
        let mut len = 0;
        for part in parts {
            bytes[..CAPACITY - 1].get_mut(len..len + part.len())?.copy_from_slice(part);
            len += part.len();
        }
        Some(Text { bytes })
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

/// With leading zeroes.
pub fn hexadecimal(number: u32) -> [u8; 8] {
    core::array::from_fn(|place| b"0123456789abcdef"[(number >> (28 - 4 * place)) as usize % 16])
}

/// A decimal number, or a hexadecimal one after `0x`.
pub fn parse_number(text: &[u8]) -> Option<u64> {
    let text = str::from_utf8(text).ok()?;
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
