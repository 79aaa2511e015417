//! The component `ucc`, which hands blocking collectives to the UCC library.

use tutti_base::{Result, error};
use tutti_datatype::{Basic, Op, Reducer};
use tutti_mem::Region;
use tutti_vendor::{UccCall, UccTeam};

use crate::call::Operands;
use crate::collective::{Blocks, Collective, Kind};
use crate::port::{Port, until};
use crate::site::say;
use crate::team::CollectiveGroup;

/// UCC cannot wake a sleeper, so whoever waits for it must never fall asleep.
fn stay_awake(team: &CollectiveGroup) {
    team.process().engine.note_progress(0);
    std::thread::yield_now();
}

/// Every member gets a team of UCC's, or none does.
pub(crate) async fn negotiate(team: &CollectiveGroup) -> Result<Option<UccTeam>> {
    let site = team.process();
    let ucc = site.ucc.get_or_init(|| {
        let path = &site.settings().coll_ucc_library;
        tutti_vendor::Ucc::open(path)
            .inspect_err(|cause| {
                if site.me().rank() == 0 {
                    say(&format!("warning: going on without UCC: {cause}; coll_ucc_library gives its path"));
                }
            })
            .ok()
    });
    let (true, Some(ucc)) = (team.vote(ucc.is_some()).await?, ucc.clone()) else { return Ok(None) };
    let gather = async |mine: Region, all: Region| {
        let allgather = Collective::Allgather { mine: Some(mine.into()), all: Blocks::Even(all.into()) };
        team.perform(allgather).await.map_err(|error| error.message().to_owned())
    };
    let create = async {
        let made = UccTeam::new(ucc, team.rank(), team.size())?;
        while !made.advance(gather).await? {
            stay_awake(team);
            let mut has_waited = false;
            until(|| std::mem::replace(&mut has_waited, true).then_some(())).await;
        }
        Ok::<_, String>(made)
    };
    let made = create.await.ok();
    Ok(team.vote(made.is_some()).await?.then_some(made).flatten())
}

/// UCC's numbers for a reduction's operation and type.
fn arithmetic(reducer: &Reducer) -> Option<(usize, usize)> {
    use Basic::*;
    let (op, basic) = reducer.names()?;
    let datatype = match basic {
        Int | Int32 | Integer | Integer4 => UccCall::INT32,
        Long | LongLong | Int64 | Integer8 => UccCall::INT64,
        Unsigned | Uint32 => UccCall::UINT32,
        UnsignedLong | UnsignedLongLong | Uint64 => UccCall::UINT64,
        Float | Real => UccCall::FLOAT32,
        Double | DoublePrecision => UccCall::FLOAT64,
        _ => return None,
    };
    Some(([Op::Sum, Op::Prod, Op::Max, Op::Min].iter().position(|it| *it == op)?, datatype))
}

pub(crate) fn translate(it: &Operands) -> Option<UccCall> {
    let kind = match it.kind {
        Kind::Barrier => UccCall::BARRIER,
        _ if it.parts.start(1) == 0 => return None,
        Kind::Allgather => UccCall::ALLGATHER,
        Kind::Allreduce => UccCall::ALLREDUCE,
        Kind::Alltoall => UccCall::ALLTOALL,
        Kind::Bcast => UccCall::BCAST,
        Kind::Reduce => UccCall::REDUCE,
        _ => return None,
    };
    let ((op, datatype), unit) =
        it.reducer.as_ref().map_or(Some(((0, 0), 1)), |it| Some((arithmetic(it)?, it.unit())))?;
    let offset = it.send.view().as_ptr().addr().wrapping_sub(it.receive.view().as_ptr().addr());
    let room = if it.kind == Kind::Reduce { it.send.len() } else { it.receive.len() };
    let (source, destination) = ((it.send.clone(), it.send.len() / unit), (it.receive.clone(), room / unit));
    Some(UccCall {
        kind,
        source,
        destination,
        datatype,
        op,
        root: it.root,
        in_place: it.kind != Kind::Bcast && offset < it.receive.len(),
    })
}

pub(crate) async fn run(port: Port<'_>, it: &Operands) -> Result {
    let (team, failure) =
        (port.team.offload.get().expect("the call was planned for it"), |cause| error!(Other, "UCC: {cause}"));
    let mut call = translate(it).expect("the call was planned for it");
    call.in_place &= it.kind != Kind::Reduce || it.root == port.team.rank();
    let request = team.start(call).map_err(failure)?;
    let request = request
        .ok_or_else(|| error!(Other, "UCC has no algorithm for this call; check UCC_TLS, or use `--mca coll ^ucc`"))?;
    until(|| request.poll().ok_or_else(|| stay_awake(port.team)).ok()).await.map_err(failure)
}
