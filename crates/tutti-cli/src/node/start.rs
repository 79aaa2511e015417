//! Starting a job's ranks on this host.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::fs::{Access, MemfdFlags, access, memfd_create};
use rustix::thread::CpuSet;
use tutti_boot::{Descriptor, RankMap, Resource, Ticket};
use tutti_os::JobId;

use super::rank::{Rank, Stream};
use super::{Inlet, Node, Outlet};
use crate::protocol::{Job, Program};
use crate::{Result, sys};

impl Node {
    pub(super) fn start(&mut self, job: &Job) -> Result {
        let map = RankMap::parse(&job.map, job.size).ok_or("the map of ranks is malformed")?;
        let node = job.hosts.iter().position(|host| *host == self.host).unwrap_or_default() as u32;
        let segment =
            memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(|cause| refusal("make shared memory", cause.into()))?;
        let (local_size, places, usable_cpus) =
            (map.local_size(node), places(job.binding.as_deref()), tutti_boot::usable_cpus());
        let (mut appnum, mut end, mut command) = (0, job.programs[0].ranks, None);
        for (index, rank) in map.ranks_on(node).enumerate() {
            while rank >= end {
                (appnum, end, command) = (appnum + 1, end + job.programs[appnum + 1].ranks, None);
            }
            let program = &job.programs[appnum];
            let (file, variables) = match &command {
                Some(known) => known,
                None => command.insert(self.resolve(job, program)?),
            };
            let mut start = || {
                let (ours, theirs) = UnixStream::pair()?;
                let ticket = Ticket {
                    job: JobId::from_bits(job.id),
                    rank,
                    map: map.clone(),
                    appnum: appnum as u32,
                    universe_size: job.universe_size,
                    usable_cpus,
                    agent_pid: std::process::id(),
                    parent: job.parent.clone(),
                    socket: Descriptor::of(theirs.as_fd())?,
                    segment: Descriptor::of(segment.as_fd())?,
                };
                let mut command = Command::new(file);
                command
                    .arg0(&program.words[0])
                    .args(&program.words[1..])
                    .envs(variables.iter().cloned())
                    .env(Ticket::VARIABLE, ticket.to_string());
                // Scripts find their place by the variables of the launchers that they were written for.
                for (names, value) in [
                    ("OMPI_COMM_WORLD_RANK PMI_RANK", rank),
                    ("OMPI_COMM_WORLD_SIZE PMI_SIZE", job.size),
                    ("OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_NODE_RANK MPI_LOCALRANKID", index as u32),
                    ("OMPI_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS", local_size),
                ] {
                    command.envs(names.split(' ').map(|name| (name, value.to_string())));
                }
                let input = match (job.reader == Some(rank), self.host) {
                    (true, 0) => Stdio::inherit(),
                    (true, _) => Stdio::piped(),
                    (false, _) => Stdio::null(),
                };
                command.current_dir(folder(program)).stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
                let cpus = (!places.is_empty()).then(|| places[index % places.len()]);
                sys::prepare_child(
                    &mut command,
                    vec![theirs.as_raw_fd(), segment.as_raw_fd()],
                    cpus,
                    Some(self.descriptor_limit),
                );
                let mut child = command.spawn()?;
                self.input = child.stdin.take().map(Outlet::new).or(self.input.take());
                let stream = |inlet, name| {
                    let label = job.label.as_deref().unwrap_or_default().replace("%j", &self.jobs.to_string());
                    Stream {
                        inlet,
                        label: label.replace("%r", &rank.to_string()).replace("%s", name).into(),
                        is_in_line: false,
                        held: None,
                    }
                };
                let streams = [
                    stream(child.stdout.take().map(Inlet::new), "stdout"),
                    stream(child.stderr.take().map(Inlet::new), "stderr"),
                ];
                Ok(Rank { pid: child.id(), socket: Some(Inlet::new(ours)), streams })
            };
            let started =
                start().map_err(|cause| refusal(&format!("start {} as rank {rank}", file.display()), cause))?;
            self.ranks.insert(JobId::from_bits(job.id).process(rank).to_bits(), started);
        }
        self.segments.insert(job.id, (segment, local_size));
        Ok(())
    }

    /// The program's file, and the variables to set for it.
    fn resolve(&self, job: &Job, program: &Program) -> Result<(PathBuf, Vec<(OsString, OsString)>)> {
        let inherited = job.environment.iter().filter(|_| self.host != 0);
        let mut variables: Vec<_> = inherited.chain(&program.variables).cloned().collect();
        let value = |name: &str| {
            variables.iter().rfind(|it| it.0 == name).map(|it| it.1.clone()).or_else(|| std::env::var_os(name))
        };
        let (name, folder) = (Path::new(&program.words[0]), folder(program));
        if !folder.is_dir() {
            return Err(format!("there is no folder {} to start in", folder.display()));
        }
        let path = value("PATH").filter(|_| name.parent() == Some("".as_ref())).unwrap_or_default();
        let given = program.paths.iter().map(PathBuf::from);
        let mut candidates =
            given.chain(std::env::split_paths(&path)).chain([folder.into()]).map(|it| folder.join(it).join(name));
        let file = candidates.find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok()).ok_or_else(
            || match folder.join(name).exists() {
                true => format!("{} is not an executable file", name.display()),
                false => format!("cannot find the program {}", name.display()),
            },
        )?;
        // The loader asks this module about every library, even where a program has an RPATH.
        let (libraries, audit) = (crate::prefix().join("lib"), value("LD_AUDIT").unwrap_or_default());
        let checker_flags = value("VALGRIND_OPTS").unwrap_or_default();
        let module = libraries.join("libtutti_redirect.so").into_os_string();
        if Path::new(&module).exists() {
            let others =
                std::env::split_paths(&audit).filter(|it| !it.ends_with("libtutti_redirect.so") && it != Path::new(""));
            let modules: Vec<OsString> = [module].into_iter().chain(others.map(Into::into)).collect();
            variables.push(("LD_AUDIT".into(), modules.join(OsStr::new(":"))));
        }
        // With an audit module, glibc's clean-up for valgrind frees what it never allocated.
        variables.push(("VALGRIND_OPTS".into(), ["--run-libc-freeres=no".into(), checker_flags].join(OsStr::new(" "))));
        variables.push(("PWD".into(), folder.into()));
        Ok((file, variables))
    }
}

fn folder(program: &Program) -> &Path {
    program.folder.as_ref().map_or(".".as_ref(), Path::new)
}

/// The instances of a resource, as far as this process may use them.
fn places(binding: Option<&str>) -> Vec<CpuSet> {
    let (Some(resource), mut places) = (binding.and_then(Resource::parse), Vec::new()) else { return Vec::new() };
    let own = tutti_boot::own_cpus();
    for cpu in &own {
        let mut place = CpuSet::new();
        resource
            .around(*cpu)
            .unwrap_or(vec![*cpu])
            .into_iter()
            .filter(|it| own.contains(it))
            .for_each(|it| place.set(it));
        places.extend(Some(place).filter(|place| !places.contains(place)));
    }
    places
}

fn refusal(action: &str, cause: io::Error) -> String {
    let advice = if cause.raw_os_error() == Some(libc::EMFILE) {
        "; each rank takes three, so raise the limit with `ulimit -n`"
    } else {
        ""
    };
    format!("cannot {action}: {cause}{advice}")
}
