//! Gives each rank its nearest GPUs. They are found through the kernel's files, so CUDA is never started.

use std::fs;
use std::path::Path;

use rustix::fs::{Access, access};
use tutti_sys::CpuSet;
use tutti_sys::topology::Resource;

use crate::error::Result;

pub const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpu {
    /// What stands for it in [`VARIABLE`].
    pub name: String,
    /// The CPUs of its NUMA domain, and those of its package. They are empty if that is not known.
    pub near: [CpuSet; 2],
}

/// The GPUs that the job has: those that `visible` lists, or else all that it may open. `root` is `/`.
///
/// A number is taken to count in the order of the bus, as it does in CUDA among GPUs of one model.
pub fn find(root: &Path, visible: Option<&str>) -> Vec<Gpu> {
    let installed = installed(root);
    let Some(list) = visible else {
        return (0..).zip(installed).map(|(index, gpu): (u32, Gpu)| Gpu { name: index.to_string(), ..gpu }).collect();
    };
    let is_valid = |name: &&str| name.parse::<u32>().is_ok() || name.starts_with("GPU-") || name.starts_with("MIG-");
    let locate = |name: &str| {
        let gpu = match name.parse::<usize>() {
            Ok(index) => installed.get(index),
            Err(_) => installed.iter().find(|gpu| gpu.name.starts_with(name)),
        };
        Gpu { name: name.into(), near: gpu.map(|gpu| gpu.near.clone()).unwrap_or_default() }
    };
    // CUDA too stops at the first entry that it cannot read, such as -1.
    list.split(',').map(str::trim).take_while(is_valid).map(locate).collect()
}

/// Those that the control group allows, in the order of the bus, each named by its UUID.
fn installed(root: &Path) -> Vec<Gpu> {
    let is_allowed = |minor: &str| access(root.join(format!("dev/nvidia{minor}")), Access::READ_OK).is_ok();
    let Ok(folders) = fs::read_dir(root.join("proc/driver/nvidia/gpus")) else {
        // Some sandboxes show only the devices.
        let names = fs::read_dir(root.join("dev")).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let minors = names.filter_map(|name| name.to_str()?.strip_prefix("nvidia")?.parse::<u8>().ok());
        return minors.filter(|minor| is_allowed(&minor.to_string())).map(|_| Gpu::default()).collect();
    };
    let mut buses: Vec<_> = folders.flatten().collect();
    buses.sort_by_key(fs::DirEntry::file_name);
    let mut gpus = Vec::new();
    for bus in buses {
        let information = fs::read_to_string(bus.path().join("information")).unwrap_or_default();
        let field = |key: &str| information.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().trim();
        if is_allowed(field("Device Minor:")) {
            let list = fs::read_to_string(root.join("sys/bus/pci/devices").join(bus.file_name()).join("local_cpulist"));
            let domain = CpuSet::parse(&list.unwrap_or_default()).unwrap_or_default();
            let package =
                domain.first().and_then(|cpu| Resource::Package.around(&root.join("sys/devices/system"), cpu));
            gpus.push(Gpu { name: field("GPU UUID:").into(), near: [domain, package.unwrap_or_default()] });
        }
    }
    gpus
}

/// For each rank, with its CPUs and the number of GPUs that it wants, their names. No GPU is shared while one is free.
pub fn assign(gpus: &[Gpu], ranks: &[(&CpuSet, u32)]) -> Result<Vec<String>> {
    let most = ranks.iter().map(|(_, wanted)| *wanted as usize).max().unwrap_or(0);
    if most > gpus.len() {
        return Err(format!("--gpus-per-rank asks for {most}, but the job has {} GPU(s)", gpus.len()));
    }
    let mut given: Vec<Vec<usize>> = vec![Vec::new(); ranks.len()];
    // In a round, each GPU is given out once: first to a rank in its NUMA domain, then in its package, then to any.
    while given.iter().zip(ranks).any(|(own, (_, wanted))| own.len() < *wanted as usize) {
        let mut is_free = vec![true; gpus.len()];
        for distance in 0..3 {
            for (own, (cpus, wanted)) in given.iter_mut().zip(ranks) {
                for (index, gpu) in gpus.iter().enumerate() {
                    let is_near = gpu.near.get(distance).is_none_or(|near| near.overlaps(cpus));
                    if own.len() < *wanted as usize && is_free[index] && is_near && !own.contains(&index) {
                        is_free[index] = false;
                        own.push(index);
                    }
                }
            }
        }
    }
    Ok(given.iter().map(|own| Vec::from_iter(own.iter().map(|index| &*gpus[*index].name)).join(",")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four GPUs, of which the third is another job's. The first two are at CPUs 4-7, and the others at 0-3.
    fn root() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        let write = |file: String, text: String| {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        for (bus, minor, cpus) in [("07", 3, "4-7"), ("0f", 2, "4-7"), ("47", 1, "0-3"), ("4e", 0, "0-3")] {
            let information = format!("Model: \t\t A100\nGPU UUID: \t GPU-{bus}ab-cd\nDevice Minor: \t {minor}\n");
            write(format!("proc/driver/nvidia/gpus/0000:{bus}:00.0/information"), information);
            write(format!("sys/bus/pci/devices/0000:{bus}:00.0/local_cpulist"), format!("{cpus}\n"));
            if minor != 1 {
                write(format!("dev/nvidia{minor}"), String::new());
            }
        }
        root
    }

    fn given(visible: Option<&str>, cpus: &str, wanted: u32) -> Result<String> {
        let sets: Vec<CpuSet> = cpus.split(' ').map(|list| CpuSet::parse(list).unwrap()).collect();
        let ranks: Vec<_> = sets.iter().map(|set| (set, wanted)).collect();
        Ok(assign(&find(root().path(), visible), &ranks)?.join(" "))
    }

    #[test]
    fn ranks_get_the_nearest_gpus_that_the_job_has() {
        assert_eq!(given(None, "0-3 4-7", 1).unwrap(), "2 0");
        assert_eq!(given(None, "0-1 2-3 4-7", 1).unwrap(), "2 1 0");
        assert_eq!(given(Some("1,GPU-4e"), "0-1 2-3 4-5 6-7", 1).unwrap(), "GPU-4e GPU-4e 1 1");
        assert_eq!(given(Some("4,5,6,7"), "0-7 0-7", 2).unwrap(), "4,5 6,7");
        assert_eq!(given(Some("4,5,6"), "0-7 0-7", 2).unwrap(), "4,5 6,4");
    }

    #[test]
    fn more_gpus_than_the_job_has_are_refused() {
        assert!(given(None, "0", 4).unwrap_err().contains("has 3 GPU"));
        assert!(given(Some(""), "0", 1).unwrap_err().contains("has 0 GPU"));
        assert!(given(Some("0,-1,1"), "0", 2).unwrap_err().contains("has 1 GPU"));
    }
}
