//! What Tutti needs of another launcher.

use std::collections::HashMap;

use tutti_base::{Result, error};

use crate::map::RankMap;

/// A launcher's store of keys and values.
pub(crate) trait Store: Send + Sync {
    /// Publishes a value, and waits until all ranks have done so. A key can be set only once.
    fn exchange(&self, key: &str, value: &[u8]) -> Result;
    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>>;
    fn abort(&self, status: u8);
    fn finalize(&self);
    /// Whether it can still be used after [`Store::finalize`].
    fn can_reconnect(&self) -> bool;
}

/// Has each rank say where it is, if the launcher does not.
pub(super) fn exchange_hosts(store: &dyn Store, size: u32) -> Result<RankMap> {
    store.exchange("tutti-name", rustix::system::uname().nodename().to_bytes_with_nul())?;
    let mut node_of_host = HashMap::new();
    let mut nodes = Vec::new();
    for rank in 0..size {
        let next_node = node_of_host.len() as u32;
        nodes.push(*node_of_host.entry(store.get(rank, "tutti-name")?).or_insert(next_node));
    }
    RankMap::from_nodes(&nodes).ok_or_else(|| error!(Other, "the launcher says that the job has {size} ranks"))
}

pub(super) fn number_in_variable(name: &str) -> Option<u32> {
    std::env::var(name).ok()?.parse().ok()
}
