//! Makes room for the thread-local data of the libraries that a program starts with.
//!
//! Without an audit module, glibc sizes the static TLS block once it has loaded them. With one, it does so before, and
//! they must fit into a small reserve, which jemalloc and ThreadSanitizer do not. A tunable enlarges the reserve, but
//! only at the start of a program. So the process starts again with it, before any of its code has run.

use core::ffi::CStr;

use crate::process::{File, Process};
use crate::text::{Text, hexadecimal, parse_number};

const VARIABLE: &[u8] = b"GLIBC_TUNABLES=";
const TUNABLE: &[u8] = b"glibc.rtld.optional_static_tls=";

/// So much fits into the reserve that glibc keeps by default.
const DEFAULT_ROOM: u64 = 1024;
/// For padding, and for the libraries that are still to come.
const SPARE_ROOM: u64 = 4096;

// Offsets and sizes in a 64-bit ELF file.
const FILE_HEADER_BYTES: usize = 64;
const E_PHOFF: usize = 32;
const E_PHNUM: usize = 56;
const PROGRAM_HEADER_BYTES: usize = 56;
const P_MEMSZ: usize = 40;
const PT_TLS: u32 = 7;
/// Linkers write about a dozen.
const MAX_PROGRAM_HEADERS: usize = 32;

/// The size of a library's thread-local data, if it has any.
pub fn size_in(library: &CStr) -> Option<u64> {
    let file = File::open(library)?;
    let mut file_header = [0; FILE_HEADER_BYTES];
    let file_header = file.read_at(&mut file_header, 0)?;
    let count = u16::from_ne_bytes(field(file_header, E_PHNUM)?);
    let mut table = [0; MAX_PROGRAM_HEADERS * PROGRAM_HEADER_BYTES];
    let table = file.read_at(&mut table, u64::from_ne_bytes(field(file_header, E_PHOFF)?))?;
    let mut headers = table.chunks(PROGRAM_HEADER_BYTES).take(count.into());
    let tls = headers.find(|header| header.starts_with(&PT_TLS.to_ne_bytes()))?;
    field(tls, P_MEMSZ).map(u64::from_ne_bytes)
}

fn field<const N: usize>(header: &[u8], offset: usize) -> Option<[u8; N]> {
    header.get(offset..)?.first_chunk().copied()
}

/// Returns only if there is room for `needed` bytes, or if none can be made.
pub fn make_room(process: &Process, needed: u64) {
    let tunables = process.variable(VARIABLE).unwrap_or_default();
    let reserve = tunables.rsplit(|byte| *byte == b':').find_map(|tunable| tunable.strip_prefix(TUNABLE));
    if needed <= reserve.and_then(parse_number).unwrap_or(0).max(DEFAULT_ROOM) || is_under_valgrind(process) {
        return;
    }
    let Ok(reserve) = u32::try_from(needed + SPARE_ROOM) else { return };
    let separator: &[u8] = if tunables.is_empty() { b"" } else { b":" };
    if let Some(entry) = Text::join(&[VARIABLE, tunables, separator, TUNABLE, b"0x", &hexadecimal(reserve)]) {
        process.restart(VARIABLE, entry.as_c_str());
    }
}

/// Valgrind does not follow an `exec`, so the program would run unchecked.
fn is_under_valgrind(process: &Process) -> bool {
    const MARK: &[u8] = b"vgpreload";
    process.variable(b"LD_PRELOAD=").is_some_and(|list| list.windows(MARK.len()).any(|part| part == MARK))
}
