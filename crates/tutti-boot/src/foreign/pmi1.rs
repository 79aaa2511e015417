//! A client of PMI-1, which Hydra and Slurm's `pmi2` plug-in serve.

use std::os::fd::BorrowedFd;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure, error};

use super::store::{Store, exchange_hosts, number_in_variable};
use crate::connection::Connection;
use crate::map::RankMap;
use crate::place::Place;
use crate::pmi::{Line, hex};

/// Slurm hangs on a line of more than 1,024 bytes, so a value goes in parts. Each begins with whether more follow.
const PART_BYTES: usize = 320;
/// No address is so long.
const MOST_PARTS: usize = 64;

pub(super) struct Pmi1 {
    connection: Connection,
    /// The name of the job's key-value space.
    space: String,
    rank: u32,
    is_finalized: AtomicBool,
}

impl Pmi1 {
    pub fn connect(socket: BorrowedFd<'static>) -> Result<(Pmi1, Place)> {
        let incomplete = || error!(Other, "the launcher has set PMI_FD, but not PMI_RANK and PMI_SIZE");
        let rank = number_in_variable("PMI_RANK").ok_or_else(incomplete)?;
        let size = number_in_variable("PMI_SIZE").ok_or_else(incomplete)?;
        let mut pmi = Pmi1 {
            connection: Connection::new(socket),
            space: String::new(),
            rank,
            is_finalized: AtomicBool::new(false),
        };
        pmi.ask("cmd=init pmi_version=1 pmi_subversion=1")?;
        pmi.space = pmi.ask("cmd=get_my_kvsname")?.text("kvsname").unwrap_or_default().into();
        let appnum = pmi.ask("cmd=get_appnum")?.number("appnum");
        let universe_size = pmi.ask("cmd=get_universe_size")?.number("size");
        ensure!(rank < size, Other, "the launcher calls this process rank {rank} of {size}");
        // Flux leaves out a map that is too long.
        let map = pmi.process_mapping(size).map_or_else(|| exchange_hosts(&pmi, size), Ok)?;
        Ok((pmi, Place { appnum, universe_size, ..Place::new(rank, map) }))
    }

    fn process_mapping(&self, size: u32) -> Option<RankMap> {
        let reply = self.ask(&format!("cmd=get kvsname={} key=PMI_process_mapping", self.space)).ok()?;
        RankMap::parse(reply.text("value")?, size)
    }

    fn ask(&self, line: &str) -> Result<Line> {
        let reply = self.connection.ask(line)?;
        ensure!(reply.succeeded(), Other, "the launcher refused `{line:.60}`");
        Ok(reply)
    }
}

impl Store for Pmi1 {
    fn exchange(&self, key: &str, value: &[u8]) -> Result {
        let mut rest = value;
        for index in 0.. {
            let part = rest.split_off(..rest.len().min(PART_BYTES)).unwrap_or_default();
            let part = hex(&[&[u8::from(!rest.is_empty())], part].concat());
            self.ask(&format!("cmd=put kvsname={} key={key}-{}-{index} value={part}", self.space, self.rank))?;
            if rest.is_empty() {
                break;
            }
        }
        self.ask("cmd=barrier_in")?;
        Ok(())
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let mut value = Vec::new();
        for index in 0..MOST_PARTS {
            let part = self.ask(&format!("cmd=get kvsname={} key={key}-{rank}-{index}", self.space))?.bytes("value");
            let Some([has_more, bytes @ ..]) = part.as_deref() else { break };
            value.extend_from_slice(bytes);
            if *has_more == 0 {
                return Ok(value);
            }
        }
        Err(error!(Other, "the launcher has garbled the {key} of rank {rank}"))
    }

    fn abort(&self, status: u8) {
        let _ = self.connection.tell(&format!("cmd=abort exitcode={status}"));
    }

    fn finalize(&self) {
        if !self.is_finalized.swap(true, Relaxed) {
            let _ = self.ask("cmd=finalize");
        }
    }

    fn can_reconnect(&self) -> bool {
        false
    }
}
