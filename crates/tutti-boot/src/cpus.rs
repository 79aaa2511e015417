//! The cores that there are to run on, and how they are grouped.

use std::fs;

/// The cores that this process may use, given its affinity and its control group's quota.
pub fn usable_cpus() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

/// The hardware threads that this process is bound to.
pub fn own_cpus() -> Vec<usize> {
    let set = rustix::thread::sched_getaffinity(None).unwrap_or_default();
    (0..rustix::thread::CpuSet::MAX_CPU).filter(|cpu| set.is_set(*cpu)).collect()
}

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
        Resource::ALL.into_iter().find(|it| it.names().iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// The hardware threads of the instance that `cpu` belongs to, in rising order.
    pub fn around(self, cpu: usize) -> Option<Vec<usize>> {
        let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
        let file = match self {
            Resource::Machine => return Some((0..rustix::thread::CpuSet::MAX_CPU).collect()),
            Resource::Thread => return Some(vec![cpu]),
            Resource::Package => "topology/core_siblings_list".into(),
            Resource::Core => "topology/thread_siblings_list".into(),
            Resource::L3Cache => "cache/index3/shared_cpu_list".into(),
            Resource::L2Cache => "cache/index2/shared_cpu_list".into(),
            Resource::L1Cache => "cache/index0/shared_cpu_list".into(),
            Resource::NumaNode => {
                let mut names =
                    fs::read_dir(&folder).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
                names.find(|name| name.starts_with("node"))? + "/cpulist"
            }
        };
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
        };
        Some(
            fs::read_to_string(format!("{folder}/{file}"))
                .ok()?
                .trim()
                .split(',')
                .filter_map(range)
                .flatten()
                .collect(),
        )
    }

    /// A number for the instance that this process is bound within, if there is one.
    pub fn own_instance(self) -> Option<u32> {
        let own = own_cpus();
        let instance = self.around(*own.first()?)?;
        own.iter().all(|cpu| instance.contains(cpu)).then(|| instance[0] as u32)
    }
}

/// Moves this thread to the CPU whose turn it is, and leaves it free to move on.
pub fn start_on_cpu(turn: usize) {
    let (Ok(allowed), own, mut one) =
        (rustix::thread::sched_getaffinity(None), own_cpus(), rustix::thread::CpuSet::new())
    else {
        return;
    };
    one.set(own[turn % own.len()]);
    let _ =
        rustix::thread::sched_setaffinity(None, &one).and_then(|()| rustix::thread::sched_setaffinity(None, &allowed));
}
