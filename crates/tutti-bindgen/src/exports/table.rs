//! Writes what the runtime needs to serve libraries of other builds.

use super::entry::entries;
use crate::abi::Abi;
use crate::constants::constants;
use crate::files::rows;

/// The version of the types that libraries and hosts share: `Library`, `Host` and `Style` of `tutti-capi`.
const CONTRACT: u32 = 2;

pub(super) fn table() -> String {
    let entries = entries();
    let mut contract = CONTRACT.to_string();
    let mut visits = String::new();
    for (number, entry) in entries.iter().enumerate() {
        contract += &(entry.name() + &entry.full_signature());
        visits += &format!("    visit({number}, {} as *const ());\n", entry.name());
    }
    // The library's header has the constants, and the runtime interprets them.
    for constant in constants() {
        contract += &format!("{}{:?}", constant.name, Abi::ALL.map(|abi| constant.value(abi)));
    }
    format!(
        "pub(crate) const ENTRY_COUNT: usize = {};\n\
         pub(crate) const FINGERPRINT: u64 = {:#x};\n\
         #[inline(never)] pub(crate) fn list_entries(visit: &dyn Fn(usize, *const ())) {{\n\
         let visit = std::hint::black_box(visit);\n{visits}}}\n{}",
        entries.len(),
        fnv1a(&contract),
        library_names(),
    )
}

/// The standard library's hashers may change between versions of Rust.
fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The libraries that an object may have been linked against, with their ABIs.
fn library_names() -> String {
    let mut names = String::new();
    for row in rows(include_str!("../../tables/libraries.txt")) {
        let (theirs, ours) = row.split_once(' ').unwrap_or_else(|| panic!("`{row}` does not name two libraries"));
        let column =
            Abi::ALL.iter().position(|abi| abi.soname() == ours).unwrap_or_else(|| panic!("there is no {ours}"));
        names += &format!("    ({theirs:?}, Abi::ALL[{column}]),\n");
    }
    format!("pub(crate) static LIBRARY_NAMES: &[(&str, Abi)] = &[\n{names}];\n")
}
