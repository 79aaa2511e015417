//! Asks the agent for a rank's descriptors, if those that the process should have inherited are closed.
//!
//! A wrapper may have closed them. Or the process is a program that a rank has started, which has the rank's ticket too.
//! The agent refuses that one, since the rank is taken.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use tutti_base::{Result, ensure};

use crate::descriptors;
use crate::inherited::Attachment;
use crate::ticket::{Descriptor, Ticket};

/// `None` if this process has a ticket but is no rank, and so is a job of its own.
pub(crate) fn attach(ticket: &Ticket) -> Result<Option<Attachment>> {
    // It has nobody to talk to, and a test runner may start many such programs.
    if ticket.map.size() == 1 && ticket.parent.is_none() {
        return Ok(None);
    }
    ask_agent(ticket).or_else(|cause| {
        ensure!(
            !is_below(ticket.agent_pid),
            Other,
            "a wrapper has closed the descriptors that mpiexec gave this rank, and mpiexec cannot be asked for new \
             ones: {cause}; let the wrapper pass them on, or set TUTTI_ALONE=1 to run as a job of one"
        );
        Ok(None)
    })
}

fn ask_agent(ticket: &Ticket) -> io::Result<Option<Attachment>> {
    let name = ticket.agent_socket.as_ref().ok_or(ErrorKind::Unsupported)?;
    let mut socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
    socket.write_all(format!("cmd=attach job={} rank={}\n", ticket.job.to_bits(), ticket.rank).as_bytes())?;
    let Some(segment) = descriptors::receive(socket.as_fd())? else { return Ok(None) };
    // Anybody can listen on the name of an agent that has ended.
    if Descriptor::of(segment.as_fd())?.inode != ticket.segment.inode {
        return Err(ErrorKind::InvalidData.into());
    }
    Ok(Some(Attachment { socket: keep_open(socket.into()), segment: keep_open(segment) }))
}

fn keep_open(file: OwnedFd) -> BorrowedFd<'static> {
    let file: &'static OwnedFd = Box::leak(Box::new(file));
    file.as_fd()
}

/// Whether this process descends from that one.
fn is_below(ancestor: u32) -> bool {
    let parent_of = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    std::iter::successors(Some(std::process::id()), parent_of).any(|pid| pid == ancestor)
}
