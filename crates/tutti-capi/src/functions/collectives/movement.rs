//! Collectives that move data as it is. One generic body serves both `MPI_Gather` and `MPI_Gatherv`, and so on.

use tutti_base::{Instrument, Result, ensure};
use tutti_check::Site;
use tutti_check::findings::{Mistake, report_once};
use tutti_core::{Blocks, Collective, Root};
use tutti_datatype::Buffer;

use super::common::{Role, check_aliasing, run};
use crate::argument::Rank;
use crate::handle::WithHandle;
use crate::objects::{CommObject, Form, LazyBuffer, MixedBlocks, RankBlocks, VaryingBlocks};

type Comm<'a> = WithHandle<'a, CommObject>;

#[inline(always)]
pub fn barrier(comm: Comm, form: Form) -> Result {
    run(Collective::Barrier, comm, form)
}

#[inline(always)]
pub unsafe fn bcast(buffer: LazyBuffer, root: Rank, comm: Comm, form: Form) -> Result {
    let root = comm.root(root)?;
    let data = if root == Root::Beside { Buffer::EMPTY } else { buffer.get()? };
    run(Collective::Bcast { data, root }, comm, form)
}

#[inline(always)]
pub unsafe fn gather(send: LazyBuffer, receive: LazyBuffer, root: Rank, comm: Comm, form: Form) -> Result {
    gather_blocks(send, receive, root, comm, form)
}

pub unsafe fn gatherv(send: LazyBuffer, receive: VaryingBlocks, root: Rank, comm: Comm, form: Form) -> Result {
    gather_blocks(send, receive, root, comm, form)
}

#[inline(always)]
unsafe fn gather_blocks(send: LazyBuffer, receive: impl RankBlocks, root: Rank, comm: Comm, form: Form) -> Result {
    let root = comm.root(root)?;
    let Sides { mine, all } = sides(send, receive, &comm, Role::of(&comm, root), Flow::Gather, &form)?;
    run(Collective::Gather { mine, all, root }, comm, form)
}

#[inline(always)]
pub unsafe fn scatter(send: LazyBuffer, receive: LazyBuffer, root: Rank, comm: Comm, form: Form) -> Result {
    scatter_blocks(send, receive, root, comm, form)
}

pub unsafe fn scatterv(send: VaryingBlocks, receive: LazyBuffer, root: Rank, comm: Comm, form: Form) -> Result {
    scatter_blocks(send, receive, root, comm, form)
}

#[inline(always)]
unsafe fn scatter_blocks(send: impl RankBlocks, receive: LazyBuffer, root: Rank, comm: Comm, form: Form) -> Result {
    let root = comm.root(root)?;
    let Sides { mine, all } = sides(receive, send, &comm, Role::of(&comm, root), Flow::Scatter, &form)?;
    run(Collective::Scatter { all, mine, root }, comm, form)
}

#[inline(always)]
pub unsafe fn allgather(send: LazyBuffer, receive: LazyBuffer, comm: Comm, form: Form) -> Result {
    allgather_blocks(send, receive, comm, form)
}

pub unsafe fn allgatherv(send: LazyBuffer, receive: VaryingBlocks, comm: Comm, form: Form) -> Result {
    allgather_blocks(send, receive, comm, form)
}

#[inline(always)]
unsafe fn allgather_blocks(send: LazyBuffer, receive: impl RankBlocks, comm: Comm, form: Form) -> Result {
    let role = Role { is_root: true, has_own_block: true };
    let Sides { mine, all } = sides(send, receive, &comm, role, Flow::Gather, &form)?;
    run(Collective::Allgather { mine, all }, comm, form)
}

#[inline(always)]
pub unsafe fn alltoall(send: LazyBuffer, receive: LazyBuffer, comm: Comm, form: Form) -> Result {
    alltoall_blocks(send, receive, comm, form)
}

pub unsafe fn alltoallv(send: VaryingBlocks, receive: VaryingBlocks, comm: Comm, form: Form) -> Result {
    alltoall_blocks(send, receive, comm, form)
}

pub unsafe fn alltoallw(send: MixedBlocks, receive: MixedBlocks, comm: Comm, form: Form) -> Result {
    alltoall_blocks(send, receive, comm, form)
}

#[inline(always)]
unsafe fn alltoall_blocks(send: impl RankBlocks, receive: impl RankBlocks, comm: Comm, form: Form) -> Result {
    let peers = comm.peers().size();
    let is_in_place = send.start().is_in_place() && !comm.is_inter();
    let outgoing = if is_in_place { None } else { Some(send.blocks(peers)?) };
    let incoming = receive.blocks(peers)?;
    let has_same_start = send.start().aliases(receive.start());
    match (&outgoing, &incoming) {
        (Some(Blocks::Even(outgoing)), Blocks::Even(incoming)) if !comm.is_inter() => {
            let sent = outgoing.len();
            let received = incoming.len();
            ensure!(sent == received, Truncate, "this rank sends {sent} bytes, but receives {received}");
            check_aliasing(has_same_start && sent > 0, send.start().abi())?;
        }
        (Some(Blocks::Listed(outgoing)), Blocks::Listed(incoming)) if has_same_start => {
            for (sent, received) in outgoing.iter().zip(incoming) {
                check_aliasing(
                    address_of(sent).is_some() && address_of(sent) == address_of(received),
                    send.start().abi(),
                )?;
            }
        }
        _ => {}
    }
    run(Collective::Alltoall { send: outgoing, receive: incoming }, comm, form)
}

/// Where a buffer starts, if it is contiguous and has data.
#[inline(always)]
fn address_of(buffer: &Buffer) -> Option<usize> {
    let region = buffer.contiguous().filter(|region| !region.is_empty())?;
    Some(region.view().as_ptr().addr())
}

/// Which way this process's own block goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Gather,
    Scatter,
}

/// The buffers of a gather or a scatter on one process.
struct Sides {
    /// `None` if it has no block of its own, or if that is in place.
    mine: Option<Buffer>,
    /// The blocks of all ranks, at a root.
    all: Blocks,
}

#[inline(always)]
unsafe fn sides(
    own_block: LazyBuffer,
    all_blocks: impl RankBlocks,
    comm: &CommObject,
    role: Role,
    flow: Flow,
    form: &Form,
) -> Result<Sides> {
    let sends_to_itself = role.is_root && !comm.is_inter();
    let is_in_place = sends_to_itself && own_block.start.is_in_place();
    let mine = if role.has_own_block && !is_in_place { Some(own_block.get()?) } else { None };
    let all = if role.is_root { all_blocks.blocks(comm.peers().size())? } else { all_blocks.ignored() };
    if sends_to_itself && let Some(own) = &mine {
        let rank = comm.rank() as usize;
        let (len, address) = place_among(&all, rank, comm.size() as usize);
        if own.len() != len {
            copy_unequal(own, &all_blocks.block(rank)?, flow, form)?;
            return Ok(Sides { mine: None, all });
        }
        check_aliasing(
            address.is_some() && address == address_of(own) && own_block.start.is_address(),
            own_block.start.abi(),
        )?;
    }
    Ok(Sides { mine, all })
}

/// The length of a rank's block, and its address if it is contiguous and has data.
#[inline(always)]
fn place_among(all: &Blocks, rank: usize, ranks: usize) -> (usize, Option<usize>) {
    match all {
        Blocks::Even(whole) => {
            let len = whole.len() / ranks;
            (len, address_of(whole).map(|start| start + rank * len))
        }
        Blocks::Listed(list) => (list[rank].len(), address_of(&list[rank])),
    }
}

/// Copies a process's block to itself, after which the call goes on in place. The standard wants both sides equally
/// long, but all other libraries accept a longer receive, and a root that takes none of its data.
#[cold]
fn copy_unequal(own: &Buffer, among_all: &Buffer, flow: Flow, form: &Form) -> Result {
    let source = if flow == Flow::Gather { own } else { among_all };
    let target = if flow == Flow::Gather { among_all } else { own };
    if Instrument::Check.is_on() {
        let message = || format!("this rank gives itself {} bytes, but expects {}", source.len(), target.len());
        report_once(&Site::here(), Mistake::Counts, message);
    }
    if source.is_empty() || (target.is_empty() && flow == Flow::Scatter) {
        return Ok(());
    }
    ensure!(
        source.len() < target.len() && !matches!(form, Form::Persistent(..)),
        Truncate,
        "this rank sends itself {} bytes, but receives {}",
        source.len(),
        target.len()
    );
    target.copy_from(source);
    source.device_status().and(target.device_status())
}
