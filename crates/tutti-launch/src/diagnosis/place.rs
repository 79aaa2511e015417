//! A function and a line, and whose code that is.

use std::fmt;
use std::path::Path;

use tutti_boot::stack::ScriptFrame;

use crate::installation::VERSION;

/// The starts of the names of files that hold an MPI or a language's runtime.
const RUNTIME_FILES: [&str; 17] = [
    "libmpi",
    "libtutti",
    "libc.so",
    "libc-",
    "ld-",
    "libm.so",
    "libpthread",
    "libgomp",
    "libgfortran",
    "libstdc++",
    "libgcc_s",
    "libffi",
    "libjvm",
    "libpython",
    "python",
    "MPI.",
    "[vdso]",
];
const RUNTIME_FUNCTIONS: [&str; 7] = ["core::", "std::", "alloc::", "test::", "__rust", "__libc_start", "_start"];
/// Parts of the paths of sources that the user has not written.
const LIBRARY_SOURCES: [&str; 5] = ["/usr/include/", "/usr/lib/", "/rustc/", "/rustlib/", "/registry/src/"];

#[derive(Clone)]
pub struct Place {
    pub function: String,
    /// Without its folder.
    pub binary: String,
    pub source: Option<Source>,
}

#[derive(Clone)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.source {
            Some(Source { file, line }) => write!(out, "{} ({file}:{line})", self.function),
            None if self.binary.is_empty() => out.write_str(&self.function),
            None => write!(out, "{} ({})", self.function, self.binary),
        }
    }
}

impl From<&ScriptFrame> for Place {
    fn from(frame: &ScriptFrame) -> Place {
        let source = (frame.line > 0).then(|| Source { file: frame.file.clone(), line: frame.line });
        Place { function: frame.function.clone(), binary: frame.file.clone(), source }
    }
}

impl Place {
    /// The name of the call, if this is a function by which a program enters Tutti.
    pub fn call(&self) -> Option<String> {
        // The body of `MPI_Send` is `do_MPI_Send`.
        let name = self.function.rsplit("::do_").next()?.split(['.', ':', '<']).next()?;
        let name = name.trim_start_matches("do_").trim_start_matches('P');
        if (name.starts_with("MPI_") || name.starts_with("MPIX_")) && !self.is_users() {
            return Some(name.into());
        }
        if self.bare_function().starts_with("tutti::") || self.bare_function().starts_with("tutti_remote::") {
            return Some(short_rust_name(&self.function));
        }
        // A function that was inlined may have no path.
        (self.tutti_crate() == Some("tutti-mpi") && !self.function.starts_with('{'))
            .then(|| format!("tutti::{}", self.function.split('<').next().unwrap_or_default()))
    }

    /// Whether it is in Tutti, in bindings or in a language's runtime.
    pub fn is_runtime(&self) -> bool {
        let function = self.bare_function();
        let starts_with_any = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
        let is_binding = starts_with_any(&function.to_lowercase(), &["mpi_", "pmpi_", "__mpi_", "__pmpi_"]);
        starts_with_any(&self.binary, &RUNTIME_FILES)
            || starts_with_any(function, &RUNTIME_FUNCTIONS)
            || starts_with_any(function, &["tutti::", "tutti_"])
            || self.tutti_crate().is_some()
            || self.source.as_ref().is_some_and(|source| source.file.starts_with("/rustc/"))
            || is_binding && self.source.is_none()
    }

    /// Whether it has a line that the user has written.
    pub fn is_users(&self) -> bool {
        let is_own = |source: &Source| !LIBRARY_SOURCES.iter().any(|part| source.file.contains(part));
        self.source.as_ref().is_some_and(is_own) && !self.is_runtime()
    }

    /// Whether all that is above it is start-up code.
    pub fn is_main(&self) -> bool {
        let is_rust = self.function.ends_with("::main") && self.function.matches("::").count() == 1;
        is_rust || matches!(&*self.function, "main" | "MAIN__")
    }

    fn bare_function(&self) -> &str {
        self.function.trim_start_matches(['<', '&'])
    }

    /// Which of Tutti's crates its source is in, in a checkout or from a registry.
    fn tutti_crate(&self) -> Option<&str> {
        let folder = Path::new(self.source.as_ref()?.file.rsplit_once("/src/")?.0);
        let name = folder.file_name()?.to_str().filter(|name| name.starts_with("tutti"))?;
        if folder.parent()?.ends_with("crates") { Some(name) } else { name.strip_suffix(VERSION)?.strip_suffix('-') }
    }
}

/// Makes `Comm::recv` of `tutti::message::<impl tutti::comm::Comm>::recv::<u8>::{{closure}}`.
fn short_rust_name(path: &str) -> String {
    let path = path.split("::{").next().unwrap_or_default();
    let mut depth = 0;
    let mut outside_brackets = String::new();
    for letter in path.chars() {
        match letter {
            '<' => depth += 1,
            '>' => depth -= 1,
            _ if depth == 0 => outside_brackets.push(letter),
            _ => {}
        }
    }
    let function = outside_brackets.rsplit(':').find(|part| !part.is_empty()).unwrap_or_default();
    let words = path.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let owner = words.take_while(|word| *word != function).find(|word| word.starts_with(char::is_uppercase));
    format!("{}::{function}", owner.unwrap_or("tutti"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_call_goes_by_its_type_and_its_method() {
        for (path, name) in [
            ("tutti::message::<impl tutti::comm::Comm>::recv::{{closure}}", "Comm::recv"),
            ("<tutti::comm::Comm>::recv::<app::Cell>", "Comm::recv"),
            ("tutti::request::Request<T>::wait", "Request::wait"),
            ("<tutti::universe::Universe as core::ops::drop::Drop>::drop", "Universe::drop"),
            ("tutti::launch::run::<app::Body>", "tutti::run"),
        ] {
            assert_eq!(short_rust_name(path), name);
        }
    }
}
