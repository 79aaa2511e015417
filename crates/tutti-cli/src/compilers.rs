//! The compiler wrappers, which answer the queries of both Open MPI's and MPICH's.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;

use tutti_launch::installation::{VERSION, prefix};
use tutti_launch::{CLASS_PATH_FLAGS, Result, print};

use crate::fortran_modules;

pub const USAGE: &str = "\
usage: mpicc|mpicxx|mpifort|mpijavac [FLAGS] [ARGUMENTS OF THE COMPILER]

  --abi=standard|mpich|openmpi   build for this ABI; TUTTI_ABI sets the default
  -show, --showme                print the command, and do not run it
  --showme:compile, :link        print only the added flags; also :incdirs, :libdirs, :libs, :command, :version
  -compile-info, -link-info      the same as -show

TUTTI_CC, TUTTI_CXX and TUTTI_FC choose the compiler. So do their OMPI_ and MPICH_ forms.
A Fortran compiler other than the installation's gets its modules on first use, in ~/.cache/tutti.
";

/// With any of these, the compiler stops before it links.
const COMPILE_ONLY_FLAGS: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

struct Abi {
    name: &'static str,
    /// Their folder in the installation.
    headers: &'static str,
    library: &'static str,
}

const ABIS: [Abi; 3] = [
    Abi { name: "standard", headers: "include", library: "mpi_abi" },
    Abi { name: "mpich", headers: "include/mpich", library: "mpich" },
    Abi { name: "openmpi", headers: "include/openmpi", library: "mpi_ompi" },
];

#[derive(PartialEq, Eq)]
struct Language {
    /// The usual name of the variable for its compiler.
    variable: &'static str,
    default_compiler: &'static str,
}

const C: Language = Language { variable: "CC", default_compiler: "cc" };
const CXX: Language = Language { variable: "CXX", default_compiler: "c++" };
const FORTRAN: Language = Language { variable: "FC", default_compiler: "gfortran" };

/// What a wrapper adds to the compiler's arguments.
struct Additions {
    header_folder: String,
    /// That of the modules and their archive, for a Fortran compiler other than the installation's.
    modules_folder: Option<String>,
    /// The usual `mpif.h` needs Fortran 2003, so another must come first.
    is_fortran_95: bool,
    /// Where `-lmpi` and the vendor's other names lead to the chosen ABI, if that is not the standard one.
    names_folder: Option<String>,
    library_folder: String,
    libraries: Vec<String>,
}

pub fn run(wrapper: &str, mut words: Vec<OsString>) -> Result<u8> {
    let language = match wrapper {
        "mpicc" => C,
        "mpicxx" | "mpic++" | "mpiCC" => CXX,
        "mpifort" | "mpif90" | "mpif77" => FORTRAN,
        "mpijavac" => return javac(words),
        _ => return Err("Tutti has no command of this name".into()),
    };
    let abi = take_abi(&mut words)?;
    let compiler = take_compiler(&mut words, &language);
    if compiler.is_empty() {
        return Err(format!("the compiler's name is empty; see TUTTI_{}", language.variable));
    }
    let query = take_last(&mut words, parse_query);
    let mut additions = Additions::new(abi, &language, &words);
    let is_input = |word: &OsString| word == "-" || !word.as_encoded_bytes().starts_with(b"-");
    let only_compiles = words.iter().any(|word| COMPILE_ONLY_FLAGS.iter().any(|flag| word == flag));
    let builds = query.is_some() || words.iter().any(is_input);
    let links = builds && !only_compiles;
    if builds && language == FORTRAN {
        let folder = fortran_modules::folder_for(&compiler, additions.header_folder.as_ref(), &additions.libraries[0])?;
        additions.modules_folder = folder.map(|folder| folder.display().to_string());
    }

    let mut command: Vec<OsString> = compiler.iter().chain(&additions.compile_flags()).map(Into::into).collect();
    if links {
        // It must come before any folder of the vendor's that pkg-config has put among the words.
        command.extend(additions.names_flag().map(Into::into));
    }
    command.extend(words.iter().cloned());
    if links {
        command.extend(additions.link_flags().into_iter().map(Into::into));
    }
    let answer = match query.as_deref() {
        None if words.is_empty() => return Err(format!("no input was given\n{USAGE}")),
        None => return execute(&command),
        Some("") => command.iter().map(|word| word.to_string_lossy().into()).collect(),
        Some("compile") => additions.compile_flags(),
        Some("link") => additions.names_flag().into_iter().chain(additions.link_flags()).collect(),
        Some("command") => compiler,
        Some("incdirs") => additions.modules_folder.into_iter().chain([additions.header_folder]).collect(),
        Some("libdirs") => additions.modules_folder.into_iter().chain([additions.library_folder]).collect(),
        Some("libs") => additions.libraries,
        Some("version") => return print(&format!("{wrapper}: Tutti {VERSION}\n")),
        Some(other) => return Err(format!("there is no query --showme:{other}")),
    };
    let quote = |word: String| if word.contains(' ') { format!("\"{word}\"") } else { word };
    print(&(Vec::from_iter(answer.into_iter().map(quote)).join(" ") + "\n"))
}

impl Additions {
    fn new(abi: &Abi, language: &Language, words: &[OsString]) -> Additions {
        let prefix = prefix();
        let mut libraries = Vec::new();
        if *language == FORTRAN {
            libraries.push(format!("tutti_f08_{}", abi.name));
        }
        libraries.push(abi.library.into());
        let names_folder = prefix.join("lib/tutti").join(abi.name);
        Additions {
            modules_folder: None,
            names_folder: if names_folder.exists() { Some(names_folder.display().to_string()) } else { None },
            header_folder: prefix.join(abi.headers).display().to_string(),
            is_fortran_95: *language == FORTRAN && words.iter().any(|word| word == "-std=f95"),
            library_folder: prefix.join("lib").display().to_string(),
            libraries,
        }
    }

    fn compile_flags(&self) -> Vec<String> {
        let mut flags = Vec::from_iter(self.modules_folder.iter().map(|folder| format!("-I{folder}")));
        if self.is_fortran_95 {
            flags.push(format!("-I{}/f95", self.header_folder));
        }
        flags.push(format!("-I{}", self.header_folder));
        flags
    }

    fn names_flag(&self) -> Option<String> {
        self.names_folder.as_ref().map(|folder| format!("-L{folder}"))
    }

    fn link_flags(&self) -> Vec<String> {
        let mut flags = Vec::from_iter(self.modules_folder.iter().map(|folder| format!("-L{folder}")));
        flags.extend([format!("-L{}", self.library_folder), format!("-Wl,-rpath,{}", self.library_folder)]);
        flags.extend(self.libraries.iter().map(|library| format!("-l{library}")));
        flags
    }
}

/// Removes the words that `parse` understands, and gives what it has made of the last.
fn take_last(words: &mut Vec<OsString>, parse: impl Fn(&str) -> Option<&str>) -> Option<String> {
    let mut last = None;
    words.retain(|word| match word.to_str().and_then(&parse) {
        Some(value) => {
            last = Some(value.into());
            false
        }
        None => true,
    });
    last
}

fn take_abi(words: &mut Vec<OsString>) -> Result<&'static Abi> {
    let chosen = take_last(words, |word| word.strip_prefix("--abi=")).or_else(|| env::var("TUTTI_ABI").ok());
    let name = chosen.as_deref().unwrap_or("standard");
    let abi = ABIS.iter().find(|abi| abi.name == name);
    abi.ok_or_else(|| format!("the ABI {name:?} is none of standard, mpich and openmpi"))
}

/// The compiler and its first arguments: from a flag such as MPICH's `-cc=`, or else from a variable.
fn take_compiler(words: &mut Vec<OsString>, language: &Language) -> Vec<String> {
    let flag = format!("-{}=", language.variable.to_lowercase());
    let variable = |vendor: &str| env::var(format!("{vendor}_{}", language.variable)).ok();
    let chosen = take_last(words, |word| word.strip_prefix(&flag))
        .or_else(|| ["TUTTI", "OMPI", "MPICH"].into_iter().find_map(variable));
    chosen.as_deref().unwrap_or(language.default_compiler).split_whitespace().map(String::from).collect()
}

/// What a word asks to be shown. That is empty for the whole command.
fn parse_query(word: &str) -> Option<&str> {
    match word.strip_prefix('-')?.trim_start_matches('-') {
        "show" | "showme" | "compile-info" | "compile_info" | "link-info" | "link_info" => Some(""),
        name => name.strip_prefix("showme:"),
    }
}

fn javac(mut words: Vec<OsString>) -> Result<u8> {
    let jar = prefix().join("lib/mpi.jar");
    if !jar.exists() {
        return Err("this Tutti was built without a JDK".into());
    }
    let class_path = match words.iter().position(|word| CLASS_PATH_FLAGS.iter().any(|flag| word == flag)) {
        Some(index) if index + 1 < words.len() => words.drain(index..index + 2).next_back(),
        _ => env::var_os("CLASSPATH"),
    };
    let class_path = [class_path.unwrap_or(".".into()), jar.into()].join(OsStr::new(":"));
    execute(&[vec!["javac".into(), "-cp".into(), class_path], words].concat())
}

/// It returns only with why it cannot.
fn execute(command: &[OsString]) -> Result<u8> {
    let cause = Command::new(&command[0]).args(&command[1..]).exec();
    Err(format!("cannot run {}: {cause}", command[0].display()))
}
