//! Finds the file that each address of a backtrace is in, while the process still has it mapped.

use std::ops::Range;

use crate::protocol::Frame;

const MAX_FRAMES: usize = 64;

struct Mapping<'a> {
    addresses: Range<u64>,
    file: &'a str,
}

/// `list` is a process id, a colon, and addresses with commas between them.
pub fn locate(list: &str, rank_pid: u32) -> Vec<Frame> {
    // Under a wrapper, the process that speaks is not the one that was started.
    let (pid, addresses) = list.split_once(':').unwrap_or(("", list));
    let pid = pid.parse().unwrap_or(rank_pid);
    let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap_or_default();
    let mappings: Vec<Mapping> = maps.lines().filter_map(parse_mapping).collect();
    let frame = |address: u64| {
        let file = mappings.iter().find(|mapping| mapping.addresses.contains(&address)).map_or("", |found| found.file);
        let base = mappings.iter().find(|mapping| mapping.file == file).map_or(0, |first| first.addresses.start);
        Frame { file: file.into(), base, address }
    };
    addresses.split(',').filter_map(parse_hex).filter(|address| *address != 0).take(MAX_FRAMES).map(frame).collect()
}

fn parse_mapping(line: &str) -> Option<Mapping<'_>> {
    let (start, end) = line.split(' ').next()?.split_once('-')?;
    Some(Mapping { addresses: parse_hex(start)?..parse_hex(end)?, file: &line[line.find('/')?..] })
}

fn parse_hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}
