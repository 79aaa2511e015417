//! Puts a job together, and refuses one that is past a limit before it costs anything.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;

use tutti_base::JobId;
use tutti_boot::RankMap;
use tutti_settings::Assignment;
use tutti_sys::topology::Resource;

use super::distribution::{self, HostFacts, Turn};
use super::host_table::HostTable;
use super::{host_choice, program};
use crate::environment::Environment;
use crate::error::Result;
use crate::hosts::{self, Count, HostList, LocalNames, Shape, Slots, hostfile};
use crate::limits::{MAX_HOST_RANKS, MAX_JOB_RANKS};
use crate::options::{Options, Request};
use crate::placement::rankfile::{RankEntry, RankHost};
use crate::placement::{self, Layout, Policy, Rule, Way};
use crate::protocol::{HEAD_HOST, HostId, Job, Program};
use crate::redirect::Method;
use crate::sys::signals::SignalState;

/// What the launch has found around it.
pub struct Site {
    /// Empty outside a batch system.
    pub allocation: Vec<Slots>,
    /// Slurm's name for this host, if its ranks are to run in a job step.
    pub own_step_name: Option<String>,
    pub redirect: Option<Method>,
}

/// What all jobs of a launch have in common.
pub struct Planner {
    pub hosts: HostTable,
    /// Of the hosts that have been asked. Any other is taken to be like this one.
    pub shapes: HashMap<HostId, Shape>,
    own_shape: LazyCell<Shape>,
    local: LocalNames,
    allocated: HashMap<String, Count>,
    /// What a program runs on that names no hosts.
    default_hosts: HostList,
    /// All the parameters that have been set, weakest first.
    assignments: Vec<Assignment>,
    signals: SignalState,
    redirect: Option<Method>,
    job_count: u32,
}

impl Planner {
    pub fn new(options: &Options, site: Site, assignments: Vec<Assignment>, signals: SignalState) -> Result<Planner> {
        let local = LocalNames::find();
        let allocation = hosts::merge(host_choice::unify(&site.allocation, &local));
        let allocated = allocation.iter().filter_map(|host| Some((host.name.clone(), host.count?))).collect();
        let merged = |entries| HostList { entries, merges: true };
        let default_hosts = match (host_choice::own_hosts(&options.programs[0], &local)?, &options.default_hostfile) {
            (Some(list), _) => list,
            _ if !allocation.is_empty() => merged(allocation),
            (None, Some(path)) => merged(host_choice::unify(&hostfile::read(path)?, &local)),
            (None, None) => merged(vec![Slots::new(hosts::own_name(), None)]),
        };
        Ok(Planner {
            hosts: HostTable::new(hosts::own_name(), site.own_step_name),
            shapes: HashMap::new(),
            own_shape: LazyCell::new(Shape::own),
            local,
            allocated,
            default_hosts,
            assignments,
            signals,
            redirect: site.redirect,
            job_count: 0,
        })
    }

    /// Adds the other hosts to the table whose hardware the first job's plan depends on, and gives them.
    pub fn hosts_to_measure(&mut self, options: &Options) -> Result<Vec<HostId>> {
        let mut unknown = Vec::new();
        for index in 0..options.programs.len() {
            self.turns(options, index, &mut unknown)?;
        }
        for host in unknown {
            self.hosts.id(&host.name, host.port);
        }
        Ok(self.hosts.since(1).iter().map(|host| host.id).collect())
    }

    /// The hosts of the first program, each with its slots.
    pub fn describe_allocation(&self, options: &Options) -> Result<String> {
        let (_, turns) = self.turns(options, 0, &mut Vec::new())?;
        let mut text = format!("the hosts have room for {} ranks\n", distribution::total_slots(&turns));
        for turn in turns {
            text += &format!("  {} slots={}\n", turn.name, turn.slots);
        }
        Ok(text)
    }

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
        self.job_count += 1;
        // More can always be spawned, so a universe that is full would mislead.
        let room = Some(self.universe_size()).filter(|room| *room > size);
        let environment_travels = hosts != [HEAD_HOST] && !options.keeps_environment_local;
        Ok(Job {
            id: JobId::random().to_bits(),
            number: self.job_count,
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
            label: options.output.full_label(),
            merges_streams: options.output.merges_streams,
            shows_bindings: options.shows.bindings,
            is_dry_run: options.is_dry_run,
        })
    }

    /// The slots of the default hosts, as far as they are known without reading any hardware.
    fn universe_size(&self) -> u32 {
        let count = |entry: &Slots| entry.count.or(self.allocated.get(&entry.name).copied());
        let slots = |entry: &Slots| match (count(entry), self.hosts.find(&entry.name)) {
            (Some(Count::Fixed(count)), _) => count,
            (_, Some(HEAD_HOST)) => hosts::usable_cpus(),
            (_, host) => host.and_then(|host| self.shapes.get(&host)).map_or(1, |shape| shape.slots(Resource::Core)),
        };
        self.default_hosts.entries.iter().map(slots).fold(0, u32::saturating_add).min(i32::MAX as u32)
    }

    /// The hosts of a program, and their turns. `unknown` gets the hosts whose hardware had to be guessed.
    fn turns(&self, options: &Options, index: usize, unknown: &mut Vec<Slots>) -> Result<(HostList, Vec<Turn>)> {
        let request = &options.programs[index];
        let mut list = host_choice::own_hosts(request, &self.local)?.unwrap_or_else(|| self.default_hosts.clone());
        for earlier in &options.programs[..=index] {
            list.entries.extend(host_choice::unify(&earlier.added_hosts, &self.local));
        }
        let mut policy = policy_of(options, request);
        if matches!(policy.way(), Way::RankFile(_)) {
            // The list only gives numbers to the hosts.
            policy = Policy { per_host: Some(Count::Fixed(1)), ..Policy::default() };
        }
        let mut shape_of = |entry: &Slots| match self.hosts.find(&entry.name) {
            Some(HEAD_HOST) => *self.own_shape,
            host => host.and_then(|host| self.shapes.get(&host)).copied().unwrap_or_else(|| {
                unknown.push(entry.clone());
                *self.own_shape
            }),
        };
        let own_name = self.hosts.name(HEAD_HOST);
        let mut facts = HostFacts { own_name, allocated: &self.allocated, shape_of: &mut shape_of };
        let counts_all = request.ranks.is_none() || options.shows.allocation;
        let turns = distribution::turns(&list, &policy, counts_all, &mut facts)?;
        Ok((list, turns))
    }

    /// The programs, and the host of each rank.
    fn place_programs(&self, options: &Options, table: &mut HostTable) -> Result<(Vec<Program>, Vec<HostId>)> {
        let mut programs = Vec::new();
        let mut host_of_rank = Vec::new();
        let mut last_list = HostList::default();
        let mut used = HashMap::new();
        for (index, request) in options.programs.iter().enumerate() {
            let policy = policy_of(options, request);
            let (list, turns) = self.turns(options, index, &mut Vec::new())?;
            let first = host_of_rank.len() as u64;
            let room = match policy.way() {
                Way::RankFile(entries) => (entries.len() as u64).saturating_sub(first).max(1),
                _ => distribution::total_slots(&turns),
            };
            let size = first + request.ranks.map_or(room, u64::from);
            if size > MAX_JOB_RANKS.into() {
                return Err(format!("a job can have at most {MAX_JOB_RANKS} ranks, not {size}"));
            }
            // A program that names hosts starts at the first of them.
            if list != last_list || !request.named_hosts.entries.is_empty() {
                used.clear();
            }
            if let Way::RankFile(entries) = policy.way() {
                let missing = || format!("the rankfile has no line for rank {}", entries.len());
                for entry in entries.get(first as usize..size as usize).ok_or_else(missing)? {
                    host_of_rank.push(self.host_of_entry(entry, &turns, table)?);
                }
            } else {
                let mut placed = vec![(HEAD_HOST, 0); turns.len()];
                for turn in distribution::distribute(&turns, &policy, &used, (size - first) as usize)? {
                    let (host, ranks) = &mut placed[turn as usize];
                    if *ranks == 0 {
                        *host = table.id(&turns[turn as usize].name, turns[turn as usize].port);
                    }
                    *ranks += 1;
                    host_of_rank.push(*host);
                }
                for (turn, (_, ranks)) in turns.into_iter().zip(placed).filter(|(_, (_, ranks))| *ranks > 0) {
                    *used.entry(turn.name).or_default() += ranks;
                }
            }
            last_list = list;
            programs.push(self.complete(options, request, &policy, first as u32..size as u32)?);
        }
        Ok((programs, host_of_rank))
    }

    fn host_of_entry(&self, entry: &RankEntry, turns: &[Turn], table: &mut HostTable) -> Result<HostId> {
        match &entry.host {
            RankHost::Named(name) => {
                let name = self.local.unify(name.clone());
                let port = || turns.iter().find(|turn| turn.name == name)?.port;
                Ok(table.find(&name).unwrap_or_else(|| table.id(&name, port())))
            }
            RankHost::Nth(index) => match turns.get(*index) {
                Some(turn) => Ok(table.id(&turn.name, turn.port)),
                None => Err(format!("the rankfile names +n{index}, but the job has {} host(s)", turns.len())),
            },
        }
    }

    fn complete(&self, options: &Options, request: &Request, policy: &Policy, ranks: Range<u32>) -> Result<Program> {
        let mut program =
            program::complete(&request.program, ranks.len() as u32, &options.variables, &self.assignments);
        // A spawned job shares its hosts with its parent, whose CPUs are not known here.
        let is_spawned = options.parent.is_some();
        let variable = |name: &str| Some(program.variables.get(name).filter(|_| !is_spawned)?.to_string_lossy().into());
        program.layout = match placement::layout_of(policy, ranks, variable)? {
            Layout { rule: Rule::Default, .. } if is_spawned => Layout::of(Rule::Unbound),
            layout => layout,
        };
        program.gpus_per_rank = policy.gpus_per_rank.unwrap_or(0);
        Ok(program)
    }
}

/// What the first program has asked for holds for the others too, unless they differ.
fn policy_of(options: &Options, request: &Request) -> Policy {
    request.policy.or(&options.programs[0].policy)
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
