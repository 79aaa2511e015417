//! How a host's hardware threads are grouped, as sysfs tells it.

use std::fs;

use rustix::thread::CpuSet;

use crate::cpus::own_cpus;

/// A kind of hardware that some hardware threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Machine,
    Package,
    NumaNode,
    L3Cache,
    L2Cache,
    L1Cache,
    Core,
    Thread,
}

impl Resource {
    /// Largest first.
    pub const ALL: [Resource; 8] = {
        use Resource::*;
        [Machine, Package, NumaNode, L3Cache, L2Cache, L1Cache, Core, Thread]
    };

    /// Its name in hwloc, and then its other names.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Resource::Machine => &["Machine", "node", "host", "mpi_shared_memory"],
            Resource::Package => &["Package", "socket"],
            Resource::NumaNode => &["NUMANode", "numa"],
            Resource::L3Cache => &["L3Cache", "L3"],
            Resource::L2Cache => &["L2Cache", "L2"],
            Resource::L1Cache => &["L1Cache", "L1"],
            Resource::Core => &["Core"],
            Resource::Thread => &["PU", "hwthread"],
        }
    }

    pub fn parse(name: &str) -> Option<Resource> {
        let name = name.trim_start_matches("hwloc://");
        Resource::ALL.into_iter().find(|kind| kind.names().iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// The hardware threads of the instance that `cpu` belongs to, in rising order.
    pub fn around(self, cpu: usize) -> Option<Vec<usize>> {
        let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
        let file = match self {
            Resource::Machine => return Some((0..CpuSet::MAX_CPU).collect()),
            Resource::Thread => return Some(vec![cpu]),
            Resource::Package => "topology/core_siblings_list".into(),
            Resource::Core => "topology/thread_siblings_list".into(),
            Resource::L3Cache => "cache/index3/shared_cpu_list".into(),
            Resource::L2Cache => "cache/index2/shared_cpu_list".into(),
            Resource::L1Cache => "cache/index0/shared_cpu_list".into(),
            Resource::NumaNode => numa_link(&folder)? + "/cpulist",
        };
        Some(parse_cpu_list(fs::read_to_string(format!("{folder}/{file}")).ok()?.trim()))
    }

    /// A number for the instance that this process is bound within, if there is one.
    pub fn own_instance(self) -> Option<u32> {
        let own = own_cpus();
        let instance = self.around(*own.first()?)?;
        own.iter().all(|cpu| instance.contains(cpu)).then(|| instance[0] as u32)
    }
}

/// The name of the link from a CPU's folder to that of its NUMA node.
fn numa_link(folder: &str) -> Option<String> {
    let mut names = fs::read_dir(folder).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    names.find(|name| name.starts_with("node"))
}

/// Reads a list such as `0-3,8`.
fn parse_cpu_list(list: &str) -> Vec<usize> {
    let parse_range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
    };
    list.split(',').filter_map(parse_range).flatten().collect()
}
