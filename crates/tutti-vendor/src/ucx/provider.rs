//! Opens UCX, which chooses the devices itself and prefers those that are near the process.

use std::sync::Arc;

use tutti_sys::keeping_signals;

use super::context::Context;
use super::log::quietly;
use super::worker::Worker;
use crate::rdma::{Description, Endpoint, Provider, Wishes};

/// The beginnings of the names of the transports in which an adapter reads and writes remote memory.
const HARDWARE: [&str; 4] = ["rc_", "dc_", "srd", "ugni_rdma"];
/// The same for those in which it has atomics too. With all others, UCX emulates them.
const WITH_ATOMICS: [&str; 2] = ["rc_mlx5", "dc_mlx5"];

/// UCX's own cache has no bound. And a process talks to itself only to test its device.
const COMMON: [(&str, &str); 2] = [("RCACHE_MAX_REGIONS", "1024"), ("SELF_DEVICES", "")];

/// For UCX's TCP. Newer versions otherwise send even one byte in place, which rules out injection, and cut remote writes
/// into pieces of 8 KiB.
const WITHOUT_ADAPTER: [(&str, &str); 2] = [("ZCOPY_THRESH", "8k"), ("TCP_TX_SEG_SIZE", "64k")];

struct UcxProvider {
    context: Arc<Context>,
    description: Description,
}

pub(crate) fn open(wishes: &Wishes) -> Result<Box<dyn Provider>, String> {
    let needs_atomics =
        wishes.accepts_emulated_atomics || wishes.adapters.iter().any(|adapter| adapter.name.starts_with("mlx5"));
    let tuning = if wishes.adapters.is_empty() { &WITHOUT_ADAPTER[..] } else { &[] };
    let open_with =
        |more| keeping_signals(|| Context::open(&[&COMMON, tuning, &[more]].concat(), wishes.job_size, needs_atomics));
    let mut opened = open_with(("SHM_DEVICES", ""));
    if opened.is_err() && wishes.accepts_software && !wishes.has_remote_peers {
        // Shared memory will do, if that is all that `UCX_TLS` leaves.
        opened = open_with(("MM_ERROR_HANDLING", "y")).or(opened);
    }
    let context = opened?;
    let resources = context.resources();
    let has_any = |starts: &[&str]| resources.iter().any(|name| starts.iter().any(|start| name.starts_with(start)));
    let is_hardware = has_any(&HARDWARE);
    let devices = resources.join(" ");
    if !is_hardware && !wishes.accepts_software {
        return Err(format!("it drives no adapter, only {devices}; see `ucx_info -d`, UCX_TLS and UCX_NET_DEVICES"));
    }
    let description = Description {
        // UCX finds out for each pair whether they have a transport in common.
        protocol: String::new(),
        text: format!("version {} on {devices}", context.version()),
        is_hardware,
        has_atomics: needs_atomics && (wishes.accepts_emulated_atomics || has_any(&WITH_ATOMICS)),
    };
    Ok(Box::new(UcxProvider { context: Arc::new(context), description }))
}

impl Provider for UcxProvider {
    fn description(&self) -> &Description {
        &self.description
    }

    fn open_endpoint(&self) -> Result<Box<dyn Endpoint>, String> {
        let worker = keeping_signals(|| quietly(|| Worker::open(self.context.clone(), self.description.is_hardware)))?;
        Ok(Box::new(worker))
    }
}
