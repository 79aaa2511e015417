//! What Tutti's launcher tells a rank in its environment, so that starting takes no round trip.

use std::ffi::OsString;
use std::fmt;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use tutti_base::{JobId, Result, ensure, error};

use crate::map::RankMap;
use crate::place::ProgramInfo;
use crate::pmi::{Line, hex};

/// The facts of one rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub job: JobId,
    pub rank: u32,
    pub map: RankMap,
    pub appnum: u32,
    /// Zero if it is unknown.
    pub universe_size: u32,
    pub usable_cpus: u32,
    pub agent_pid: u32,
    /// The port of the job that spawned this one.
    pub parent: Option<String>,
    pub socket: Descriptor,
    pub segment: Descriptor,
    /// The abstract name at which the agent hands out those two again.
    pub agent_socket: Option<String>,
    pub program: ProgramInfo,
}

/// An inherited descriptor. The inode tells it from another file that has since got the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub number: RawFd,
    pub inode: u64,
}

impl Descriptor {
    pub fn of(file: BorrowedFd) -> std::io::Result<Descriptor> {
        Ok(Descriptor { number: file.as_raw_fd(), inode: rustix::fs::fstat(file)?.st_ino })
    }
}

impl Ticket {
    /// The variable that holds it.
    pub const VARIABLE: &str = "TUTTI_TICKET";

    /// Changes whenever a library could misunderstand an older launcher.
    const FORMAT: &str = "1";

    pub(crate) fn parse(text: &[u8]) -> Result<Ticket> {
        let line = Line::new(text);
        ensure!(
            line.text("format") == Some(Ticket::FORMAT),
            Other,
            "mpiexec is from Tutti {}, which cannot start programs that use Tutti {}",
            line.text("version").unwrap_or("of an unknown version"),
            env!("CARGO_PKG_VERSION")
        );
        Ticket::from_line(&line)
            .ok_or_else(|| error!(Other, "the variable {} is not as mpiexec set it", Ticket::VARIABLE))
    }

    fn from_line(line: &Line) -> Option<Ticket> {
        let descriptor = |key| {
            let (number, inode) = line.text(key)?.split_once(':')?;
            Some(Descriptor { number: number.parse().ok()?, inode: inode.parse().ok()? })
        };
        let size = line.number("size")?;
        Some(Ticket {
            job: JobId::from_bits(line.number("job")?),
            rank: line.number("rank").filter(|&rank| rank < size)?,
            map: RankMap::parse(line.text("map")?, size)?,
            appnum: line.number("appnum")?,
            universe_size: line.number("universe")?,
            usable_cpus: line.number("cpus")?,
            agent_pid: line.number("agent")?,
            parent: line.text("parent").map(String::from),
            socket: descriptor("socket")?,
            segment: descriptor("segment")?,
            agent_socket: line.text("attach").map(String::from),
            program: ProgramInfo {
                ranks: line.number("maxprocs"),
                folder: line.bytes("wdir").map(|bytes| OsString::from_vec(bytes).into()),
                errhandler: line.text("errhandler").map(String::from),
            },
        })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Ticket { job, rank, map, appnum, universe_size, usable_cpus, agent_pid, socket, segment, .. } = self;
        write!(out, "format={} version={} ", Ticket::FORMAT, env!("CARGO_PKG_VERSION"))?;
        write!(out, "job={} rank={rank} size={} map={map} appnum={appnum} ", job.to_bits(), map.size())?;
        write!(out, "universe={universe_size} cpus={usable_cpus} agent={agent_pid} ")?;
        let optional = [
            ("parent", self.parent.clone()),
            ("attach", self.agent_socket.clone()),
            ("maxprocs", self.program.ranks.map(|ranks| ranks.to_string())),
            ("wdir", self.program.folder.as_ref().map(|folder| hex(folder.as_os_str().as_bytes()))),
            ("errhandler", self.program.errhandler.clone()),
        ];
        for (key, value) in optional {
            if let Some(value) = value {
                write!(out, "{key}={value} ")?;
            }
        }
        write!(out, "socket={}:{} segment={}:{}", socket.number, socket.inode, segment.number, segment.inode)
    }
}
