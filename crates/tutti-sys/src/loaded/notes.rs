//! ELF notes that lead to a static. By them, copies of Tutti find each other, also in a program that exports nothing.

use std::ptr::{self, NonNull};
use std::slice;

use libc::PT_NOTE;

use super::object::LoadedObject;

const NAME: &[u8] = b"Tutti\0";
/// The lengths of the name and of the content, and the kind.
const HEADER_BYTES: usize = 12;

/// What a note leads to. No version of Tutti may change the meaning of a number.
#[derive(Clone, Copy)]
pub enum NoteKind {
    /// An `AtomicBool`, which is set once this copy has joined a job.
    HasJoined = 2,
    /// The `Host` of `tutti-capi`.
    Host = 3,
}

/// Gives a note to each program or library that has the surrounding function. The static must be private, and that
/// function `#[inline(never)]`.
#[macro_export]
macro_rules! note {
    ($kind:expr, $target:path) => {
        // SAFETY: there is no instruction.
        unsafe {
            std::arch::asm!(
                ".pushsection .note.tutti, \"a\", %note",
                ".balign 4",
                ".long 6, 4, {kind}",
                ".asciz \"Tutti\"",
                ".balign 4",
                ".hidden {target}",
                ".long {target} - .",
                ".popsection",
                kind = const $kind as u32,
                target = sym $target,
                options(nomem, nostack, preserves_flags),
            )
        }
    };
}

impl LoadedObject<'_> {
    /// The static that its first note of a kind leads to.
    pub fn note(&self, kind: NoteKind) -> Option<NonNull<()>> {
        self.notes(kind).next()
    }

    /// A program has several if it has several versions of Tutti's crates.
    pub fn notes(&self, kind: NoteKind) -> impl Iterator<Item = NonNull<()>> {
        self.segments(PT_NOTE).flat_map(move |segment| {
            let range = self.addresses_of(segment);
            // SAFETY: notes are within the loaded segments, and never change.
            let bytes = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(range.start), range.len()) };
            let notes = Notes { bytes, alignment: (segment.p_align as usize).max(4) };
            notes.filter(move |note| note.kind == kind as u32 && note.name == NAME).filter_map(|note| note.target())
        })
    }
}

struct Notes<'a> {
    bytes: &'a [u8],
    alignment: usize,
}

struct Note<'a> {
    kind: u32,
    name: &'a [u8],
    content: &'a [u8],
}

impl<'a> Iterator for Notes<'a> {
    type Item = Note<'a>;

    fn next(&mut self) -> Option<Note<'a>> {
        let word = |index: usize| Some(u32::from_ne_bytes(*self.bytes.get(4 * index..)?.first_chunk()?));
        let name_end = HEADER_BYTES + word(0)? as usize;
        let content_start = name_end.next_multiple_of(self.alignment);
        let content_end = content_start + word(1)? as usize;
        let name = self.bytes.get(HEADER_BYTES..name_end)?;
        let note = Note { kind: word(2)?, name, content: self.bytes.get(content_start..content_end)? };
        self.bytes = self.bytes.get(content_end.next_multiple_of(self.alignment)..).unwrap_or_default();
        Some(note)
    }
}

impl Note<'_> {
    /// The content is the distance to it.
    fn target(&self) -> Option<NonNull<()>> {
        let distance = i32::from_ne_bytes(self.content.try_into().ok()?);
        let address = self.content.as_ptr().addr().wrapping_add_signed(distance as isize);
        NonNull::new(ptr::with_exposed_provenance_mut(address))
    }
}
