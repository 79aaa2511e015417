//! The compiler wrappers, which answer the queries of both Open MPI's and MPICH's.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{Result, VERSION};

pub const USAGE: &str = "\
usage: mpicc|mpicxx|mpifort|mpijavac [FLAGS] [ARGUMENTS OF THE COMPILER]

  --abi=standard|mpich|openmpi   build for this ABI; TUTTI_ABI sets the default
  -show, --showme                print the command, and do not run it
  --showme:compile, :link        print only the added flags; also :incdirs, :libdirs, :libs, :command, :version
  -compile-info, -link-info      the same as -show

TUTTI_CC, TUTTI_CXX and TUTTI_FC choose the compiler. So do their OMPI_ and MPICH_ forms.
";

/// Each ABI's name, its folder of headers, and its library.
const ABIS: [(&str, &str, &str); 3] = [
    ("standard", "include", "mpi_abi"),
    ("mpich", "include/mpich", "mpich"),
    ("openmpi", "include/openmpi", "mpi_ompi"),
];

pub fn run(wrapper: &str, mut words: Vec<OsString>) -> Result<u8> {
    let (variable, default) = match wrapper {
        "mpicc" => ("CC", "cc"),
        "mpicxx" | "mpic++" | "mpiCC" => ("CXX", "c++"),
        "mpifort" | "mpif90" | "mpif77" => ("FC", "gfortran"),
        "mpijavac" => return javac(words),
        _ => return Err("Tutti has no command of this name".into()),
    };
    let mut take = |wanted: &dyn Fn(&str) -> Option<String>| {
        let taken: Vec<_> = words.extract_if(.., |word| word.to_str().and_then(wanted).is_some()).collect();
        taken.last().and_then(|word| wanted(word.to_str()?))
    };
    let abi = take(&|word| word.strip_prefix("--abi=").map(String::from))
        .or(env::var("TUTTI_ABI").ok())
        .unwrap_or("standard".into());
    let (_, headers, library) = ABIS
        .iter()
        .find(|it| it.0 == abi)
        .ok_or_else(|| format!("the ABI {abi:?} is none of standard, mpich and openmpi"))?;
    let chosen = take(&|word| word.strip_prefix(&format!("-{}=", variable.to_lowercase())).map(String::from));
    let chosen = chosen
        .or_else(|| ["TUTTI", "OMPI", "MPICH"].iter().find_map(|prefix| env::var(format!("{prefix}_{variable}")).ok()));
    let compiler: Vec<String> = chosen.as_deref().unwrap_or(default).split_whitespace().map(String::from).collect();
    let query = take(&|word| match word.trim_start_matches('-') {
        "show" | "showme" | "compile-info" | "compile_info" | "link-info" | "link_info" if word.starts_with('-') => {
            Some(String::new())
        }
        name => name.strip_prefix("showme:").filter(|_| word.starts_with('-')).map(String::from),
    });
    let [headers, libraries] = [headers, "lib"].map(|folder| crate::prefix().join(folder).display().to_string());
    if variable == "FC" && !crate::prefix().join("include/mpi.mod").exists() {
        return Err("this Tutti was built without a Fortran compiler".into());
    }
    let mut compile = vec![format!("-I{headers}")];
    if variable == "FC" && words.iter().any(|word| word == "-std=f95") {
        // The usual mpif.h needs Fortran 2003.
        compile.insert(0, format!("-I{headers}/f95"));
    }
    let fortran = (variable == "FC").then(|| format!("-ltutti_f08_{abi}"));
    let link: Vec<String> = [format!("-L{libraries}"), format!("-Wl,-rpath,{libraries}")]
        .into_iter()
        .chain(fortran)
        .chain([format!("-l{library}")])
        .collect();
    let has = |flags: &[&str]| words.iter().any(|word| flags.iter().any(|flag| word == flag));
    let has_input =
        query.is_some() || words.iter().any(|word| !word.as_encoded_bytes().starts_with(b"-") || word == "-");
    let links = has_input && !has(&["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"]);
    let added = |flags: &[String]| flags.iter().map(OsString::from).collect::<Vec<_>>();
    let command = [added(&compiler), added(&compile), words.clone(), added(if links { &link } else { &[] })].concat();
    let answer = match query.as_deref() {
        None if words.is_empty() => return Err(format!("no input was given\n{USAGE}")),
        None => return Err(execute(&command)),
        Some("") => command.iter().map(|word| word.to_string_lossy().into()).collect(),
        Some("compile") => compile,
        Some("link") => link,
        Some("command") => compiler,
        Some("incdirs") => vec![headers],
        Some("libdirs") => vec![libraries],
        Some("libs") => link.iter().filter_map(|flag| flag.strip_prefix("-l")).map(String::from).collect(),
        Some("version") => return crate::print(&format!("{wrapper}: Tutti {VERSION}\n")),
        Some(other) => return Err(format!("there is no query --showme:{other}")),
    };
    let quoted = |word: &String| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() };
    crate::print(&(answer.iter().map(quoted).collect::<Vec<_>>().join(" ") + "\n"))
}

fn javac(mut words: Vec<OsString>) -> Result<u8> {
    let jar = crate::prefix().join("lib/mpi.jar");
    if !jar.exists() {
        return Err("this Tutti was built without a JDK".into());
    }
    let flag = words.iter().position(|word| ["-cp", "-classpath", "--class-path"].iter().any(|flag| word == flag));
    let given =
        flag.filter(|index| index + 1 < words.len()).and_then(|index| words.drain(index..index + 2).next_back());
    let path = [given.or_else(|| env::var_os("CLASSPATH")).unwrap_or(".".into()), jar.into()].join(":".as_ref());
    Err(execute(&[vec!["javac".into(), "-cp".into(), path], words].concat()))
}

/// It returns only with why it cannot.
fn execute(command: &[OsString]) -> String {
    format!("cannot run {}: {}", command[0].display(), Command::new(&command[0]).args(&command[1..]).exec())
}
