//! An ELF note in every program and library that has Tutti inside, by which `mpiexec` knows that it needs no other.

#[repr(C)]
pub struct Note {
    name_len: u32,
    description_len: u32,
    kind: u32,
    name: [u8; 8],
}

/// The name of the note.
pub const NOTE_NAME: &str = "Tutti";

#[used]
#[unsafe(link_section = ".note.tutti")]
static NOTE: Note = Note { name_len: 6, description_len: 0, kind: 1, name: *b"Tutti\0\0\0" };
