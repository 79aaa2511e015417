//! Fortran's strings, which have a length and are padded with blanks.

use std::ptr::{null, with_exposed_provenance_mut as at};

use super::{load, sentinels, store};

/// No call stores a longer string.
const LONGEST: usize = 8192;
/// Fills the room for a result. A call that stores a string always stores a terminator too.
const UNTOUCHED: u8 = 0xff;

/// A C string in place of a Fortran one.
pub struct Text {
    address: usize,
    len: usize,
    bytes: Vec<u8>,
}

impl Text {
    /// For a key, a value, a command or the name of a file, where blanks count at neither end.
    pub unsafe fn input(address: usize, len: usize) -> Text {
        let mut text = Text::input_with_leading_blanks(address, len);
        let blanks = text.bytes.iter().take_while(|byte| **byte == b' ').count();
        text.bytes.drain(..blanks);
        text
    }

    pub unsafe fn input_with_leading_blanks(address: usize, len: usize) -> Text {
        // A string of no characters may have no address.
        let mut bytes = if len == 0 { &[] } else { std::slice::from_raw_parts(at::<u8>(address), len) };
        while let [rest @ .., b' '] = bytes {
            bytes = rest;
        }
        Text { address, len, bytes: [bytes, &[0]].concat() }
    }

    pub fn output(address: usize, len: usize) -> Text {
        Text { address, len, bytes: vec![UNTOUCHED; LONGEST + 1] }
    }

    pub fn pointer(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr()
    }

    pub unsafe fn finish(self) {
        if self.bytes.contains(&0) {
            let padded = self.bytes.iter().copied().take_while(|byte| *byte != 0).chain(std::iter::repeat(b' '));
            padded.take(self.len).enumerate().for_each(|(index, byte)| at::<u8>(self.address + index).write(byte));
        }
    }
}

/// A null-terminated array of C strings, or of such arrays.
#[derive(Default)]
pub struct Texts {
    pointers: Vec<*const u8>,
    _owned: (Vec<Text>, Vec<Texts>),
}

impl Texts {
    fn of(texts: impl Iterator<Item = Text>) -> Texts {
        let texts: Vec<Text> = texts.collect();
        Texts {
            pointers: texts.iter().map(|text| text.bytes.as_ptr()).chain([null()]).collect(),
            _owned: (texts, Vec::new()),
        }
    }

    pub unsafe fn counted(address: usize, len: usize, count: usize) -> Texts {
        Texts::of((0..count).map(|index| Text::input(address + index * len, len)))
    }

    /// Every `stride`th string up to a blank one. With `wanted` zero, nothing is read.
    pub unsafe fn terminated(address: usize, len: usize, stride: usize, wanted: usize) -> Texts {
        let indices = (0..).take_while(|_| wanted > 0 && !sentinels::is_no_words(address));
        Texts::of(
            indices
                .map(|index| Text::input(address + index * stride * len, len))
                .take_while(|text| text.bytes.len() > 1),
        )
    }

    /// The `count` rows of a matrix.
    pub unsafe fn lists(address: usize, len: usize, count: usize) -> Texts {
        let wanted = usize::from(!sentinels::is_no_words(address));
        let rows: Vec<Texts> =
            (0..count).map(|row| Texts::terminated(address + row * len, len, count, wanted)).collect();
        Texts { pointers: rows.iter().map(|row| row.pointers.as_ptr().cast()).collect(), _owned: (Vec::new(), rows) }
    }

    pub fn pointer(&mut self) -> *mut *const u8 {
        self.pointers.as_mut_ptr()
    }
}

/// The room for a string, which in C includes the terminator.
pub struct Room(usize, i32, i32);

impl Room {
    pub unsafe fn new(address: usize) -> Room {
        let room = load::<i32>(address).min(LONGEST as i32);
        let with_terminator = room + i32::from(room > 0);
        Room(address, with_terminator, with_terminator)
    }

    pub fn pointer(&mut self) -> *mut i32 {
        &raw mut self.1
    }

    pub unsafe fn finish(self) {
        if self.1 != self.2 {
            store(self.0, self.1 - 1);
        }
    }
}
