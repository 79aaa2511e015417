//! Fortran's strings, which have a length and are padded with blanks.

use std::{ptr, slice};

use super::memory::{load, store};
use super::sentinels;
use crate::abi::Abi;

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
        let mut bytes = if len == 0 { &[] } else { slice::from_raw_parts(ptr::with_exposed_provenance(address), len) };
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

    pub unsafe fn finish(mut self) {
        let Some(end) = self.bytes.iter().position(|byte| *byte == 0) else { return };
        self.bytes.truncate(end);
        self.bytes.resize(self.len, b' ');
        ptr::copy(self.bytes.as_ptr(), ptr::with_exposed_provenance_mut(self.address), self.len);
    }

    fn is_blank(&self) -> bool {
        self.bytes == [0]
    }
}

/// A null-terminated array of C strings, in place of an array of Fortran strings that each have `len` characters.
pub struct Texts {
    pointers: Vec<*const u8>,
    _texts: Vec<Text>,
}

impl Texts {
    fn new(texts: Vec<Text>) -> Texts {
        let mut pointers: Vec<*const u8> = texts.iter().map(|text| text.bytes.as_ptr()).collect();
        pointers.push(ptr::null());
        Texts { pointers, _texts: texts }
    }

    pub unsafe fn counted(address: usize, len: usize, count: usize) -> Texts {
        Texts::new((0..count).map(|index| Text::input(address + index * len, len)).collect())
    }

    /// The arguments of `MPI_Comm_spawn`.
    pub unsafe fn arguments(address: usize, len: usize, is_root: bool, abi: Abi) -> Texts {
        if !is_root || sentinels::is_no_arguments(address, abi) {
            return Texts::new(Vec::new());
        }
        Texts::until_blank(address, len, len)
    }

    /// `stride` is the distance from one string to the next, in bytes.
    unsafe fn until_blank(address: usize, len: usize, stride: usize) -> Texts {
        let mut texts = Vec::new();
        loop {
            let text = Text::input(address + texts.len() * stride, len);
            if text.is_blank() {
                return Texts::new(texts);
            }
            texts.push(text);
        }
    }

    pub fn pointer(&mut self) -> *mut *const u8 {
        self.pointers.as_mut_ptr()
    }
}

/// The arguments of `MPI_Comm_spawn_multiple`. In Fortran they are a matrix, with a row for each command.
pub struct TextLists {
    pointers: Vec<*const *const u8>,
    _rows: Vec<Texts>,
}

impl TextLists {
    pub unsafe fn new(address: usize, len: usize, count: usize, abi: Abi) -> TextLists {
        let mut rows = Vec::new();
        for row in 0..count {
            if sentinels::is_no_arguments(address, abi) {
                rows.push(Texts::new(Vec::new()));
            } else {
                rows.push(Texts::until_blank(address + row * len, len, count * len));
            }
        }
        TextLists { pointers: rows.iter().map(|row| row.pointers.as_ptr()).collect(), _rows: rows }
    }

    pub fn pointer(&mut self) -> *mut *const *const u8 {
        self.pointers.as_mut_ptr()
    }
}

/// A variable with the room for a string, which in C includes the terminator.
pub struct TextCapacity {
    address: usize,
    in_c: i32,
    at_start: i32,
}

impl TextCapacity {
    pub unsafe fn new(address: usize) -> TextCapacity {
        let in_fortran = load::<i32>(address).min(LONGEST as i32);
        let in_c = if in_fortran > 0 { in_fortran + 1 } else { in_fortran };
        TextCapacity { address, in_c, at_start: in_c }
    }

    pub fn pointer(&mut self) -> *mut i32 {
        &raw mut self.in_c
    }

    pub unsafe fn finish(self) {
        if self.in_c != self.at_start {
            store(self.address, self.in_c - 1);
        }
    }
}
