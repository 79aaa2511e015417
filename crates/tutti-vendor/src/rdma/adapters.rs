//! The RDMA adapters that the kernel knows.

use std::fs;
use std::path::Path;

/// Slingshot has a class of its own. All others are in that of InfiniBand.
const CLASSES: [&str; 2] = ["infiniband", "cxi"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    pub name: String,
    /// The kernel's driver. It is empty for a device that is only software.
    pub driver: String,
    pub numa_node: Option<u32>,
}

impl Adapter {
    /// Those of this host, by name. On a host without any, it takes two system calls.
    pub fn all() -> Vec<Adapter> {
        Adapter::under(Path::new("/sys/class"))
    }

    fn under(classes: &Path) -> Vec<Adapter> {
        let mut adapters = Vec::new();
        for class in CLASSES {
            for entry in fs::read_dir(classes.join(class)).into_iter().flatten().flatten() {
                let device = entry.path().join("device");
                let driver = fs::read_link(device.join("driver")).unwrap_or_default();
                adapters.push(Adapter {
                    name: entry.file_name().to_string_lossy().into(),
                    driver: driver.file_name().unwrap_or_default().to_string_lossy().into(),
                    numa_node: fs::read_to_string(device.join("numa_node")).unwrap_or_default().trim().parse().ok(),
                });
            }
        }
        adapters.sort_by(|one, other| one.name.cmp(&other.name));
        adapters
    }

    /// Whether a library's name for a device, such as `mlx5_0:1` or `rdmap0s6-rdm`, means this adapter.
    pub(crate) fn is_called(&self, device: &str) -> bool {
        device.strip_prefix(&self.name).is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '-']))
    }
}

/// The index of the device that a rank should take: one in its NUMA node if there is any. Ranks take them in turn.
pub(crate) fn nearest(devices: &[&str], adapters: &[Adapter], numa_node: Option<u32>, local_index: u32) -> usize {
    let mut near = Vec::new();
    for (index, device) in devices.iter().enumerate() {
        let is_near = |adapter: &Adapter| adapter.is_called(device) && adapter.numa_node == numa_node;
        if numa_node.is_some() && adapters.iter().any(is_near) {
            near.push(index);
        }
    }
    let turn = local_index as usize;
    if near.is_empty() { turn % devices.len() } else { near[turn % near.len()] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host() -> Vec<Adapter> {
        let classes = tempfile::tempdir().unwrap();
        for (path, node) in
            [("infiniband/mlx5_10", "1"), ("infiniband/mlx5_1", "0"), ("infiniband/mlx5_2", "1"), ("cxi/cxi0", "-1")]
        {
            let device = classes.path().join(path).join("device");
            fs::create_dir_all(&device).unwrap();
            fs::write(device.join("numa_node"), format!("{node}\n")).unwrap();
            std::os::unix::fs::symlink("../drivers/some_core", device.join("driver")).unwrap();
        }
        Adapter::under(classes.path())
    }

    #[test]
    fn adapters_are_listed_with_their_drivers_and_nodes() {
        let show = |adapter: Adapter| format!("{} {} {:?}", adapter.name, adapter.driver, adapter.numa_node);
        let found = Vec::from_iter(host().into_iter().map(show));
        assert_eq!(found[..2], ["cxi0 some_core None", "mlx5_1 some_core Some(0)"]);
        assert_eq!(found.len(), 4);
    }

    #[test]
    fn ranks_take_turns_on_the_adapters_of_their_numa_node() {
        let devices = ["mlx5_1", "mlx5_10-rdm", "mlx5_2:1"];
        let adapters = host();
        let choices = |node| Vec::from_iter((0..4).map(|rank| nearest(&devices, &adapters, node, rank)));
        assert_eq!(choices(Some(0)), [0, 0, 0, 0]);
        assert_eq!(choices(Some(1)), [1, 2, 1, 2]);
        assert_eq!(choices(Some(2)), [0, 1, 2, 0]);
        assert_eq!(choices(None), [0, 1, 2, 0]);
    }
}
