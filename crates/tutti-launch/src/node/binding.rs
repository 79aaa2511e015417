//! Gives a job's ranks on this host their CPUs and GPUs, and reads no more of the hardware than that takes.

use std::collections::VecDeque;
use std::path::Path;

use tutti_sys::CpuSet;
use tutti_sys::topology::Resource::{Core, L3Cache, NumaNode, Package};
use tutti_sys::topology::{SYSFS, Topology, numa_nodes};

use crate::environment::Environment;
use crate::error::Result;
use crate::placement::report::{self, Row};
use crate::placement::{self, Group, Rule, gpus};
use crate::protocol::{HostId, Job, Program, Report};

const THREADS_VARIABLE: &str = "OMP_NUM_THREADS";

pub struct LocalRank<'a> {
    pub rank: u32,
    pub appnum: u32,
    pub program: &'a Program,
    /// `None` if it is not bound.
    pub cpus: Option<CpuSet>,
    /// What tells it its GPUs.
    pub variables: Environment,
}

/// `base` has the head's variables, if this host does not inherit them.
pub fn bind(
    host: HostId,
    job: &Job,
    base: &Environment,
    ranks: &mut [LocalRank],
    reports: &mut VecDeque<Report>,
) -> Result {
    let wants_gpus = ranks.iter().any(|local| local.program.gpus_per_rank > 0);
    let is_default = ranks.iter().all(|local| local.program.layout.rule == Rule::Default);
    let needs_details = wants_gpus || job.shows_bindings;
    let stays_unbound = ranks.iter().all(|local| local.program.layout.is_unbound())
        || is_default && (ranks.len() == 1 || numa_nodes(SYSFS.as_ref()).len() <= 1);
    if stays_unbound && !needs_details {
        return Ok(());
    }
    let topology = read_topology(ranks, is_default && !needs_details)?;
    let groups: Vec<Group> = ranks
        .chunk_by(|before, after| before.appnum == after.appnum || before.program.layout == after.program.layout)
        .map(|alike| Group { layout: &alike[0].program.layout, ranks: alike.iter().map(|local| local.rank).collect() })
        .collect();
    let sets = placement::place(&topology, &groups)?;
    let variable = |program: &Program, name: &str| program.variables.change(name).map(Into::into).or(base.get(name));
    let devices = if wants_gpus {
        let wanted: Vec<_> = sets.iter().zip(&*ranks).map(|(set, local)| (set, local.program.gpus_per_rank)).collect();
        let first = ranks.iter().map(|local| local.program).find(|program| program.gpus_per_rank > 0);
        let visible = first.and_then(|program| variable(program, gpus::VARIABLE));
        gpus::assign(&gpus::find("/".as_ref(), visible.as_ref().and_then(|list| list.to_str())), &wanted)?
    } else {
        vec![String::new(); ranks.len()]
    };
    if job.shows_bindings {
        reports.push_back(Report::Placed { host, text: describe(&topology, ranks, &sets, &devices) });
    }
    let all = topology.cpus();
    for ((local, set), names) in ranks.iter_mut().zip(sets).zip(devices) {
        local.cpus = Some(set).filter(|set| *set != all);
        if !names.is_empty() {
            if [gpus::VARIABLE, "CUDA_DEVICE_ORDER"].iter().all(|name| variable(local.program, name).is_none()) {
                local.variables.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
            }
            local.variables.set(gpus::VARIABLE, names);
        }
    }
    let squeezed = ranks.iter().find_map(|local| {
        let cpus = local.cpus.as_ref()?.len();
        let threads = variable(local.program, THREADS_VARIABLE)?.to_str()?.split(',').next()?.trim().parse().ok()?;
        (cpus < threads).then(|| squeeze_warning(local.rank, cpus, threads))
    });
    reports.extend(squeezed.map(Report::Squeezed));
    Ok(())
}

fn read_topology(ranks: &[LocalRank], wants_only_shares: bool) -> Result<Topology> {
    let allowed = CpuSet::own().map_err(|cause| format!("cannot find the CPUs that the job may use: {cause}"))?;
    let mut wanted = vec![Package, NumaNode];
    if wants_only_shares {
        let coarse = Topology::read(SYSFS.as_ref(), &allowed, &wanted);
        if coarse.split(NumaNode).len() == 1 || placement::is_split_by_domains(&coarse, ranks.len()) {
            return Ok(coarse);
        }
    }
    wanted.extend([L3Cache, Core]);
    wanted.extend(ranks.iter().flat_map(|local| local.program.layout.resources()));
    wanted.sort_unstable();
    wanted.dedup();
    Ok(Topology::read(SYSFS.as_ref(), &allowed, &wanted))
}

fn describe(topology: &Topology, ranks: &[LocalRank], sets: &[CpuSet], devices: &[String]) -> String {
    let mut rows = Vec::new();
    for ((local, cpus), names) in ranks.iter().zip(sets).zip(devices) {
        let program = Path::new(&local.program.words[0]).file_name().and_then(|name| name.to_str()).unwrap_or("?");
        rows.push(Row { rank: local.rank, cpus, gpus: Some(&**names).filter(|names| !names.is_empty()), program });
    }
    report::describe(topology, &rows)
}

fn squeeze_warning(rank: u32, cpus: usize, threads: usize) -> String {
    format!(
        "{THREADS_VARIABLE} is {threads}, but rank {rank} is bound to {cpus} CPU{}; use fewer ranks or threads, \
         --map-by slot:pe={threads}, or --bind-to none",
        if cpus == 1 { "" } else { "s" }
    )
}
