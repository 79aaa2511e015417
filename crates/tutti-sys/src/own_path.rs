//! Where this code has been loaded from.

use std::path::PathBuf;

/// The library or executable that holds this code.
pub fn own_path() -> Option<PathBuf> {
    let address = own_path as *const () as usize;
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let holds_code = |line: &&str| {
        let range = line.split(' ').next().and_then(|range| range.split_once('-'));
        let parse = |text| usize::from_str_radix(text, 16).unwrap_or(0);
        range.is_some_and(|(start, end)| (parse(start)..parse(end)).contains(&address))
    };
    let line = maps.lines().find(holds_code)?;
    Some(line[line.find('/')?..].into())
}
