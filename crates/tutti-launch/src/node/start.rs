//! Starting a job's ranks on this host.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Rlimit;
use tutti_base::JobId;
use tutti_boot::{Descriptor, ProgramInfo, RankMap, Resource, Ticket};
use tutti_sys::CpuSet;

use super::binding;
use super::command::LocalProgram;
use super::output::Output;
use super::pipe::{Reader, Writer};
use super::rank::Rank;
use crate::environment::Environment;
use crate::error::Result;
use crate::hosts;
use crate::protocol::{HEAD_HOST, HostId, Job, RankId};
use crate::sys::child::{self, Setup};
use crate::sys::signals::SignalSet;

/// The launcher keeps a socket and two pipes.
const DESCRIPTORS_PER_RANK: u64 = 3;

/// What the ranks of all jobs on a host have in common.
pub struct HostContext {
    pub id: HostId,
    /// The one that the launcher was started with.
    pub descriptor_limit: Rlimit,
    /// The signals that the launcher ignores.
    pub ignored: SignalSet,
    /// The name of the socket at which a rank can ask for new descriptors.
    pub attach_name: Option<String>,
}

/// What the ranks of one job on this host share.
pub struct LocalJob {
    /// Their shared memory.
    pub segment: OwnedFd,
    pub ranks: u32,
    /// The signals that they were started to ignore.
    pub ignored: SignalSet,
}

pub struct StartedRank {
    pub id: RankId,
    pub rank: Rank,
    /// Its standard input, if the head forwards that.
    pub input: Option<Writer>,
}

struct RankStarter<'a> {
    host: &'a HostContext,
    job: &'a Job,
    map: &'a RankMap,
    local: &'a LocalJob,
    label: String,
    places: Vec<CpuSet>,
    usable_cpus: u32,
}

/// Hands each rank to `started`, also if a later one fails. `job_number` counts the jobs of the launch.
pub fn start(host: &HostContext, job: &Job, job_number: u32, mut started: impl FnMut(StartedRank)) -> Result<LocalJob> {
    let map = RankMap::parse(&job.map, job.size).ok_or("the map of ranks is malformed")?;
    let node = job.hosts.iter().position(|id| *id == host.id).unwrap_or_default() as u32;
    let ranks = map.local_size(node);
    if host.descriptor_limit.maximum.is_some_and(|limit| limit < DESCRIPTORS_PER_RANK * u64::from(ranks)) {
        return Err(refusal(&format!("start {ranks} ranks"), rustix::io::Errno::MFILE.into()));
    }
    let segment =
        memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(|cause| refusal("make shared memory", cause.into()))?;
    let local = LocalJob { segment, ranks, ignored: job.signals.ignored };
    let starter = RankStarter {
        host,
        job,
        map: &map,
        local: &local,
        label: job.label.as_deref().unwrap_or_default().replace("%j", &job_number.to_string()),
        places: job.binding.as_deref().and_then(Resource::parse).map(binding::places).unwrap_or_default(),
        usable_cpus: hosts::usable_cpus(),
    };
    let base = if host.id == HEAD_HOST { &Environment::default() } else { &job.environment };
    let mut local_ranks = map.ranks_on(node).peekable();
    let mut end = 0;
    for (appnum, program) in (0..).zip(&job.programs) {
        end += program.ranks;
        if local_ranks.peek().is_none_or(|rank| *rank >= end) {
            continue;
        }
        let program = LocalProgram::find(program, base, job.redirect)?;
        while let Some(rank) = local_ranks.next_if(|rank| *rank < end) {
            let failure = |cause| refusal(&format!("start {} as rank {rank}", program.file.display()), cause);
            started(starter.start_rank(&program, appnum, rank).map_err(failure)?);
        }
    }
    Ok(local)
}

impl RankStarter<'_> {
    fn start_rank(&self, program: &LocalProgram, appnum: u32, rank: u32) -> io::Result<StartedRank> {
        let (our_socket, their_socket) = UnixStream::pair()?;
        let mut command = program.command();
        command.env(Ticket::VARIABLE, self.ticket(program, appnum, rank, &their_socket)?.to_string());
        self.set_vendor_variables(&mut command, rank);
        let input = match self.job.reader == Some(rank) {
            true if self.job.forwards_input => Stdio::piped(),
            true => Stdio::inherit(),
            false => Stdio::null(),
        };
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let setup = Setup {
            kept: &[their_socket.as_fd(), self.local.segment.as_fd()],
            cpus: self.places.iter().cycle().nth(self.map.local_index(rank) as usize).cloned(),
            descriptor_limit: self.host.descriptor_limit,
            signals: self.job.signals,
            ignored_now: self.host.ignored,
        };
        let mut child = child::spawn(command, setup)?;
        let id = RankId { job: self.job.id, rank };
        let stdout = child.stdout.take().expect("it is piped");
        let stderr = child.stderr.take().expect("it is piped");
        let output = Output::new(id, stdout.into(), stderr.into(), &self.label);
        let rank = Rank::new(id, child.id(), Reader::new(our_socket), output);
        Ok(StartedRank { id, rank, input: child.stdin.take().map(Writer::new) })
    }

    fn ticket(&self, program: &LocalProgram, appnum: u32, rank: u32, socket: &UnixStream) -> io::Result<Ticket> {
        Ok(Ticket {
            job: JobId::from_bits(self.job.id),
            rank,
            map: self.map.clone(),
            appnum,
            universe_size: self.job.universe_size,
            usable_cpus: self.usable_cpus,
            agent_pid: std::process::id(),
            parent: self.job.parent.clone(),
            socket: Descriptor::of(socket.as_fd())?,
            segment: Descriptor::of(self.local.segment.as_fd())?,
            agent_socket: self.host.attach_name.clone(),
            program: ProgramInfo {
                ranks: Some(program.program.ranks),
                folder: Some(program.folder.into()),
                errhandler: program.program.errhandler.clone(),
            },
        })
    }

    /// Scripts find their place by the variables of the launchers that they were written for.
    fn set_vendor_variables(&self, command: &mut Command, rank: u32) {
        for (names, value) in [
            ("OMPI_COMM_WORLD_RANK PMI_RANK", rank),
            ("OMPI_COMM_WORLD_SIZE PMI_SIZE", self.job.size),
            ("OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_NODE_RANK MPI_LOCALRANKID", self.map.local_index(rank)),
            ("OMPI_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS", self.local.ranks),
        ] {
            for name in names.split(' ') {
                command.env(name, value.to_string());
            }
        }
    }
}

fn refusal(action: &str, cause: io::Error) -> String {
    let advice = match cause.raw_os_error() {
        Some(libc::EMFILE) => "; each rank takes three, so raise the limit with `ulimit -n`",
        Some(libc::EAGAIN) => "; raise the limit on processes with `ulimit -u`",
        _ => "",
    };
    format!("cannot {action}: {cause}{advice}")
}
