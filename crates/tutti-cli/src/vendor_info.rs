//! `ompi_info` and `mpichversion`, as far as build scripts read them.
//!
//! A vendor's version is the one whose ABI and flags Tutti has. Each answer also names Tutti.

use std::ffi::OsString;

use tutti_launch::Result;
use tutti_launch::installation::{VERSION, prefix};
use tutti_settings::{PARAMETERS, Settings};

const OPEN_MPI_VERSION: &str = "5.0.0";
const MPICH_VERSION: &str = "5.0.0";
const MPI_VERSION: &str = "5.0.0";
/// A test compares it with `MPIX_CUDA_AWARE_SUPPORT` in `mpi-ext.h`.
const TAKES_GPU_MEMORY: bool = true;

const THREADS: &str = "posix (MPI_THREAD_MULTIPLE: yes, OPAL support: yes, OMPI progress: no, Event lib: no)";

const USAGE: &str =
    "usage: ompi_info [--parsable] [--version | --all | --config | --path NAME | --param FRAMEWORK COMPONENT]\n";

/// A line of `ompi_info`, with its label for people and its key for programs.
struct Fact {
    label: String,
    key: String,
    value: String,
}

fn fact(label: &str, key: &str, value: &str) -> Fact {
    Fact { label: label.into(), key: key.into(), value: value.into() }
}

pub fn ompi_info(words: &[OsString]) -> Result<String> {
    let mut words = words.iter().map(|word| word.to_string_lossy());
    let mut is_parsable = false;
    let mut asked: Option<Vec<Fact>> = None;
    while let Some(word) = words.next() {
        let mut argument = || words.next().ok_or_else(|| format!("{word} lacks its argument"));
        let facts = match word.trim_start_matches('-') {
            "version" | "V" => return Ok(format!("Open MPI v{OPEN_MPI_VERSION}\n\nprovided by Tutti {VERSION}\n")),
            "help" | "h" => return Ok(USAGE.into()),
            "all" | "a" => [summary(), paths(), parameters("all")?].into_iter().flatten().collect(),
            "config" | "c" | "arch" => summary(),
            "path" => {
                let name = argument()?;
                let is_named = |path: &Fact| name == "all" || path.key == format!("path:{name}");
                let found: Vec<Fact> = paths().into_iter().filter(is_named).collect();
                if found.is_empty() {
                    return Err(format!("there is no path {name}; --path all lists them"));
                }
                found
            }
            "param" | "params" => {
                let framework = argument()?;
                argument()?;
                parameters(&framework)?
            }
            flag => {
                match flag {
                    "parsable" | "parseable" => is_parsable = true,
                    "pretty-print" => is_parsable = false,
                    "level" | "l" => _ = argument()?, // every parameter is shown at any level
                    _ => return Err(format!("there is no flag {word}\n{USAGE}")),
                }
                continue;
            }
        };
        asked.get_or_insert_default().extend(facts);
    }
    let line = |Fact { label, key, value }: &Fact| match is_parsable {
        true if value.contains(':') => format!("{key}:\"{value}\"\n"),
        true => format!("{key}:{value}\n"),
        false => format!("{label:>24}: {value}\n"),
    };
    Ok(asked.unwrap_or_else(summary).iter().map(line).collect())
}

fn summary() -> Vec<Fact> {
    let has = |file: &str| if prefix().join(file).exists() { "yes" } else { "no" };
    let tutti = format!("Tutti {VERSION}");
    vec![
        fact("Package", "package", &tutti),
        fact("Open MPI", "ompi:version:full", OPEN_MPI_VERSION),
        fact("MPI API", "mpi-api:version:full", MPI_VERSION),
        fact("Ident string", "ident", &tutti),
        fact("Prefix", "path:prefix", &prefix().display().to_string()),
        fact("Configured architecture", "config:arch", &format!("{}-linux-gnu", std::env::consts::ARCH)),
        fact("C bindings", "bindings:c", "yes"),
        fact("C++ bindings", "bindings:cxx", "no"),
        fact("Fort mpif.h", "bindings:mpif.h", has("include/mpif.h")),
        fact("Fort use mpi", "bindings:use_mpi", has("include/mpi.mod")),
        fact("Fort use mpi_f08", "bindings:use_mpi_f08", has("include/mpi_f08.mod")),
        fact("Java bindings", "bindings:java", has("lib/mpi.jar")),
        fact("Wrapper compiler rpath", "compiler:all:rpath", "runpath"),
        fact("C compiler", "compiler:c:command", "cc"),
        fact("C++ compiler", "compiler:cxx:command", "c++"),
        fact("Fort compiler", "compiler:fortran:command", "gfortran"),
        fact("C profiling", "option:profiling:c", "yes"),
        fact("Thread support", "option:threads", THREADS),
        fact("Heterogeneous support", "options:heterogeneous", "no"),
        fact("FT MPI support", "options:ft_mpi_support", "yes"),
    ]
}

fn paths() -> Vec<Fact> {
    let path = |(label, folder): (&str, &str)| {
        let value = prefix().join(folder).display().to_string();
        fact(label, &format!("path:{}", label.to_lowercase()), value.trim_end_matches('/'))
    };
    let folders = [
        ("Prefix", ""),
        ("Bindir", "bin"),
        ("Libdir", "lib"),
        ("Incdir", "include"),
        ("Mandir", "share/man"),
        ("Datadir", "share"),
        ("Sysconfdir", "etc"),
    ];
    folders.map(path).into()
}

/// Those of one framework, which is the first word of their names, or of `all`.
fn parameters(wanted: &str) -> Result<Vec<Fact>> {
    let settings = Settings::load().map_err(|error| error.message().to_owned())?;
    let gpu = ["mpi_built_with_cuda_support", "opal_built_with_cuda_support"]
        .map(|name| (name, TAKES_GPU_MEMORY.to_string()));
    let mut facts = Vec::new();
    for (name, value) in PARAMETERS.iter().map(|parameter| (parameter.name, parameter.get(&settings))).chain(gpu) {
        let framework = name.split('_').next().unwrap_or_default();
        if wanted == "all" || wanted == framework {
            let label = format!("MCA {framework} base: parameter \"{name}\"");
            facts.push(fact(&label, &format!("mca:{framework}:base:param:{name}:value"), &value));
        }
    }
    Ok(facts)
}

pub fn mpichversion(words: &[OsString]) -> Result<String> {
    let device = format!("Tutti {VERSION}");
    let configuration = format!("--prefix={}", prefix().display());
    let lines = [
        ("version", "Version", MPICH_VERSION),
        ("date", "Release date", "none, since this is Tutti"),
        ("device", "Device", &device),
        ("configure", "configure", &configuration),
        ("cc", "CC", "cc"),
        ("cxx", "CXX", "c++"),
        ("f77", "F77", "gfortran"),
        ("fc", "FC", "gfortran"),
    ];
    let flags: Vec<String> = words.iter().map(|word| word.to_string_lossy().trim_start_matches('-').into()).collect();
    let is_asked = |name: &str, flag: &String| flag == name || name == "version" && flag == "v";
    if let Some(flag) = flags.iter().find(|flag| !lines.iter().any(|(name, ..)| is_asked(name, flag))) {
        return Err(format!(
            "there is no flag --{flag}; there are --version, --date, --device, --configure, --cc, --cxx, --f77 and --fc"
        ));
    }
    let shown = lines.iter().filter(|(name, ..)| flags.is_empty() || flags.iter().any(|flag| is_asked(name, flag)));
    Ok(shown.map(|(_, label, value)| format!("{:<19} {value}\n", format!("MPICH {label}:"))).collect())
}
