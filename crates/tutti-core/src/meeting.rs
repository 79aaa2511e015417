//! The first collective of a group whose members may need networks. It finds out what they have in common.

use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Result;
use tutti_coll::CollectiveGroup;
use tutti_datatype::Op;
use tutti_engine::say;

use crate::internal_messages::allreduce;
use crate::runtime::Runtime;

/// Whether members of this job talk through a network. All of them give the same answer.
pub(crate) fn needs_network(runtime: &Runtime, members: &CollectiveGroup) -> bool {
    let group = members.group();
    let is_spread = !runtime.resolver.shares_memory && group.size() > 1 || !runtime.process.hosts(group);
    is_spread && group.processes().all(|process| process.job() == runtime.launch.job())
}

/// Has one member say why TCP stands in for RDMA, if it does. Says whether the group's networks can serve all lanes.
pub(crate) async fn compare_networks(runtime: &Runtime, members: &CollectiveGroup) -> Result<bool> {
    let engine = runtime.engine();
    let settings = runtime.process.settings();
    let trouble = runtime.resolver.trouble.as_deref();
    let fingerprint = engine.rdma_fingerprint().unwrap_or(0);
    // The greatest of these is that of the lowest rank for which the claim holds.
    let mark = !u64::from(members.rank());
    let claim = |holds: bool| if holds { mark } else { 0 };
    let has_threads = runtime.watch.threaded.load(Relaxed);
    // Members of a group that loses a rank here could come to different ends.
    let refuses_lanes = !settings.btl_rdma_lanes || settings.mpi_ft_enable;
    let mine = [
        fingerprint,
        !fingerprint,
        claim(trouble.is_some()),
        claim(fingerprint == 0),
        has_threads.into(),
        refuses_lanes.into(),
    ];
    let [greatest, inverted_least, troubled, lacking, threads, refusals] = allreduce(members, Op::Max, mine).await?;

    let rank = runtime.launch.rank();
    if let Some(trouble) = trouble.filter(|_| troubled == mark) {
        warn(&format!("rank {rank} cannot use RDMA. {trouble}"));
    }
    if greatest != !inverted_least {
        if troubled == 0 && lacking == mark {
            warn(&format!("other ranks use RDMA, but rank {rank} has no adapter, or settings that rule it out"));
        } else if lacking == 0 && members.rank() == 0 {
            warn("the ranks have opened different RDMA libraries or providers; `--mca btl_base_verbose 1` shows which");
        }
        return Ok(false);
    }
    if greatest == 0 {
        return Ok(false);
    }
    // Had the ranks been on separate fabrics, some message of the first round would have had to cross between them.
    let fallback = engine.rdma_fallback();
    let [fallen_back] = allreduce(members, Op::Max, [claim(fallback.is_some())]).await?;
    if let Some(fallback) = fallback.filter(|_| fallen_back == mark) {
        warn(&fallback);
    }
    Ok(fallen_back == 0 && threads != 0 && refusals == 0)
}

fn warn(cause: &str) {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| say(&format!("warning: {cause}. TCP takes over; `--mca btl self,sm,tcp` asks for that")));
}
