//! What a program or a library asks of the dynamic loader.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{NativeEndian, ReadCache, ReadRef};

pub struct Object {
    pub machine: u16,
    pub needed: Vec<OsString>,
    pub rpath: Option<OsString>,
    pub runpath: Option<OsString>,
    /// The names of its notes.
    notes: Vec<Vec<u8>>,
    /// The dynamic string table, which has the names of the functions that it imports.
    strings: Vec<u8>,
}

impl Object {
    /// `None` unless it is a dynamically linked 64-bit ELF file.
    pub fn read(path: &Path) -> Option<Object> {
        let file = &ReadCache::new(File::open(path).ok()?);
        let header = FileHeader64::<NativeEndian>::parse(file).ok()?;
        let endian = header.endian().ok()?;
        let segments = header.program_headers(endian, file).ok()?;
        let entries = segments.iter().find_map(|segment| segment.dynamic(endian, file).ok()?)?;
        let values = |tag: u32| {
            let tagged = entries.iter().filter(move |entry| entry.d_tag(endian) == u64::from(tag));
            tagged.map(move |entry| entry.d_val(endian))
        };
        let table = file_offset(segments, values(elf::DT_STRTAB).next()?)?;
        let strings = file.read_bytes_at(table, values(elf::DT_STRSZ).next()?).ok()?;
        let text = |offset: u64| {
            let bytes = strings.get(offset as usize..)?.split(|byte| *byte == 0).next()?;
            Some(OsStr::from_bytes(bytes).to_owned())
        };
        let mut notes = Vec::new();
        for mut list in segments.iter().filter_map(|segment| segment.notes(endian, file).ok()?) {
            while let Ok(Some(note)) = list.next() {
                notes.push(note.name().into());
            }
        }
        Some(Object {
            machine: header.e_machine(endian),
            needed: values(elf::DT_NEEDED).filter_map(text).collect(),
            rpath: values(elf::DT_RPATH).find_map(text),
            runpath: values(elf::DT_RUNPATH).find_map(text),
            notes,
            strings: strings.into(),
        })
    }

    pub fn has_note(&self, name: &str) -> bool {
        self.notes.iter().any(|note| note == name.as_bytes())
    }

    /// Whether it may call one of these functions. A linker stores a name as the end of a longer one where it can.
    pub fn may_call(&self, functions: &[&str]) -> bool {
        let mut names = self.strings.split(|byte| *byte == 0);
        names.any(|name| functions.iter().any(|function| name.ends_with(function.as_bytes())))
    }
}

fn file_offset(segments: &[ProgramHeader64<NativeEndian>], address: u64) -> Option<u64> {
    let mut loaded = segments.iter().filter(|segment| segment.p_type(NativeEndian) == elf::PT_LOAD);
    loaded.find_map(|segment| {
        let offset = address.checked_sub(segment.p_vaddr(NativeEndian))?;
        segment.p_offset(NativeEndian).checked_add(offset).filter(|_| offset < segment.p_filesz(NativeEndian))
    })
}
