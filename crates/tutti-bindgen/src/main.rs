//! `tutti-bindgen headers DIR [standard|mpich|ompi]` writes the headers, and the source of the Fortran modules.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use tutti_bindgen::{Abi, EXTENSIONS_HEADER, header, include_file, include_file_for_fortran_95, modules};

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let name = arguments.get(2).map_or("standard", String::as_str);
    match (&arguments[..], Abi::ALL.into_iter().find(|abi| abi.name() == name)) {
        ([command, directory] | [command, directory, _], Some(abi)) if command == "headers" => {
            let Err(error) = write_headers(Path::new(directory), abi) else { return ExitCode::SUCCESS };
            eprintln!("cannot write headers to {directory}: {error}");
        }
        ([command], _) if command == "java" => {
            print!("{}", tutti_bindgen::java_constants());
            return ExitCode::SUCCESS;
        }
        ([command], _) if command == "spellings" => {
            print!("{}", tutti_bindgen::spellings());
            return ExitCode::SUCCESS;
        }
        _ => eprintln!("usage: tutti-bindgen headers DIR [standard|mpich|ompi], or tutti-bindgen java|spellings"),
    }
    ExitCode::FAILURE
}

fn write_headers(directory: &Path, abi: Abi) -> io::Result<()> {
    fs::create_dir_all(directory.join("f95"))?;
    fs::write(directory.join("f95/mpif.h"), include_file_for_fortran_95(abi))?;
    fs::write(directory.join("mpi.h"), header(abi))?;
    fs::write(directory.join("mpif.h"), include_file(abi))?;
    fs::write(directory.join("mpi.f90"), modules(abi))?;
    fs::write(directory.join("mpi-ext.h"), EXTENSIONS_HEADER)
}
