//! The component `ucc`, which hands blocking collectives to the UCC library.

use tutti_base::{Result, error};
use tutti_datatype::{Basic, Op, Reducer};
use tutti_engine::{Engine, until};
use tutti_vendor::{UccCall, UccTeam};

use crate::args::Kind;
use crate::operands::{Operands, Parts};

pub(crate) fn serves(operands: &Operands) -> bool {
    translate(operands, 0).is_some()
}

pub(crate) async fn run(team: &UccTeam, engine: &Engine, me: u32, operands: Operands<'_>) -> Result {
    let failure = |cause| error!(Other, "UCC: {cause}");
    let call = translate(&operands, me).expect("it was selected for this call");
    let Some(request) = team.start(call).map_err(failure)? else {
        return Err(error!(Other, "UCC has no algorithm for this call; check UCC_TLS, or use `--mca coll ^ucc`"));
    };
    let poll = || {
        let result = request.poll();
        if result.is_none() {
            stay_awake(engine);
        }
        result
    };
    until(poll).await.map_err(failure)
}

/// UCC cannot wake a sleeper, so whoever waits for it must never fall asleep.
pub(crate) fn stay_awake(engine: &Engine) {
    engine.note_progress(0);
    std::thread::yield_now();
}

fn translate(operands: &Operands, me: u32) -> Option<UccCall> {
    let Operands { send, receive, root, .. } = *operands;
    let kind = match operands.kind {
        Kind::Barrier => UccCall::BARRIER,
        _ if !matches!(operands.parts, Parts::Even(1..)) => return None,
        Kind::Allgather => UccCall::ALLGATHER,
        Kind::Allreduce => UccCall::ALLREDUCE,
        Kind::Alltoall => UccCall::ALLTOALL,
        Kind::Bcast => UccCall::BCAST,
        Kind::Reduce => UccCall::REDUCE,
        _ => return None,
    };
    let (op, datatype) = operands.reducer.map_or(Some((UccCall::SUM, UccCall::INT8)), arithmetic)?;
    let room = if operands.kind == Kind::Reduce { send.len() } else { receive.len() };
    let may_be_in_place = operands.kind != Kind::Bcast && (operands.kind != Kind::Reduce || me == root);
    Some(UccCall {
        kind,
        source: (send.clone(), send.len() / operands.unit()),
        destination: (receive.clone(), room / operands.unit()),
        datatype,
        op,
        root,
        in_place: may_be_in_place && send.view().overlaps(receive.view()),
    })
}

/// UCC's numbers for a reduction's operation and type.
fn arithmetic(reducer: &Reducer) -> Option<(usize, usize)> {
    let (op, basic) = reducer.names()?;
    let op = match op {
        Op::Sum => UccCall::SUM,
        Op::Prod => UccCall::PROD,
        Op::Max => UccCall::MAX,
        Op::Min => UccCall::MIN,
        _ => return None,
    };
    let datatype = match basic {
        Basic::Int | Basic::Int32 | Basic::Integer | Basic::Integer4 => UccCall::INT32,
        Basic::Long | Basic::LongLong | Basic::Int64 | Basic::Integer8 => UccCall::INT64,
        Basic::Unsigned | Basic::Uint32 => UccCall::UINT32,
        Basic::UnsignedLong | Basic::UnsignedLongLong | Basic::Uint64 => UccCall::UINT64,
        Basic::Float | Basic::Real => UccCall::FLOAT32,
        Basic::Double | Basic::DoublePrecision => UccCall::FLOAT64,
        _ => return None,
    };
    Some((op, datatype))
}
