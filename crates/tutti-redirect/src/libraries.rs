//! Which of Tutti's libraries stands in for one that a program asks for.

use crate::process::Process;
use crate::text::Text;

const OWN_FILE_NAME: &[u8] = b"libtutti_redirect.so";

/// A line for each library: what programs ask for, and what they get. The installer makes links from it too.
const NAMES: &[u8] = include_bytes!("../../tutti-bindgen/tables/libraries.txt");

/// The folder of this module, with its last slash.
pub fn own_folder(process: &Process) -> Option<Text> {
    let mut modules = process.variable(b"LD_AUDIT=")?.split(|byte| *byte == b':');
    Text::join(&[modules.find_map(|module| module.strip_suffix(OWN_FILE_NAME))?])
}

/// The path to load in place of `wanted`, if that is an MPI library.
pub fn replacement(folder: &Text, wanted: &[u8]) -> Option<Text> {
    let file_name = wanted.rsplit(|byte| *byte == b'/').next()?;
    let mut lines = NAMES.split(|byte| *byte == b'\n');
    let ours = lines.find_map(|line| line.strip_prefix(file_name)?.strip_prefix(b" "))?;
    Text::join(&[folder.as_c_str().to_bytes(), ours])
}
