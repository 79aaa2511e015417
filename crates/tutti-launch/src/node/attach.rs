//! Gives a rank new descriptors if a wrapper has closed those that it inherited.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use rustix::event::{PollFd, PollFlags};
use tutti_boot::pmi::Line;

use super::pipe::{Reader, Ready};
use crate::protocol::RankId;

/// An abstract socket, which goes when the agent does.
pub struct AttachListener {
    pub name: String,
    listener: UnixListener,
    /// Those that have not yet said which rank they are.
    callers: Vec<Reader>,
}

pub struct AttachRequest {
    pub rank: RankId,
    pub pid: u32,
    pub socket: Reader,
}

impl AttachListener {
    pub fn open() -> std::io::Result<AttachListener> {
        let name = format!("tutti-agent-{:x}", u64::from_ne_bytes(tutti_base::random_bytes()));
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        listener.set_nonblocking(true)?;
        Ok(AttachListener { name, listener, callers: Vec::new() })
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.callers.iter().map(Reader::interest).chain([PollFd::new(&self.listener, PollFlags::IN)])
    }

    pub fn serve(&mut self, ready: &Ready) -> Vec<AttachRequest> {
        let mut requests = Vec::new();
        for mut caller in std::mem::take(&mut self.callers) {
            let is_open = !ready.has(&caller) || caller.fill();
            match caller.line() {
                Some(line) => requests.extend(parse_request(&Line::new(&line), caller)),
                None if is_open => self.callers.push(caller),
                None => {}
            }
        }
        if ready.has(&self.listener) {
            while let Ok((caller, _)) = self.listener.accept() {
                // Root is for a rank behind `sudo`.
                let peer = rustix::net::sockopt::socket_peercred(&caller);
                if peer.is_ok_and(|peer| peer.uid == rustix::process::geteuid() || peer.uid.is_root()) {
                    self.callers.push(Reader::new(caller));
                }
            }
        }
        requests
    }
}

fn parse_request(line: &Line, socket: Reader) -> Option<AttachRequest> {
    let pid = rustix::net::sockopt::socket_peercred(&socket).ok()?.pid.as_raw_nonzero().get() as u32;
    Some(AttachRequest { rank: RankId { job: line.number("job")?, rank: line.number("rank")? }, pid, socket })
}

impl AttachRequest {
    /// Sends the host's shared memory, and says whether that went well. To refuse, drop the request.
    pub fn grant(&self, segment: BorrowedFd) -> bool {
        tutti_boot::descriptors::send(self.socket.as_fd(), segment).is_ok()
    }
}
