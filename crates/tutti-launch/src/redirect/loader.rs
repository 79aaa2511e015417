//! Works out which libraries the dynamic loader will find for a program, by the rules of `ld.so(8)`.
//!
//! Asking the loader itself would take as long as the rest of a short job.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::elf::Object;

/// The compilers' own libraries, by their names up to the first dot or dash. They need no MPI, and start nothing unasked.
const RUNTIMES: &str =
    "ld libc libm libdl libpthread librt libutil libgcc_s libstdc++ libgfortran libgomp libasan libtsan libubsan";

/// All that a program starts with.
pub struct Closure {
    /// The program first. The libraries of MPI and of the compilers are left out.
    pub objects: Vec<Object>,
    pub mpi: Vec<MpiLibrary>,
}

pub struct MpiLibrary {
    pub name: OsString,
    pub found: Option<PathBuf>,
    /// Whether it is found by its path or by an RPATH, and so whatever `LD_LIBRARY_PATH` says.
    pub is_pinned: bool,
}

/// Where the loader looks for the libraries of one object.
struct SearchPath {
    /// The RPATHs of the object and of those that it is loaded for. Its own RUNPATH hides them.
    rpath: Vec<PathBuf>,
    runpath: Option<Vec<PathBuf>>,
}

/// What the loader is started with.
pub struct Context<'a> {
    pub folder: &'a Path,
    pub library_path: &'a OsStr,
    pub preloads: &'a OsStr,
}

impl Closure {
    /// `None` if that cannot be told: of a script, a static program, or one with a library that is not to be found.
    pub fn of(program: &Path, context: &Context) -> Option<Closure> {
        let mut main = Object::read(program)?;
        let preloads = context.preloads.as_bytes().split(|byte| b": ".contains(byte)).filter(|name| !name.is_empty());
        main.needed.splice(..0, preloads.map(|name| OsStr::from_bytes(name).into()));
        let program = fs::canonicalize(program).ok()?;
        let library_path = expand(context.library_path, &program);
        let cache = LazyCell::new(|| fs::read("/etc/ld.so.cache").unwrap_or_default());
        let system_libraries = LazyCell::new(|| paths_in(&cache));
        let machine = main.machine;

        let mut search_paths = vec![SearchPath::of(&main, &program, &[])];
        let mut closure = Closure { objects: vec![main], mpi: Vec::new() };
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(object) = closure.objects.get(next) {
            for name in object.needed.clone() {
                if is_runtime(&name) || !seen.insert(name.clone()) {
                    continue;
                }
                let search = &search_paths[next];
                let within = |folder: &PathBuf| context.folder.join(folder).join(&name);
                let pinned: Vec<PathBuf> = match search.runpath {
                    _ if name.as_bytes().contains(&b'/') => vec![context.folder.join(&name)],
                    Some(_) => Vec::new(),
                    None => search.rpath.iter().map(within).collect(),
                };
                let listed = library_path.iter().chain(search.runpath.iter().flatten()).map(within);
                let cached = std::iter::once_with(|| with_name(&system_libraries, &name)).flatten();
                let mut candidates = pinned.iter().cloned().chain(listed).chain(cached);
                if file_name(&name).starts_with(b"libmpi") {
                    let found = candidates.find(|path| path.exists());
                    let is_pinned = found.as_ref().is_some_and(|path| pinned.contains(path));
                    closure.mpi.push(MpiLibrary { name, found, is_pinned });
                    continue;
                }
                let (library, path) = candidates
                    .find_map(|path| Some((Object::read(&path).filter(|library| library.machine == machine)?, path)))?;
                search_paths.push(SearchPath::of(&library, &path, &search.rpath));
                closure.objects.push(library);
            }
            next += 1;
        }
        Some(closure)
    }
}

impl SearchPath {
    fn of(object: &Object, path: &Path, inherited: &[PathBuf]) -> SearchPath {
        let own = object.rpath.as_deref().filter(|_| object.runpath.is_none()).unwrap_or_default();
        SearchPath {
            rpath: [&expand(own, path), inherited].concat(),
            runpath: object.runpath.as_ref().map(|list| expand(list, path)),
        }
    }
}

/// The folders of a list, in which `$ORIGIN` is that of `object`.
fn expand(list: &OsStr, object: &Path) -> Vec<PathBuf> {
    if list.is_empty() {
        return Vec::new();
    }
    let expand_one = |folder: PathBuf| match folder.strip_prefix("$ORIGIN").or(folder.strip_prefix("${ORIGIN}")) {
        Ok(rest) => object.parent().unwrap_or(object).join(rest),
        Err(_) => folder,
    };
    env::split_paths(list).map(expand_one).collect()
}

fn file_name(path: &OsStr) -> &[u8] {
    path.as_bytes().rsplit(|byte| *byte == b'/').next().unwrap_or_default()
}

fn is_runtime(library: &OsStr) -> bool {
    let stem = file_name(library).split(|byte| b".-".contains(byte)).next();
    RUNTIMES.split(' ').any(|runtime| stem == Some(runtime.as_bytes()))
}

/// Every format of the loader's cache holds the paths of the system's libraries as C strings.
fn paths_in(cache: &[u8]) -> Vec<&[u8]> {
    cache.split(|byte| *byte == 0).filter(|text| text.starts_with(b"/")).collect()
}

fn with_name(paths: &[&[u8]], name: &OsStr) -> Vec<PathBuf> {
    let matching =
        paths.iter().filter(|path| path.strip_suffix(name.as_bytes()).is_some_and(|rest| rest.ends_with(b"/")));
    matching.map(|path| OsStr::from_bytes(path).into()).collect()
}
