//! A rank's side of Tutti's own launcher.

use std::os::fd::BorrowedFd;

use tutti_error::{Result, error};

use crate::pmi::{Connection, hex};
use crate::{Descriptor, Ticket, sys};

/// The two descriptors that a rank inherits from its agent.
#[derive(Debug)]
pub struct Native {
    pub connection: Connection,
    pub segment: BorrowedFd<'static>,
    pub agent_pid: u32,
    pub usable_cpus: u32,
}

impl Native {
    /// Nothing, if the process has inherited the ticket but not the descriptors.
    pub fn adopt(ticket: &Ticket) -> Option<Native> {
        let adopt = |descriptor: Descriptor| sys::adopt(descriptor.number, |file| file.st_ino == descriptor.inode);
        Some(Native {
            connection: Connection::new(adopt(ticket.socket)?),
            segment: adopt(ticket.segment)?,
            agent_pid: ticket.agent_pid,
            usable_cpus: ticket.usable_cpus,
        })
    }

    pub fn put(&self, key: &str, value: &[u8]) -> Result {
        self.connection.tell(&format!("cmd=store key={key} value={}", hex(value)))
    }

    pub fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let reply = self.connection.ask(&format!("cmd=fetch rank={rank} key={key}"))?;
        reply.bytes("value").ok_or_else(|| error!(ProcAborted, "rank {rank} ended without publishing its {key}"))
    }
}
