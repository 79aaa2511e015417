//! Writes the generated files that are installed, or that the installation is compiled from.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use tutti_bindgen::{Abi, Dialect, EXTENSIONS_HEADER, header, include_file, include_file_for_fortran_95, modules};

const USAGE: &str = "\
usage: tutti-bindgen headers DIR [standard|mpich|ompi]   write the headers and the source of the Fortran modules
       tutti-bindgen manual DIR                          write a page for man about each function
       tutti-bindgen spellings                           print C source for the other names of Fortran's routines
       tutti-bindgen java                                print Constants.java";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match run(&words) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn run(words: &[&str]) -> Result<(), String> {
    match *words {
        ["headers", folder] => return run(&["headers", folder, "standard"]),
        ["headers", folder, name] => {
            let abi = Abi::ALL.into_iter().find(|abi| abi.name() == name).ok_or(USAGE)?;
            write_headers(folder.as_ref(), abi)
                .map_err(|error| format!("cannot write headers to {folder}: {error}"))?;
        }
        ["manual", folder] => {
            write_manual(folder.as_ref()).map_err(|error| format!("cannot write pages to {folder}: {error}"))?;
        }
        ["spellings"] => print!("{}", tutti_bindgen::spellings()),
        ["java"] => print!("{}", tutti_bindgen::java_constants()),
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

fn write_headers(folder: &Path, abi: Abi) -> io::Result<()> {
    fs::create_dir_all(folder.join("f95"))?;
    fs::write(folder.join("mpi.h"), header(abi))?;
    fs::write(folder.join("mpi-ext.h"), EXTENSIONS_HEADER)?;
    fs::write(folder.join("mpif.h"), include_file(abi))?;
    fs::write(folder.join("f95/mpif.h"), include_file_for_fortran_95(abi))?;
    fs::write(folder.join("mpi.f90"), modules(abi, Dialect::Gnu))?;
    fs::write(folder.join("mpi-portable.f90"), modules(abi, Dialect::Portable))
}

fn write_manual(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in tutti_bindgen::manual_pages() {
        fs::write(folder.join(name), text)?;
    }
    Ok(())
}
