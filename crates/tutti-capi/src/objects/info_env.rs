//! The content of `MPI_INFO_ENV`.

use std::env;

use tutti_boot::Launch;
use tutti_core::Info;

use crate::abi::Abi;
use crate::constant;

/// For the given command line, or else for the real one.
pub fn environment_info(words: Option<Vec<String>>) -> Info {
    let words = words.unwrap_or_else(|| env::args_os().map(|word| word.to_string_lossy().into()).collect());
    let launch = Launch::get().ok();
    let program = launch.map(|launch| launch.program().clone()).unwrap_or_default();
    let entries = [
        ("command", words.first().cloned()),
        ("argv", words.get(1..).map(|arguments| arguments.join(" "))),
        ("maxprocs", program.ranks.or(launch.map(Launch::size)).map(|ranks| ranks.to_string())),
        ("host", Some(host_name())),
        ("arch", Some(env::consts::ARCH.into())),
        ("wdir", program.folder.map(|folder| folder.display().to_string())),
        ("mpi_initial_errhandler", program.errhandler),
    ];
    let mut info = Info::default();
    for (key, value) in entries {
        if let Some(value) = value
            && !value.is_empty()
            && fits_info(&value)
        {
            info.set(key, value);
        }
    }
    info
}

/// Whether every library in the process has room for a value.
pub fn fits_info(value: &str) -> bool {
    Abi::loaded().all(|abi| value.len() < constant::MAX_INFO_VAL.unsigned(abi))
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}
