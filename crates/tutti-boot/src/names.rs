//! Published names, with no server of their own.
//!
//! Tutti's launcher keeps the names of its jobs, on whatever hosts. For the user's other jobs on this host, a name is
//! also a memory file that its publisher holds open, and that they find through procfs. It goes when the process does.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{Result, ensure, error};

use crate::Launch;

const FILE_NAME: &str = "tutti-name";

/// A name is published until this is dropped.
pub struct Publication {
    pub name: String,
    _file: File,
    launch: &'static Launch,
}

impl Launch {
    pub fn publish(&'static self, name: &str, port: &str) -> Result<Publication> {
        let write = || {
            let mut file = File::from(memfd_create(FILE_NAME, MemfdFlags::CLOEXEC)?);
            file.write_all(format!("{name}\0{port}\0").as_bytes()).map(|()| file)
        };
        let file = write().map_err(|cause| error!(Service, "cannot publish {name:?}: {cause}"))?;
        if let Some(native) = self.native() {
            ensure!(native.name_service("publish", name, port)?.succeeded(), Service, "{name:?} is published already");
        }
        Ok(Publication { name: name.into(), _file: file, launch: self })
    }

    pub fn lookup(&self, name: &str) -> Result<String> {
        let known = self.native().map(|native| native.name_service("lookup", name, "")).transpose()?;
        let port = known.and_then(|reply| reply.string("port")).or_else(|| search_host(name));
        port.ok_or_else(|| error!(Name, "nobody has published {name:?}, in this launch or on this host"))
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        let _ = self.launch.native().map(|native| native.name_service("unpublish", &self.name, ""));
    }
}

fn search_host(name: &str) -> Option<String> {
    let (user, link) = (rustix::process::geteuid().as_raw(), format!("/memfd:{FILE_NAME} (deleted)"));
    let processes = fs::read_dir("/proc").ok()?.flatten().filter(|it| it.metadata().is_ok_and(|it| it.uid() == user));
    let files = processes.flat_map(|process| fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten());
    let mut files =
        files.map(|file| file.path()).filter(|file| fs::read_link(file).is_ok_and(|it| it.as_os_str() == &*link));
    files.find_map(|file| {
        Some(fs::read_to_string(file).ok()?.strip_prefix(name)?.strip_prefix('\0')?.strip_suffix('\0')?.to_owned())
    })
}
