//! Decides which rank runs where, and with what environment.

use std::env;
use std::ffi::OsString;

use tutti_boot::RankMap;
use tutti_os::JobId;
use tutti_settings::{Assignment, FLAG_PREFIX};

use crate::Result;
use crate::hosts::{Slots, is_local};
use crate::options::Options;
use crate::protocol::{HostId, Job, Program};

/// Variables that describe one host or one login.
const LOCAL_VARIABLES: [&str; 9] =
    ["HOSTNAME", "HOST", "SSH_", "XDG_", "DBUS_", "TMPDIR", "SLURMD_", "SLURM_NODEID", "SLURM_LOCALID"];

/// The hosts of a launch, by their numbers.
pub struct Hosts {
    pub names: Vec<String>,
    /// What a program runs on that names none.
    pub default: Vec<Slots>,
}

impl Hosts {
    fn id(&mut self, name: &str) -> HostId {
        let known = self.names.iter().position(|known| known == name).or_else(|| is_local(name).then_some(0));
        known.unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        }) as HostId
    }
}

/// The host of each of `count` ranks, of which the first `skipped` are another program's. Extra ranks go round again.
fn place(slots: &[(HostId, u32)], deals: bool, skipped: usize, count: usize) -> Vec<HostId> {
    let deepest = slots.iter().map(|it| it.1).max().unwrap_or(0);
    let order: Vec<HostId> = match deals {
        true => (0..deepest)
            .flat_map(|depth| slots.iter().filter(move |it| it.1 > depth).map(|it| it.0))
            .take(skipped + count)
            .collect(),
        false => slots
            .iter()
            .flat_map(|(host, count)| std::iter::repeat_n(*host, *count as usize))
            .take(skipped + count)
            .collect(),
    };
    order.into_iter().cycle().skip(skipped).take(count).collect()
}

/// `assignments` are all the parameters that have been set, weakest first.
pub fn job(options: &Options, hosts: &mut Hosts, assignments: &[Assignment]) -> Result<Job> {
    let (mut placement, mut programs) = (Vec::<HostId>::new(), Vec::new());
    for request in &options.programs {
        let listed = if request.hosts.is_empty() { hosts.default.clone() } else { request.hosts.clone() };
        let mut slots: Vec<(HostId, u32)> = listed.iter().map(|it| (hosts.id(&it.name), it.count)).collect();
        if options.per_host.is_some() || options.deals_ranks {
            let mut merged: Vec<(HostId, u32)> = Vec::new();
            for (host, count) in slots {
                match merged.iter_mut().find(|it| it.0 == host) {
                    Some(known) => known.1 += count,
                    None => merged.push((host, count)),
                }
            }
            slots = merged.into_iter().map(|(host, count)| (host, options.per_host.unwrap_or(count))).collect();
        }
        let ranks = request.ranks.unwrap_or_else(|| slots.iter().fold(0, |sum: u32, it| sum.saturating_add(it.1)));
        if placement.len() + ranks as usize > JobId::MAX_RANKS as usize {
            return Err(format!("a job can have at most {} ranks", JobId::MAX_RANKS));
        }
        let shares_hosts = request.hosts.is_empty() && listed == options.programs[0].hosts
            || options.programs.iter().all(|it| it.hosts.is_empty());
        placement.extend(place(
            &slots,
            options.deals_ranks,
            if shares_hosts { placement.len() } else { 0 },
            ranks as usize,
        ));
        programs.push(program(&request.program, ranks, options, assignments));
    }
    let (mut used, mut nodes) = (Vec::new(), vec![None; hosts.names.len()]);
    let mut node = |host: &HostId| {
        *nodes[*host as usize].get_or_insert_with(|| {
            used.push(*host);
            used.len() as u32 - 1
        })
    };
    let map =
        RankMap::from_nodes(&placement.iter().map(&mut node).collect::<Vec<_>>()).ok_or("the job has no ranks")?;
    let is_portable = |(name, _): &(OsString, _)| {
        name.to_str().is_some_and(|name| {
            !LOCAL_VARIABLES.iter().any(|it| name == *it || it.ends_with('_') && name.starts_with(it))
        })
    };
    let room = hosts.default.iter().fold(0, |sum: u32, it| sum.saturating_add(it.count));
    let travels = used != [0] && !options.keeps_environment_local;
    Ok(Job {
        id: JobId::random().to_bits(),
        size: map.size(),
        map: map.to_string(),
        hosts: used,
        programs,
        environment: if travels { env::vars_os().filter(is_portable).collect() } else { Vec::new() },
        // More can always be spawned, so a universe that is full would mislead.
        universe_size: options.universe_size.or(Some(room).filter(|room| *room > map.size())).unwrap_or(0),
        parent: options.parent.clone(),
        reader: options.reader,
        label: options.label.clone(),
        binding: options.binding.clone(),
    })
}

fn program(wanted: &Program, ranks: u32, options: &Options, assignments: &[Assignment]) -> Program {
    // Every host gets the head's parameters, whatever its own files say.
    let parameters = assignments.iter().filter_map(Assignment::meaning);
    let parameters =
        parameters.map(|(parameter, value)| (format!("{FLAG_PREFIX}{}", parameter.name).into(), value.into()));
    let here = env::current_dir().unwrap_or_default();
    let mut program = Program {
        ranks,
        variables: options.variables.iter().chain(&wanted.variables).cloned().chain(parameters).collect(),
        folder: Some(wanted.folder.as_ref().map_or(here.clone(), |folder| here.join(folder)).into()),
        ..wanted.clone()
    };
    program.paths.iter_mut().for_each(|path| *path = here.join(&*path).into());
    if std::path::Path::new(&program.words[0]).file_name().is_some_and(|name| name == "java") {
        add_java_paths(&mut program);
    }
    program
}

/// Puts `mpi.jar` on the class path that the JVM will use. The classes find their native library beside it.
fn add_java_paths(program: &mut Program) {
    let with_jar = |path: OsString| [path, crate::prefix().join("lib/mpi.jar").into()].join(":".as_ref());
    let flag =
        program.words.iter().position(|word| ["-cp", "-classpath", "--class-path"].iter().any(|flag| word == flag));
    match flag.and_then(|index| program.words.get_mut(index + 1)) {
        Some(path) => *path = with_jar(path.clone()),
        None => {
            let given = program.variables.iter().rfind(|it| it.0 == "CLASSPATH").map(|it| it.1.clone());
            let path = given.or_else(|| env::var_os("CLASSPATH")).unwrap_or(".".into());
            program.variables.push(("CLASSPATH".into(), with_jar(path)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts_of(line: &str) -> String {
        let options = Options::parse(line.split(' ').map(Into::into).collect()).unwrap();
        let mut hosts = Hosts { names: vec!["here".into()], default: options.programs[0].hosts.clone() };
        let job = job(&options, &mut hosts, &[]).unwrap();
        let map = RankMap::parse(&job.map, job.size).unwrap();
        (0..job.size).map(|rank| hosts.names[job.hosts[map.node_of(rank) as usize] as usize].clone()).collect()
    }

    #[test]
    fn ranks_go_where_the_flags_say() {
        assert_eq!(hosts_of("--host a:2,b p"), "aab");
        assert_eq!(hosts_of("-hosts a,b -n 5 p"), "ababa");
        assert_eq!(hosts_of("--host a:3,b:2 --map-by node p"), "ababa");
        assert_eq!(hosts_of("--host a,a,b -ppn 3 p"), "aaabbb");
        assert_eq!(hosts_of("--host a,b --map-by ppr:2:node -n 3 p"), "aab");
        assert_eq!(hosts_of("--host a:2,b:2 -n 1 p : -n 2 q : -host c -n 1 r"), "aabc");
    }
}
