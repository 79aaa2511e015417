//! The table of libraries for RDMA networks.

use crate::rdma::{Provider, Wishes};
use crate::{fabric, ucx};

pub struct RdmaLibrary {
    /// Its name in the setting `btl`.
    pub name: &'static str,
    pub title: &'static str,
    /// The kernel drivers of the adapters whose makers support this library. On a host with one, it is tried first.
    pub drivers: &'static [&'static str],
    pub open: fn(&Wishes) -> Result<Box<dyn Provider>, String>,
}

/// On other hosts, they are tried in this order.
pub static RDMA_LIBRARIES: [RdmaLibrary; 2] = [
    RdmaLibrary { name: "ucx", title: "UCX", drivers: &["mlx5_core"], open: ucx::open },
    RdmaLibrary {
        name: "ofi",
        title: "libfabric",
        drivers: &["cxi_ss1", "cxi_core", "efa", "hfi1"],
        open: fabric::open,
    },
];
