//! Turns addresses into functions and source lines, from the files as this host sees them.

use std::collections::HashMap;
use std::os::unix::fs::FileExt;
use std::path::Path;

use addr2line::Loader;

use crate::protocol::Frame;

#[derive(Default)]
pub(super) struct Symbols {
    /// With whether the file's addresses are fixed.
    files: HashMap<String, Option<(Loader, bool)>>,
}

pub(super) struct CallSite {
    /// The call of Tutti's that a stack is in.
    pub call: String,
    /// The place in the program that has made it.
    pub place: Option<String>,
}

struct Place {
    function: String,
    /// A file and a line, or else the binary.
    source: String,
}

impl Place {
    fn is_ours(&self) -> bool {
        let function = self.function.trim_start_matches(['<', '&']);
        ["tutti::", "tutti_"].iter().any(|it| function.starts_with(it))
    }

    fn is_runtime(&self) -> bool {
        ["core::", "std::", "alloc::", "__libc_start", "_start"]
            .iter()
            .any(|it| self.function.trim_start_matches('<').starts_with(it))
    }
}

impl Symbols {
    /// The innermost comes first, if calls have been inlined.
    fn places(&mut self, frame: &Frame) -> Vec<Place> {
        let load = || {
            let mut kind = [0];
            std::fs::File::open(&frame.file).ok()?.read_exact_at(&mut kind, 16).ok()?;
            Some((Loader::new(&frame.file).ok()?, kind == [2]))
        };
        let binary = Path::new(&frame.file).file_name().unwrap_or_default().to_string_lossy();
        let unknown = || format!("{:#x}", frame.address - frame.base);
        let Some((loader, is_fixed)) = self.files.entry(frame.file.clone()).or_insert_with(load) else {
            return vec![Place { function: unknown(), source: binary.into() }];
        };
        let (address, mut places) =
            ((frame.address - if *is_fixed { 0 } else { frame.base }).saturating_sub(1), Vec::new());
        let symbol = || {
            loader.find_symbol(address).map_or_else(unknown, |name| addr2line::demangle_auto(name.into(), None).into())
        };
        if let Ok(mut frames) = loader.find_frames(address) {
            while let Ok(Some(frame)) = frames.next() {
                let function =
                    frame.function.and_then(|it| it.demangle().ok().map(String::from)).unwrap_or_else(symbol);
                let source = frame.location.and_then(|it| Some(format!("{}:{}", it.file?, it.line?)));
                places.push(Place { function, source: source.unwrap_or_else(|| binary.to_string()) });
            }
        }
        places.extend(places.is_empty().then(|| Place { function: symbol(), source: binary.into() }));
        places
    }

    pub fn backtrace(&mut self, frames: &[Frame]) -> String {
        let places: Vec<Place> = frames.iter().flat_map(|frame| self.places(frame)).collect();
        let end = places.iter().position(|place| place.function == "main").map_or(places.len(), |last| last + 1);
        places[..end]
            .iter()
            .enumerate()
            .map(|(depth, it)| format!("  #{depth} {} ({})\n", it.function, it.source))
            .collect()
    }

    pub fn call_site(&mut self, frames: &[Frame]) -> CallSite {
        let mut call = "MPI".to_string();
        for frame in frames {
            let is_library =
                Path::new(&frame.file).file_name().is_some_and(|name| name.to_string_lossy().starts_with("libmpi"));
            for place in self.places(frame) {
                match place.function.split_once("::do_") {
                    Some((_, name)) if is_library => call = name.split(['.', ':']).next().unwrap_or_default().into(),
                    _ if place.is_ours() && !is_library => {
                        call = place.function.split("::{").next().unwrap_or_default().into()
                    }
                    _ if is_library || place.is_runtime() => {}
                    _ => return CallSite { call, place: Some(format!("{} ({})", place.function, place.source)) },
                }
            }
        }
        CallSite { call, place: None }
    }
}
