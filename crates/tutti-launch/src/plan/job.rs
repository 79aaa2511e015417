//! Puts a job together, and refuses one that is past a limit before it costs anything.

use tutti_base::JobId;
use tutti_boot::RankMap;
use tutti_settings::Assignment;

use super::host_table::HostTable;
use super::{placement, program};
use crate::environment::Environment;
use crate::error::Result;
use crate::hosts::{LocalNames, Slots};
use crate::limits::{MAX_HOST_RANKS, MAX_JOB_RANKS};
use crate::options::Options;
use crate::protocol::{HEAD_HOST, HostId, Job, Program};
use crate::redirect::Method;
use crate::sys::signals::SignalState;

/// What all jobs of a launch have in common.
pub struct Planner {
    pub hosts: HostTable,
    /// What a program runs on that names no hosts.
    pub default_slots: Vec<Slots>,
    /// All the parameters that have been set, weakest first.
    pub assignments: Vec<Assignment>,
    pub signals: SignalState,
    pub redirect: Option<Method>,
}

impl Planner {
    /// Adds the hosts that the job needs to the table, unless it is refused.
    pub fn plan(&mut self, options: &Options) -> Result<Job> {
        let mut table = self.hosts.clone();
        let (programs, host_of_rank) = self.place_programs(options, &mut table)?;
        let (hosts, map) = number_nodes(&host_of_rank, &table)?;
        let size = map.size();
        if let Some(reader) = options.reader.filter(|reader| *reader >= size) {
            return Err(format!("--stdin names rank {reader}, but the last rank is {}", size - 1));
        }
        self.hosts = table;
        // More can always be spawned, so a universe that is full would mislead.
        let room = Some(total(&self.default_slots).min(i32::MAX as u64) as u32).filter(|room| *room > size);
        let environment_travels = hosts != [HEAD_HOST] && !options.keeps_environment_local;
        Ok(Job {
            id: JobId::random().to_bits(),
            size,
            map: map.to_string(),
            hosts,
            programs,
            environment: if environment_travels { program::portable_environment() } else { Environment::default() },
            signals: self.signals,
            redirect: self.redirect,
            universe_size: options.universe_size.or(room).unwrap_or(0),
            parent: options.parent.clone(),
            reader: options.reader,
            forwards_input: options.reader.is_some_and(|reader| host_of_rank[reader as usize] != HEAD_HOST),
            label: options.label.clone(),
            binding: options.binding.clone(),
        })
    }

    /// The programs, and the host of each rank.
    fn place_programs(&self, options: &Options, table: &mut HostTable) -> Result<(Vec<Program>, Vec<HostId>)> {
        let local = LocalNames::find();
        let none_names_hosts = options.programs.iter().all(|request| request.hosts.is_empty());
        let mut programs = Vec::new();
        let mut host_of_rank = Vec::new();
        for request in &options.programs {
            let listed = if request.hosts.is_empty() { &self.default_slots } else { &request.hosts };
            let turns = placement::turns(&local.unify(listed), options.mapping);
            let ranks = request.ranks.map_or_else(|| total(&turns), u64::from);
            let size = host_of_rank.len() as u64 + ranks;
            if size > MAX_JOB_RANKS.into() {
                return Err(format!("a job can have at most {MAX_JOB_RANKS} ranks, not {size}"));
            }
            let shares_hosts = none_names_hosts || request.hosts.is_empty() && *listed == options.programs[0].hosts;
            let taken = if shares_hosts { host_of_rank.len() } else { 0 };
            let mut host_of_turn = vec![None; turns.len()];
            for turn in placement::place(&turns, options.mapping, taken, ranks as usize) {
                let name = &turns[turn as usize].name;
                host_of_rank.push(*host_of_turn[turn as usize].get_or_insert_with(|| table.id(name, &local)));
            }
            programs.push(program::complete(&request.program, ranks as u32, &options.variables, &self.assignments));
        }
        Ok((programs, host_of_rank))
    }
}

fn total(slots: &[Slots]) -> u64 {
    slots.iter().map(|slots| u64::from(slots.count)).sum()
}

/// A job's nodes are its hosts, in the order of their first ranks.
fn number_nodes(host_of_rank: &[HostId], table: &HostTable) -> Result<(Vec<HostId>, RankMap)> {
    let mut ranks_on_host = vec![0; table.len()];
    let mut node_of_host = vec![0; table.len()];
    let mut hosts = Vec::new();
    for &host in host_of_rank {
        if ranks_on_host[host as usize] == 0 {
            node_of_host[host as usize] = hosts.len() as u32;
            hosts.push(host);
        }
        ranks_on_host[host as usize] += 1;
    }
    if let Some(&host) = hosts.iter().find(|host| ranks_on_host[**host as usize] > MAX_HOST_RANKS) {
        let ranks = ranks_on_host[host as usize];
        return Err(format!(
            "a host can have at most {MAX_HOST_RANKS} ranks, but {} is to have {ranks}",
            table.name(host)
        ));
    }
    let nodes: Vec<u32> = host_of_rank.iter().map(|host| node_of_host[*host as usize]).collect();
    Ok((hosts, RankMap::from_nodes(&nodes).ok_or("the job has no ranks")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planner(options: &Options) -> Planner {
        Planner {
            hosts: HostTable::new("here".into()),
            default_slots: options.programs[0].hosts.clone(),
            assignments: Vec::new(),
            signals: SignalState::default(),
            redirect: None,
        }
    }

    fn parse(line: &str) -> Options {
        crate::options::parse(line.split(' ').map(Into::into).collect()).unwrap()
    }

    fn hosts_of(line: &str) -> String {
        let options = parse(line);
        let mut planner = planner(&options);
        let job = planner.plan(&options).unwrap();
        let map = RankMap::parse(&job.map, job.size).unwrap();
        (0..job.size).map(|rank| planner.hosts.name(job.hosts[map.node_of(rank) as usize])).collect()
    }

    #[test]
    fn ranks_go_where_the_flags_say() {
        assert_eq!(hosts_of("--host a:2,b p"), "aab");
        assert_eq!(hosts_of("-hosts a,b -n 5 p"), "ababa");
        assert_eq!(hosts_of("--host a:3,b:2 --map-by node p"), "ababa");
        assert_eq!(hosts_of("--host a,a,b -ppn 3 p"), "aaabbb");
        assert_eq!(hosts_of("--host a,b --map-by ppr:2:node -n 3 p"), "aab");
        assert_eq!(hosts_of("--host a:2,b:2 -n 1 p : -n 2 q : -host c -n 1 r"), "aabc");
        assert_eq!(hosts_of("--host localhost,a,127.0.0.1 -ppn 1 p"), "herea");
    }

    #[test]
    fn only_hosts_that_get_ranks_get_an_agent() {
        let options = parse("--host a,b,c -n 2 p");
        let mut planner = planner(&options);
        assert!(planner.plan(&parse("--host d -n 20000 p")).is_err());
        assert!(planner.plan(&options).is_ok());
        assert_eq!(Vec::from_iter(planner.hosts.since(1).into_iter().map(|host| host.name)), ["a", "b"]);
    }
}
