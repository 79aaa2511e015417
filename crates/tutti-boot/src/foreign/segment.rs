//! How the ranks of a host come to share a memory file, with no launcher to hand one out.
//!
//! The host's first rank makes it, and the others open it through procfs. A rank in a container of its own cannot, so it
//! listens on an abstract socket, and the first rank sends it the descriptor.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{Error, Result, error};
use tutti_sys::is_own_user;

use super::store::Store;
use crate::descriptors;
use crate::place::Place;
use crate::pmi::Line;
use crate::ticket::Descriptor;

/// Under it, each rank says whether it has the file, or where it waits for it.
const KEY: &str = "tutti-ready";

/// A rank's own memory file, which counts only if the rank is its host's first.
pub(super) struct Offer(OwnedFd);

impl Offer {
    pub fn new() -> Result<Offer> {
        memfd_create("tutti", MemfdFlags::CLOEXEC).map(Offer).map_err(|cause| failure(cause.into()))
    }

    /// Words that tell another rank where it is.
    pub fn describe(&self) -> Result<String> {
        let inode = Descriptor::of(self.0.as_fd()).map_err(failure)?.inode;
        Ok(format!("file=/proc/{}/fd/{} inode={inode}", std::process::id(), self.0.as_raw_fd()))
    }

    /// Gives the host's file. All ranks call it, once their offers are in the store under `key`.
    pub fn settle(self, store: &dyn Store, key: &str, place: &Place) -> Result<OwnedFd> {
        let mut neighbours = place.map.ranks_on(place.map.node_of(place.rank));
        let first = neighbours.next().unwrap_or(place.rank);
        if first != place.rank {
            return fetch(store, &Line::new(&store.get(first, key)?));
        }
        store.exchange(KEY, b"has=1")?;
        for rank in neighbours {
            if let Some(name) = Line::new(&store.get(rank, KEY)?).text("socket") {
                self.send(name).map_err(|cause| {
                    let advice = "give the ranks of a host one network namespace, or one user and PID namespace";
                    error!(Other, "cannot share memory with rank {rank}: {cause}; {advice}")
                })?;
            }
        }
        Ok(self.0)
    }

    fn send(&self, name: &str) -> io::Result<()> {
        let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        if !is_own_user(socket.as_fd()) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        descriptors::send(socket.as_fd(), self.0.as_fd())
    }
}

fn fetch(store: &dyn Store, offer: &Line) -> Result<OwnedFd> {
    let is_offered = |inode: u64| Some(inode) == offer.number("inode");
    let path = offer.text("file").unwrap_or_default();
    // In another PID namespace, the same path leads to another process's file.
    if rustix::fs::stat(path).is_ok_and(|file| is_offered(file.st_ino))
        && let Ok(file) = File::options().read(true).write(true).open(path)
    {
        store.exchange(KEY, b"has=1")?;
        return Ok(file.into());
    }
    let name = format!("tutti-rank-{:x}", u64::from_ne_bytes(tutti_base::random_bytes()));
    let address = SocketAddr::from_abstract_name(&name).map_err(failure)?;
    let listener = UnixListener::bind_addr(&address).map_err(failure)?;
    store.exchange(KEY, format!("socket={name}").as_bytes())?;
    loop {
        let (caller, _) = listener.accept().map_err(failure)?;
        if is_own_user(caller.as_fd())
            && let Some(file) = descriptors::receive(caller.as_fd()).map_err(failure)?
            && is_offered(Descriptor::of(file.as_fd()).map_err(failure)?.inode)
        {
            return Ok(file);
        }
    }
}

fn failure(cause: io::Error) -> Error {
    error!(Other, "cannot open this host's shared memory: {cause}")
}
