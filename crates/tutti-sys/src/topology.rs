//! How a host's hardware threads are grouped, as sysfs tells it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::cpu_set::CpuSet;

/// The folder that has `cpu` and `node`.
pub const SYSFS: &str = "/sys/devices/system";

/// A CPU has no more caches that hold data or code, up to the third level.
const CACHES: u32 = 4;

/// A kind of hardware that some hardware threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

/// Some CPUs of a host, and what they share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    /// In the order of the hardware: the threads of a core are together, and so are the cores of a cache.
    pub threads: Vec<HardwareThread>,
}

/// For each [`Resource`], the instance that a thread is in. An instance goes by the number of its lowest CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HardwareThread(pub [u32; Resource::ALL.len()]);

/// What a set of CPUs lies within. A field is `None` if the set spans several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Locality {
    /// The number that Linux gives it, as `mbind` takes it.
    pub numa_node: Option<u32>,
    /// The last-level cache, by the number of its lowest CPU. Also `None` if the host does not tell.
    pub cache: Option<u32>,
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

    /// A number for the instance that this process is bound within, if there is one.
    pub fn own_instance(self) -> Option<u32> {
        if self == Resource::Machine {
            return Some(0);
        }
        let own = CpuSet::own().ok()?;
        self.around(SYSFS.as_ref(), own.first()?).filter(|instance| own.is_subset(instance))?.first()
    }

    /// The CPUs of the instance that `cpu` is in, if the host tells.
    pub fn around(self, sysfs: &Path, cpu: u32) -> Option<CpuSet> {
        let list = |file: &str| read_list(&sysfs.join(format!("cpu/cpu{cpu}/{file}")));
        let cache = |level: &str| {
            let folder = |index| sysfs.join(format!("cpu/cpu{cpu}/cache/index{index}"));
            let has_level =
                |index: &u32| fs::read_to_string(folder(*index).join("level")).is_ok_and(|found| found.trim() == level);
            read_list(&folder((0..CACHES).rev().find(has_level)?).join("shared_cpu_list"))
        };
        match self {
            Resource::Machine => read_list(&sysfs.join("cpu/online")),
            Resource::Package => list("topology/core_siblings_list"),
            Resource::NumaNode => numa_node_of(sysfs, &numa_nodes(sysfs), cpu).map(|(_, cpus)| cpus),
            Resource::L3Cache => cache("3"),
            Resource::L2Cache => cache("2"),
            Resource::L1Cache => cache("1"),
            Resource::Core => list("topology/thread_siblings_list"),
            Resource::Thread => Some(CpuSet::from_iter([cpu])),
        }
    }
}

impl HardwareThread {
    /// The number that Linux gives it.
    pub fn cpu(self) -> u32 {
        self.instance(Resource::Thread)
    }

    pub fn instance(self, resource: Resource) -> u32 {
        self.0[resource as usize]
    }
}

impl Topology {
    /// Reads where the `allowed` CPUs are. Each instance costs a file or two, so only the `wanted` kinds are read.
    ///
    /// Of a kind that is not read, or that the host does not tell, a package or NUMA node has one for the last-level
    /// cache and anything larger. Of anything smaller, each core or thread has its own.
    pub fn read(sysfs: &Path, allowed: &CpuSet, wanted: &[Resource]) -> Topology {
        let mut instances: [HashMap<u32, u32>; Resource::ALL.len()] = Default::default();
        for &resource in wanted {
            let known = &mut instances[resource as usize];
            let add = |known: &mut HashMap<u32, u32>, cpus: CpuSet| {
                let lowest = cpus.first().unwrap_or(0);
                known.extend(cpus.iter().map(|cpu| (cpu, lowest)));
            };
            match resource {
                Resource::Machine | Resource::Thread => {}
                Resource::NumaNode => {
                    for node in numa_nodes(sysfs).iter() {
                        add(known, numa_cpus(sysfs, node).unwrap_or_default());
                    }
                }
                _ => {
                    for cpu in allowed.iter() {
                        if !known.contains_key(&cpu) {
                            add(known, resource.around(sysfs, cpu).unwrap_or_default());
                        }
                    }
                }
            }
        }
        let locate = |cpu: u32| {
            let known = |resource: Resource| instances[resource as usize].get(&cpu).copied();
            let package = known(Resource::Package).unwrap_or(0);
            let numa_node = known(Resource::NumaNode).unwrap_or(package);
            let l3 = known(Resource::L3Cache).unwrap_or(numa_node);
            let core = known(Resource::Core).unwrap_or(cpu);
            let [l2, l1] = [Resource::L2Cache, Resource::L1Cache].map(|cache| known(cache).unwrap_or(core));
            HardwareThread([0, package, numa_node, l3, l2, l1, core, cpu])
        };
        let mut threads: Vec<HardwareThread> = allowed.iter().map(locate).collect();
        threads.sort_unstable();
        Topology { threads }
    }

    pub fn cpus(&self) -> CpuSet {
        self.threads.iter().map(|thread| thread.cpu()).collect()
    }

    /// Its parts that are in one instance of a resource each, in the order of the hardware.
    pub fn split(&self, resource: Resource) -> Vec<Topology> {
        let mut parts: Vec<Topology> = Vec::new();
        let mut index_of_instance = HashMap::new();
        for &thread in &self.threads {
            let index = *index_of_instance.entry(thread.instance(resource)).or_insert(parts.len());
            if index == parts.len() {
                parts.push(Topology { threads: Vec::new() });
            }
            parts[index].threads.push(thread);
        }
        parts
    }
}

impl Locality {
    /// That of the CPUs that this thread may run on. With one NUMA node, it takes seven system calls.
    pub fn own() -> Locality {
        CpuSet::own().map_or(Locality::default(), |cpus| Locality::of(SYSFS.as_ref(), &cpus))
    }

    pub fn of(sysfs: &Path, cpus: &CpuSet) -> Locality {
        let Some(cpu) = cpus.first() else { return Locality::default() };
        let nodes = numa_nodes(sysfs);
        let numa_node = if nodes.len() <= 1 {
            Some(nodes.first().unwrap_or(0))
        } else {
            numa_node_of(sysfs, &nodes, cpu).filter(|(_, around)| cpus.is_subset(around)).map(|(node, _)| node)
        };
        // Caches are listed from the first level on.
        let sharers = |index| read_list(&sysfs.join(format!("cpu/cpu{cpu}/cache/index{index}/shared_cpu_list")));
        let last_level = (0..CACHES).rev().find_map(sharers).filter(|around| cpus.is_subset(around));
        Locality { numa_node, cache: last_level.and_then(|around| around.first()) }
    }
}

/// The numbers of the NUMA nodes that have CPUs. A kernel without NUMA has none.
pub fn numa_nodes(sysfs: &Path) -> CpuSet {
    read_list(&sysfs.join("node/has_cpu")).unwrap_or_default()
}

fn numa_cpus(sysfs: &Path, node: u32) -> Option<CpuSet> {
    read_list(&sysfs.join(format!("node/node{node}/cpulist")))
}

fn numa_node_of(sysfs: &Path, nodes: &CpuSet, cpu: u32) -> Option<(u32, CpuSet)> {
    nodes.iter().filter_map(|node| Some((node, numa_cpus(sysfs, node)?))).find(|(_, cpus)| cpus.contains(cpu))
}

/// A list is one line, so its end shows that no second read is needed.
fn read_list(path: &Path) -> Option<CpuSet> {
    let mut file = File::open(path).ok()?;
    let mut line = Vec::new();
    let mut piece = [0; 4096];
    while !line.ends_with(b"\n") {
        let len = file.read(&mut piece).ok().filter(|len| *len > 0)?;
        line.extend_from_slice(&piece[..len]);
    }
    CpuSet::parse(str::from_utf8(&line).ok()?)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn set(list: &str) -> CpuSet {
        CpuSet::parse(list).unwrap()
    }

    /// Two packages of two NUMA nodes, numbered 0, 2, 4 and 6. Each node has two last-level caches, of two cores. The
    /// second thread of core N is CPU 2000 + N.
    fn sysfs() -> TempDir {
        let root = tempfile::tempdir().unwrap();
        let write = |file: String, text: String| {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text + "\n").unwrap();
        };
        let around = |core: u32, cores: u32| {
            let first = core / cores * cores;
            CpuSet::from_iter((first..first + cores).flat_map(|core| [core, 2000 + core])).to_string()
        };
        write("node/has_cpu".into(), "0,2,4,6".into());
        for core in 0..16 {
            write(format!("node/node{}/cpulist", core / 4 * 2), around(core, 4));
            for cpu in [core, 2000 + core] {
                write(format!("cpu/cpu{cpu}/topology/core_siblings_list"), around(core, 8));
                write(format!("cpu/cpu{cpu}/topology/thread_siblings_list"), around(core, 1));
                for (index, (level, cores)) in [(1, 1), (1, 1), (2, 1), (3, 2)].into_iter().enumerate() {
                    write(format!("cpu/cpu{cpu}/cache/index{index}/level"), level.to_string());
                    write(format!("cpu/cpu{cpu}/cache/index{index}/shared_cpu_list"), around(core, cores));
                }
            }
        }
        root
    }

    fn parts(topology: &Topology, resource: Resource) -> Vec<String> {
        topology.split(resource).iter().map(|part| part.cpus().to_string()).collect()
    }

    #[test]
    fn the_allowed_cpus_are_grouped_as_the_hardware_is() {
        let topology = Topology::read(sysfs().path(), &set("3-4,9,2001,2003"), &Resource::ALL);
        assert_eq!(parts(&topology, Resource::Package), ["3-4,2001,2003", "9"]);
        assert_eq!(parts(&topology, Resource::NumaNode), ["3,2001,2003", "4", "9"]);
        assert_eq!(parts(&topology, Resource::L3Cache), ["2001", "3,2003", "4", "9"]);
        assert_eq!(parts(&topology, Resource::Thread), ["2001", "3", "2003", "4", "9"]);
    }

    #[test]
    fn a_host_that_tells_nothing_is_one_package_of_plain_cores() {
        let empty = tempfile::tempdir().unwrap();
        let topology = Topology::read(empty.path(), &set("0-1"), &Resource::ALL);
        assert_eq!(parts(&topology, Resource::L3Cache), ["0-1"]);
        assert_eq!(parts(&topology, Resource::L2Cache), ["0", "1"]);
        assert_eq!(Locality::of(empty.path(), &set("0-1")), Locality { numa_node: Some(0), cache: None });
    }

    #[test]
    fn a_locality_is_only_what_holds_all_cpus() {
        let root = sysfs();
        let locality = |list| Locality::of(root.path(), &set(list));
        assert_eq!(locality("7,2006"), Locality { numa_node: Some(2), cache: Some(6) });
        assert_eq!(locality("12-15"), Locality { numa_node: Some(6), cache: None });
        assert_eq!(locality("3-4"), Locality::default());
    }
}
