//! Finds the file that an address is in, while its process has it mapped.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use super::frames::{CodeFrame, Stack};
use super::unwind::MAX_FRAMES;
use crate::pmi::Line;

#[derive(Default)]
pub struct Mappings(Vec<Mapping>);

struct Mapping {
    addresses: Range<u64>,
    /// Where the start of the file is.
    base: u64,
    file: String,
}

impl Mappings {
    /// The name of the code that the kernel maps into each process.
    const VDSO: &str = "[vdso]";

    /// `process` is an id, or `self`. One that cannot be read has no mappings.
    pub fn of(process: impl Display) -> Mappings {
        let maps = std::fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
        let maps = String::from_utf8_lossy(&maps);
        let mut bases = HashMap::new();
        let mut mappings = Vec::new();
        for (addresses, offset, file) in maps.lines().filter_map(parse_line) {
            if offset == 0 {
                bases.insert(file, addresses.start);
            }
            if let Some(&base) = bases.get(file) {
                mappings.push(Mapping { addresses, base, file: file.into() });
            }
        }
        Mappings(mappings)
    }

    pub fn contains(&self, address: u64) -> bool {
        self.find(address).is_some()
    }

    pub fn locate(&self, address: u64) -> CodeFrame {
        match self.find(address) {
            Some(mapping) => CodeFrame { file: mapping.file.clone(), offset: address - mapping.base },
            None => CodeFrame { file: String::new(), offset: address },
        }
    }

    /// The mapping that an address is in.
    pub fn extent(&self, address: u64) -> Option<Range<u64>> {
        Some(self.find(address)?.addresses.clone())
    }

    fn find(&self, address: u64) -> Option<&Mapping> {
        let index = self.0.partition_point(|mapping| mapping.addresses.end <= address);
        self.0.get(index).filter(|mapping| mapping.addresses.contains(&address))
    }
}

impl Stack {
    /// A crashed process sends only its id and bare addresses, and waits while this finds their files.
    pub fn of_crash(line: &Line) -> Option<Stack> {
        let (pid, list) = line.text("frames")?.split_once(':')?;
        let mappings = Mappings::of(pid.parse::<u32>().ok()?);
        let addresses = list.split(',').filter_map(|word| u64::from_str_radix(word, 16).ok());
        let code = addresses.filter(|address| *address != 0).take(MAX_FRAMES).map(|address| mappings.locate(address));
        Some(Stack { code: code.collect(), ..Stack::default() })
    }
}

/// The addresses, the offset in the file, and the file.
fn parse_line(line: &str) -> Option<(Range<u64>, u64, &str)> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let mut words = line.split(' ');
    let (start, end) = words.next()?.split_once('-')?;
    let file = &line[line.find('/').or_else(|| line.find(Mappings::VDSO))?..];
    Some((hex(start)?..hex(end)?, hex(words.nth(1)?)?, file))
}
