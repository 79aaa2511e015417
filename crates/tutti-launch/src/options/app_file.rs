//! Files with a line for each program: Open MPI's `--app`, and the standard's `-configfile`.

use std::ffi::OsString;
use std::path::Path;

use tutti_settings::text;

use crate::error::Result;

/// The words of each line, with its number. They are quoted as in a shell, and a backslash continues a line.
pub fn read(path: &Path) -> Result<Vec<(usize, Vec<OsString>)>> {
    let name = path.display();
    let text = text::read(path).map_err(|cause| format!("cannot read the file of programs {name}: {cause}"))?;
    let mut programs = Vec::new();
    let mut lines = (1..).zip(text.lines().map(str::trim));
    while let Some((number, line)) = lines.next() {
        let mut line = line.to_owned();
        while !line.starts_with('#') && line.ends_with('\\') {
            line.pop();
            line.push(' ');
            line += lines.next().map_or("", |(_, next)| next);
        }
        let mut words = shlex::split(&line).ok_or_else(|| format!("{name}, line {number}: a quote is not closed"))?;
        // Hydra allows the colon that a command line has between programs.
        words.pop_if(|word| word == ":");
        if !words.is_empty() {
            programs.push((number, words.into_iter().map(Into::into).collect()));
        }
    }
    if programs.is_empty() { Err(format!("{name} names no program")) } else { Ok(programs) }
}
