//! Starting a job's ranks on this host.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Rlimit;
use tutti_base::JobId;
use tutti_boot::{Descriptor, ProgramInfo, RankMap, Ticket};
use tutti_sys::CpuSet;

use super::binding::{self, LocalRank};
use super::command::LocalProgram;
use super::output::Output;
use super::pipe::{Reader, Writer};
use super::rank::Rank;
use crate::environment::Environment;
use crate::error::Result;
use crate::hosts;
use crate::pattern::{self, Fields};
use crate::protocol::{HEAD_HOST, HostId, Job, RankId, Report, Stream};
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
    /// They hold on this host, whatever the head has.
    pub own_variables: Environment,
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
    host_name: String,
    usable_cpus: u32,
}

/// Hands each rank to `started`, also if a later one fails. A dry run gives `None`.
pub fn start(
    host: &HostContext,
    job: &Job,
    reports: &mut VecDeque<Report>,
    mut started: impl FnMut(StartedRank),
) -> Result<Option<LocalJob>> {
    let map = RankMap::parse(&job.map, job.size).ok_or("the map of ranks is malformed")?;
    let node = job.hosts.iter().position(|id| *id == host.id).unwrap_or_default() as u32;
    let base = if host.id == HEAD_HOST { Environment::default() } else { job.environment.then(&host.own_variables) };
    let mut local_ranks = local_ranks(job, map.ranks_on(node));
    binding::bind(host.id, job, &base, &mut local_ranks, reports)?;
    if job.is_dry_run {
        return Ok(None);
    }
    let ranks = local_ranks.len() as u32;
    if host.descriptor_limit.maximum.is_some_and(|limit| limit < DESCRIPTORS_PER_RANK * u64::from(ranks)) {
        return Err(refusal(&format!("start {ranks} ranks"), rustix::io::Errno::MFILE.into()));
    }
    let segment =
        memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(|cause| refusal("make shared memory", cause.into()))?;
    let local = LocalJob { segment, ranks, ignored: job.signals.ignored };
    let usable_cpus = usable_cpus(&local_ranks);
    let starter = RankStarter { host, job, map: &map, local: &local, host_name: hosts::own_name(), usable_cpus };
    for of_program in local_ranks.chunk_by(|before, after| before.appnum == after.appnum) {
        let program = LocalProgram::find(of_program[0].program, &base, job.redirect)?;
        for rank in of_program {
            let failure = |cause| refusal(&format!("start {} as rank {}", program.file.display(), rank.rank), cause);
            started(starter.start_rank(&program, rank).map_err(failure)?);
        }
    }
    Ok(Some(local))
}

fn local_ranks(job: &Job, ranks: impl Iterator<Item = u32>) -> Vec<LocalRank<'_>> {
    let mut ranks = ranks.peekable();
    let mut found = Vec::new();
    let mut end = 0;
    for (appnum, program) in (0..).zip(&job.programs) {
        end += program.ranks;
        while let Some(rank) = ranks.next_if(|rank| *rank < end) {
            found.push(LocalRank { rank, appnum, program, cpus: None, variables: Environment::default() });
        }
    }
    found
}

/// How many CPUs the ranks have between them.
fn usable_cpus(ranks: &[LocalRank]) -> u32 {
    let bound: Option<Vec<&CpuSet>> = ranks.iter().map(|rank| rank.cpus.as_ref()).collect();
    let in_use = bound.map_or(u32::MAX, |sets| CpuSet::from_iter(sets.into_iter().flat_map(CpuSet::iter)).len() as u32);
    hosts::usable_cpus().min(in_use)
}

impl RankStarter<'_> {
    fn start_rank(&self, program: &LocalProgram, local: &LocalRank) -> io::Result<StartedRank> {
        let rank = local.rank;
        let (our_socket, their_socket) = UnixStream::pair()?;
        let mut command = program.command();
        command.envs(local.variables.changes());
        self.set_fabric_key(&mut command);
        command.env(Ticket::VARIABLE, self.ticket(program, local.appnum, rank, &their_socket)?.to_string());
        self.set_vendor_variables(&mut command, rank);
        command.stdin(match self.job.reader == Some(rank) {
            true if self.job.forwards_input => Stdio::piped(),
            true => Stdio::inherit(),
            false => Stdio::null(),
        });
        let (stdout, their_stdout) = io::pipe()?;
        if self.job.merges_streams {
            command.stderr(their_stdout.try_clone()?);
        } else {
            command.stderr(Stdio::piped());
        }
        command.stdout(their_stdout);
        let setup = Setup {
            kept: &[their_socket.as_fd(), self.local.segment.as_fd()],
            cpus: local.cpus.clone(),
            descriptor_limit: self.host.descriptor_limit,
            signals: self.job.signals,
            ignored_now: self.host.ignored,
        };
        let mut child = child::spawn(command, setup)?;
        let id = RankId { job: self.job.id, rank };
        let stderr = child.stderr.take().map(|pipe| (Stream::Stderr, pipe.into()));
        let streams = [(Stream::Stdout, stdout.into())].into_iter().chain(stderr);
        let output = Output::new(id, streams.map(|(stream, pipe)| (stream, pipe, self.label(rank, stream))));
        let rank = Rank::new(id, child.id(), Reader::new(our_socket), output);
        Ok(StartedRank { id, rank, input: child.stdin.take().map(Writer::new) })
    }

    fn label(&self, rank: u32, stream: Stream) -> Vec<String> {
        let Job { size, number, label, .. } = self.job;
        let node = self.map.node_of(rank);
        pattern::expand(label, &Fields { rank, size: *size, job_number: *number, node, host: &self.host_name, stream })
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

    /// libfabric's provider for Omni-Path keeps jobs apart by a key that it takes only from this variable.
    fn set_fabric_key(&self, command: &mut Command) {
        const VARIABLE: &str = "FI_OPX_UUID";
        if std::env::var_os(VARIABLE).is_none() && command.get_envs().all(|(name, _)| name != VARIABLE) {
            command.env(VARIABLE, format!("{0:016x}{0:016x}", self.job.id));
        }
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
