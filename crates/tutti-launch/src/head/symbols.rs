//! Turns addresses into functions and source lines, from the files as this host sees them.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use addr2line::Loader;
use object::elf::{ET_EXEC, FileHeader64};
use object::read::elf::FileHeader;
use object::{NativeEndian, ReadCache};

use crate::protocol::Frame;

#[derive(Default)]
pub struct Symbols {
    /// `None` for a file that cannot be read.
    binaries: HashMap<String, Option<Binary>>,
}

pub struct CallSite {
    /// The call of Tutti's that a stack is in.
    pub call: String,
    /// The place in the program that has made it.
    pub place: Option<String>,
}

struct Binary {
    loader: Loader,
    /// Whether it is always loaded at the addresses that it was linked for.
    is_fixed: bool,
}

struct Place {
    function: String,
    /// A file and a line, or else the name of the binary.
    source: String,
}

impl Symbols {
    /// A line for each call, down to `main`.
    pub fn backtrace(&mut self, frames: &[Frame]) -> String {
        let mut lines = String::new();
        for (depth, place) in frames.iter().flat_map(|frame| self.places(frame)).enumerate() {
            lines += &format!("  #{depth} {} ({})\n", place.function, place.source);
            if place.function == "main" {
                break;
            }
        }
        lines
    }

    pub fn call_site(&mut self, frames: &[Frame]) -> CallSite {
        let mut call = String::from("MPI");
        for frame in frames {
            let is_in_c_library = file_name(frame).starts_with("libmpi");
            for place in self.places(frame) {
                // The body of `MPI_Send` is `do_MPI_Send`. It may be in a Rust program, which serves its C libraries.
                if let Some((_, name)) = place.function.split_once("::do_MPI") {
                    call = format!("MPI{}", name.split(['.', ':']).next().unwrap_or_default());
                } else if is_in_c_library {
                    continue;
                } else if place.is_in_rust_api() {
                    call = place.function.split("::{").next().unwrap_or_default().into();
                } else if !place.is_in_language_runtime() {
                    return CallSite { call, place: Some(format!("{} ({})", place.function, place.source)) };
                }
            }
        }
        CallSite { call, place: None }
    }

    /// There are several if calls have been inlined. The innermost comes first.
    fn places(&mut self, frame: &Frame) -> Vec<Place> {
        match self.binaries.entry(frame.file.clone()).or_insert_with(|| Binary::load(&frame.file)) {
            Some(binary) => binary.places(frame),
            None => vec![Place { function: offset_text(frame), source: file_name(frame) }],
        }
    }
}

impl Binary {
    fn load(path: &str) -> Option<Binary> {
        let file = ReadCache::new(File::open(path).ok()?);
        let kind = FileHeader64::<NativeEndian>::parse(&file).ok()?.e_type(NativeEndian);
        Some(Binary { loader: Loader::new(path).ok()?, is_fixed: kind == ET_EXEC })
    }

    fn places(&self, frame: &Frame) -> Vec<Place> {
        let return_address = if self.is_fixed { frame.address } else { frame.address - frame.base };
        let address = return_address.saturating_sub(1); // within the call
        let symbol = || match self.loader.find_symbol(address) {
            Some(name) => addr2line::demangle_auto(name.into(), None).into(),
            None => offset_text(frame),
        };
        let mut places = Vec::new();
        if let Ok(mut calls) = self.loader.find_frames(address) {
            while let Ok(Some(call)) = calls.next() {
                let function = call.function.and_then(|name| name.demangle().ok().map(String::from));
                let source = call.location.and_then(|location| Some(format!("{}:{}", location.file?, location.line?)));
                places.push(Place {
                    function: function.unwrap_or_else(symbol),
                    source: source.unwrap_or_else(|| file_name(frame)),
                });
            }
        }
        if places.is_empty() {
            places.push(Place { function: symbol(), source: file_name(frame) });
        }
        places
    }
}

impl Place {
    fn is_in_rust_api(&self) -> bool {
        let function = self.function.trim_start_matches(['<', '&']);
        ["tutti::", "tutti_"].iter().any(|start| function.starts_with(start))
    }

    fn is_in_language_runtime(&self) -> bool {
        let function = self.function.trim_start_matches('<');
        ["core::", "std::", "alloc::", "__libc_start", "_start"].iter().any(|start| function.starts_with(start))
    }
}

fn file_name(frame: &Frame) -> String {
    Path::new(&frame.file).file_name().unwrap_or_default().to_string_lossy().into()
}

fn offset_text(frame: &Frame) -> String {
    format!("{:#x}", frame.address - frame.base)
}
