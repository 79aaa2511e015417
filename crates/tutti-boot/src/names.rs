//! Published names, with no server of their own.
//!
//! Tutti's launcher keeps the names of its jobs, on whatever hosts. For the user's other jobs on this host, a name is
//! also a memory file that its publisher holds open, and that they find through procfs. It goes when the process does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{Result, ensure, error};

use crate::launch::Launch;

const FILE_NAME: &str = "tutti-name";

/// A name is published until this is dropped.
pub struct Publication {
    pub name: String,
    _file: File,
    launch: &'static Launch,
}

impl Launch {
    pub fn publish(&'static self, name: &str, port: &str) -> Result<Publication> {
        let file = write_file(name, port).map_err(|cause| error!(Service, "cannot publish {name:?}: {cause}"))?;
        if let Some(native) = self.native() {
            ensure!(native.name_service("publish", name, port)?.succeeded(), Service, "{name:?} is published already");
        }
        Ok(Publication { name: name.into(), _file: file, launch: self })
    }

    pub fn lookup(&self, name: &str) -> Result<String> {
        if let Some(native) = self.native()
            && let Some(port) = native.name_service("lookup", name, "")?.string("port")
        {
            return Ok(port);
        }
        search_host(name).ok_or_else(|| error!(Name, "nobody has published {name:?}, in this launch or on this host"))
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        if let Some(native) = self.launch.native() {
            let _ = native.name_service("unpublish", &self.name, "");
        }
    }
}

fn write_file(name: &str, port: &str) -> io::Result<File> {
    let mut file = File::from(memfd_create(FILE_NAME, MemfdFlags::CLOEXEC)?);
    file.write_all(format!("{name}\0{port}\0").as_bytes())?;
    Ok(file)
}

fn search_host(name: &str) -> Option<String> {
    let user = rustix::process::geteuid().as_raw();
    let target = PathBuf::from(format!("/memfd:{FILE_NAME} (deleted)"));
    let start = format!("{name}\0");
    for process in fs::read_dir("/proc").ok()?.flatten() {
        if !process.metadata().is_ok_and(|folder| folder.uid() == user) {
            continue;
        }
        for link in fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
            if fs::read_link(link.path()).is_ok_and(|file| file == target)
                && let Ok(text) = fs::read_to_string(link.path())
                && let Some(port) = text.strip_prefix(&start).and_then(|rest| rest.strip_suffix('\0'))
            {
                return Some(port.into());
            }
        }
    }
    None
}
