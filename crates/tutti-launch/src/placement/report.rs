//! Shows where the ranks of a host have landed, in a short line for each place.

use tutti_sys::CpuSet;
use tutti_sys::topology::{Resource, Topology};

use super::cpus::noun;

const SHOWN: [Resource; 3] = [Resource::Package, Resource::NumaNode, Resource::Core];

pub struct Row<'a> {
    pub rank: u32,
    pub cpus: &'a CpuSet,
    pub gpus: Option<&'a str>,
    pub program: &'a str,
}

/// It is to follow the name of the host. Packages, domains and cores are counted as a rankfile counts them.
pub fn describe(host: &Topology, rows: &[Row]) -> String {
    let instances = SHOWN.map(|resource| Vec::from_iter(host.split(resource).iter().map(Topology::cpus)));
    let mut counts: Vec<String> = SHOWN.iter().zip(&instances).map(|(kind, all)| counted(all.len(), *kind)).collect();
    counts.push(format!("CPUs {}", host.cpus()));
    let mut text = format!("has {}\n", counts.join(", "));
    let is_alike =
        |one: &Row, other: &Row| one.cpus == other.cpus && one.gpus == other.gpus && one.program == other.program;
    for alike in rows.chunk_by(is_alike) {
        let Row { cpus, gpus, program, .. } = alike[0];
        let mut parts = Vec::new();
        if *cpus == host.cpus() {
            parts.push("not bound".into());
        } else {
            for (resource, all) in SHOWN.iter().zip(&instances) {
                let places = (0..).zip(all).filter(|(_, instance)| instance.overlaps(cpus)).map(|(place, _)| place);
                parts.push(listed(noun(*resource), &places.collect()));
            }
            parts.push(listed("CPU", cpus));
        }
        parts.extend(gpus.map(|names| format!("GPU {names}")));
        let ranks = listed("rank", &alike.iter().map(|row| row.rank).collect());
        text += &format!("  {ranks} ({program}): {}\n", parts.join(", "));
    }
    text
}

fn counted(count: usize, resource: Resource) -> String {
    format!("{count} {}{}", noun(resource), if count == 1 { "" } else { "s" })
}

fn listed(noun: &str, numbers: &CpuSet) -> String {
    format!("{noun}{} {numbers}", if numbers.len() == 1 { "" } else { "s" })
}
