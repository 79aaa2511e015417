//! Makes the engine of a process, and lets the other ranks reach it.

use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_boot::Launch;
use tutti_coll::ProcessContext;
use tutti_engine::{Engine, Message, Needs, Networks, Setup, trace};
use tutti_mem::DeviceLimits;
use tutti_settings::Settings;
use tutti_shm::{Locality, Segment};
use tutti_sys::{Lock, topology};
use tutti_vendor::gpu;

use crate::faults::Faults;
use crate::resolver::{Resolver, join_addresses};

pub(crate) fn start_engine(
    launch: &'static Launch,
    mut settings: Settings,
    leftovers: Vec<Message>,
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
    let needs = Needs {
        job: launch.job(),
        job_size: map.size(),
        local_index,
        has_remote_peers: map.nodes() > 1,
        has_local_peers: !shares_memory && local_size > 1,
    };
    let networks = (needs.has_remote_peers || needs.has_local_peers).then(|| Networks::open(&settings, &needs));
    let network = networks.as_ref().map(|networks| networks.first_choice()).transpose()?;
    let trouble = networks.as_ref().and_then(|networks| networks.trouble.clone());
    let faults = Arc::new(Faults::new(segment.deaths()));
    let resolver = Arc::new(Resolver {
        launch,
        shares_memory,
        network,
        trouble,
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
    let process = ProcessContext::new(Engine::new(setup, leftovers), map.clone())?;
    launch.enter();
    if is_oversubscribed {
        // The kernel is slow to even out processes that keep yielding. Neighbours should run at the same time.
        tutti_boot::start_on_cpu(local_index as usize);
    }
    if let Some(networks) = networks {
        launch.publish_address(&open_networks(&process.engine, networks)?)?;
    }
    Ok((process, resolver))
}

pub(crate) fn start_gpu_support(settings: &Settings) -> Option<gpu::Support> {
    let limits = DeviceLimits { pinned_bytes: settings.mpi_gpu_pool_size, imports: settings.mpi_gpu_ipc_cache };
    let options = gpu::Options { limits, waits_for_default_stream: settings.mpi_gpu_default_stream_sync };
    settings.mpi_gpu_support.then(|| gpu::Support::start(options))
}

/// Gives the address to publish.
fn open_networks(engine: &Engine, networks: Networks) -> Result<Vec<u8>> {
    for line in &networks.report {
        trace!(engine.config().tracer, Connection, "{line}");
    }
    let rdma = networks.rdma.map(|opened| engine.open_rdma(opened)).unwrap_or_default();
    let tcp = if networks.allows_tcp { engine.listen()?.to_string().into_bytes() } else { Vec::new() };
    Ok(join_addresses(&tcp, &rdma))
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
