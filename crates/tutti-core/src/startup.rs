//! Makes the engine of a process, and lets the other ranks reach it.

use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_boot::Launch;
use tutti_coll::ProcessContext;
use tutti_engine::{Engine, Leftovers, Setup, TransportKind};
use tutti_mem::DeviceLimits;
use tutti_settings::Settings;
use tutti_shm::{Locality, Segment};
use tutti_sys::{Lock, topology};
use tutti_vendor::gpu;

use crate::faults::Faults;
use crate::resolver::Resolver;

pub(crate) fn start_engine(
    launch: &'static Launch,
    mut settings: Settings,
    leftovers: Leftovers,
) -> Result<(ProcessContext, Arc<Resolver>)> {
    crate::encryption::restrict(&mut settings)?;
    let map = launch.map();
    let local_size = map.local_size(map.node_of(launch.rank()));
    let local_index = map.local_index(launch.rank());
    let segment = Segment::open(launch.segment()?, local_size)
        .map_err(|cause| error!(NoMem, "cannot map this host's shared memory: {cause}"))?;
    if let Some(native) = launch.native() {
        tutti_shm::allow_peer_copies(native.agent_pid);
    }
    let shares_memory = settings.btl.allows("sm");
    let needs_network = map.nodes() > 1 || !shares_memory && map.size() > 1;
    let network = needs_network.then(|| choose_network(&settings)).transpose()?;
    let faults = Arc::new(Faults::new(segment.deaths()));
    let resolver = Arc::new(Resolver {
        launch,
        shares_memory,
        network,
        contacts: Lock::default(),
        refusal: Lock::default(),
        faults,
    });
    let is_oversubscribed = local_size > launch.usable_cpus();
    // A memory checker cannot see a peer's writes, and a dead peer would never finish its share.
    let is_checked = std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload"));
    let setup = Setup {
        me: launch.job().process(launch.rank()),
        job_size: map.size(),
        segment,
        local_index,
        locality: locality(local_size),
        is_oversubscribed,
        shares_copies: !is_oversubscribed && !is_checked && !settings.mpi_ft_enable,
        resolver: resolver.clone(),
        events: resolver.clone(),
        settings,
    };
    let process = ProcessContext::new(Engine::new(setup, leftovers.messages), map.clone())?;
    launch.enter();
    if is_oversubscribed {
        // The kernel is slow to even out processes that keep yielding. Neighbours should run at the same time.
        tutti_boot::start_on_cpu(local_index as usize);
    }
    match network {
        Some(TransportKind::Tcp) => launch.publish_address(process.engine.listen()?.to_string().as_bytes())?,
        Some(TransportKind::Ofi) => launch.publish_address(&process.engine.open_ofi(leftovers.ofi)?)?,
        Some(TransportKind::Shm) | None => {}
    }
    Ok((process, resolver))
}

pub(crate) fn start_gpu_support(settings: &Settings) -> Option<gpu::Support> {
    let limits = DeviceLimits { pinned_bytes: settings.mpi_gpu_pool_size, imports: settings.mpi_gpu_ipc_cache };
    let options = gpu::Options { limits, waits_for_default_stream: settings.mpi_gpu_default_stream_sync };
    settings.mpi_gpu_support.then(|| gpu::Support::start(options))
}

/// libfabric is chosen when it is named, or when there is hardware that only it can use.
fn choose_network(settings: &Settings) -> Result<TransportKind> {
    let btl = &settings.btl;
    if btl.requests("ofi") && !btl.allows("tcp") || btl.allows("ofi") && tutti_engine::has_fabric_hardware() {
        Ok(TransportKind::Ofi)
    } else if btl.allows("tcp") {
        Ok(TransportKind::Tcp)
    } else {
        Err(error!(Other, "the setting btl allows no way to the other ranks; add sm, tcp or ofi"))
    }
}

/// It is looked up only where memory or collectives depend on it.
fn locality(local_size: u32) -> Locality {
    let has_numa = local_size > 1 && topology::numa_nodes(topology::SYSFS.as_ref()).len() > 1;
    if !has_numa && local_size <= tutti_coll::FLAT_ON_HOST {
        return Locality::default();
    }
    let own = topology::Locality::own();
    let narrow = |number: Option<u32>| number.and_then(|number| number.try_into().ok());
    Locality { numa_node: narrow(own.numa_node).filter(|_| has_numa), cache: narrow(own.cache) }
}
