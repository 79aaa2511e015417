//! Opens libfabric, and chooses a provider and a device.

use std::path::Path;
use std::sync::Arc;

use tutti_sys::{Library, keeping_signals};

use super::endpoint::FabricEndpoint;
use super::info::Info;
use super::sys::{FI_ATOMIC, Functions};
use crate::rdma::{Description, Endpoint, Provider, Wishes, nearest};

/// They use sockets or shared memory, and `ofi_rxd` emulates remote access on datagrams.
const SOFTWARE: [&str; 7] = ["tcp", "net", "sockets", "udp", "shm", "sm2", "ofi_rxd"];
/// The provider whose adapter has atomics, and the start of that adapter's name. All others emulate them.
const SLINGSHOT: &str = "cxi";

struct FabricProvider {
    info: Arc<Info>,
    description: Description,
}

pub(crate) fn open(wishes: &Wishes) -> Result<Box<dyn Provider>, String> {
    let has_slingshot = wishes.adapters.iter().any(|adapter| adapter.name.starts_with(SLINGSHOT));
    let mut found = keeping_signals(|| {
        // SAFETY: this is the system's libfabric, which may be loaded at any time.
        let library = unsafe { Library::open("libfabric.so.1") }?;
        let functions = Arc::new(Functions::load(&library)?);
        if has_slingshot || wishes.accepts_emulated_atomics {
            let found = Info::find_all(&functions, wishes, FI_ATOMIC)?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Info::find_all(&functions, wishes, 0)
    })?;
    let is_hardware = |info: &Info| match info.provider() {
        "psm3" => wishes.adapters.iter().any(|adapter| adapter.is_called(info.device())),
        layers => !layers.split(';').any(|layer| SOFTWARE.contains(&layer)),
    };
    let has_hardware = found.iter().any(is_hardware);
    if has_hardware || !wishes.accepts_software {
        found.retain(is_hardware);
    } else {
        found.retain(|info| !is_interface(info.device()) || (wishes.allows_interface)(info.device()));
    }
    let Some(best) = found.first().map(|info| info.provider().to_owned()) else {
        let wanted = if wishes.accepts_software { "that reaches the other ranks" } else { "for an adapter" };
        return Err(format!("it has no provider {wanted}; see `fi_info -t FI_EP_RDM`, and FI_PROVIDER"));
    };
    found.retain(|info| info.provider() == best);
    let mut info = if has_hardware { take_nearest(found, wishes) } else { take_best_interface(found) };
    if best == "psm3" || best == "psm2" && std::env::var_os("FI_PSM2_UUID").is_none() {
        info.set_job_key(wishes.job_key);
    }
    // SAFETY: it only gives a number.
    let version = unsafe { (info.functions.fi_version)() };
    let description = Description {
        protocol: format!("{best} {} {}", info.endpoint().protocol, info.endpoint().protocol_version),
        text: format!("version {}.{}, provider {best} on {}", version >> 16, version & 0xffff, info.device()),
        is_hardware: has_hardware,
        has_atomics: info.has_atomics() && (best == SLINGSHOT || wishes.accepts_emulated_atomics),
    };
    Ok(Box::new(FabricProvider { info: Arc::new(info), description }))
}

fn is_interface(device: &str) -> bool {
    !["shm", "sm2"].contains(&device)
}

/// A device is listed once for each of its addresses and modes, the best first.
fn take_nearest(mut found: Vec<Info>, wishes: &Wishes) -> Info {
    let mut devices = Vec::new();
    let mut first_entries = Vec::new();
    for (index, info) in found.iter().enumerate() {
        if !devices.contains(&info.device()) && !info.device().ends_with("-xrc") {
            devices.push(info.device());
            first_entries.push(index);
        }
    }
    if devices.is_empty() {
        return found.swap_remove(0);
    }
    let chosen = first_entries[nearest(&devices, wishes.adapters, wishes.numa_node, wishes.local_index)];
    found.swap_remove(chosen)
}

/// A bridge is most often that of containers, which leads to no other host.
fn take_best_interface(found: Vec<Info>) -> Info {
    let is_bridge = |device: &str| Path::new("/sys/class/net").join(device).join("bridge").exists();
    let best = found.into_iter().min_by_key(|info| (info.device() == "lo", is_bridge(info.device())));
    best.expect("the best provider has an entry")
}

impl Provider for FabricProvider {
    fn description(&self) -> &Description {
        &self.description
    }

    fn open_endpoint(&self) -> Result<Box<dyn Endpoint>, String> {
        match keeping_signals(|| FabricEndpoint::open(self.info.clone())) {
            Ok(endpoint) => Ok(Box::new(endpoint)),
            Err(cause) if self.info.provider() == "verbs;ofi_rxm" => {
                Err(format!("{cause}; the adapter may need shorter queues, as with a smaller FI_UNIVERSE_SIZE"))
            }
            Err(cause) => Err(cause),
        }
    }
}
