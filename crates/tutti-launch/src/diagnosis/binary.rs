//! The symbols and the lines of one executable or library.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use addr2line::Loader;
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSegment, ObjectSymbol, ReadCache};
use tutti_boot::stack::{CodeFrame, printable};

use super::place::{Place, Source};

pub struct Binary {
    loader: Loader,
    /// The address that the start of the file was linked for.
    start: u64,
    /// Of the symbols, by their addresses.
    sizes: HashMap<u64, u64>,
}

impl Binary {
    pub fn load(path: &str) -> Option<Binary> {
        // Opening anything else might wait.
        let data = ReadCache::new(File::open(Some(path).filter(|path| Path::new(path).is_file())?).ok()?);
        let file = ElfFile64::<NativeEndian, _>::parse(&data).ok()?;
        let first = file.segments().next()?;
        let symbols = file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.size() > 0);
        Some(Binary {
            loader: Loader::new(path).ok()?,
            start: first.address().checked_sub(first.file_range().0)?,
            sizes: symbols.map(|symbol| (symbol.address(), symbol.size())).collect(),
        })
    }

    /// There are several if calls have been inlined. The innermost comes first.
    pub fn places(&self, frame: &CodeFrame) -> Vec<Place> {
        let address = self.start.saturating_add(frame.offset).saturating_sub(1); // within the call
        let mut outermost = unnamed(frame);
        let symbol = self.symbol(address);
        if let Some(symbol) = &symbol {
            outermost.function = printable(symbol);
        }
        let mut places = Vec::new();
        if let Ok(mut calls) = self.loader.find_frames(address) {
            while let Ok(Some(call)) = calls.next() {
                let mut place = outermost.clone();
                if let Some(name) = call.function.as_ref().and_then(|name| name.demangle().ok()) {
                    place.function = printable(&name);
                }
                place.source = call.location.and_then(|at| Some(Source { file: printable(at.file?), line: at.line? }));
                places.push(place);
            }
        }
        match places.last_mut() {
            None => places.push(outermost),
            // With line tables only, Rust leaves the paths out of its names.
            Some(last) if symbol.is_some() && last.source.as_ref().is_some_and(|at| at.file.ends_with(".rs")) => {
                last.function = outermost.function;
            }
            Some(_) => {}
        }
        places
    }

    /// A stripped library names only what it exports, so the nearest symbol may end long before the address.
    fn symbol(&self, address: u64) -> Option<String> {
        let symbol = self.loader.find_symbol_info(address)?;
        let is_within = address - symbol.address() < *self.sizes.get(&symbol.address())?;
        is_within.then(|| addr2line::demangle_auto(symbol.name().into(), None).into())
    }
}

/// A frame by its offset.
pub fn unnamed(frame: &CodeFrame) -> Place {
    let binary = Path::new(&frame.file).file_name().unwrap_or_default().to_string_lossy().into();
    Place { function: format!("{:#x}", frame.offset), binary, source: None }
}
