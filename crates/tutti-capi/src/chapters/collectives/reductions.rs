//! Collectives that combine data.

use tutti_core::{Collective, Reduction, Root};
use tutti_datatype::Buffer;

use super::{check_apart, roles};
use crate::prelude::*;

/// A count of `None` says that this process has no such buffer.
#[inline(always)]
fn typed((buf, count): (Buf, Option<Count>), datatype: &Datatype) -> Result<Buffer> {
    if let Some(count) = count { buf.typed(count, datatype) } else { Ok(Buffer::EMPTY) }
}

#[inline(always)]
fn operands(
    send: (Buf, Option<Count>),
    receive: (Buf, Option<Count>),
    datatype: Committed,
    op: &OpObject,
    comm: &CommObject,
) -> Result<Reduction> {
    let reducer = op.reducer(datatype)?;
    if send.0.is_in_place() && receive.1.is_some() && !comm.is_inter() {
        return Ok(Reduction { send: None, receive: typed((receive.0, send.1), &datatype)?, reducer });
    }
    let (input, output) = (typed(send, &datatype)?, typed(receive, &datatype)?);
    check_apart(send.0, receive.0, input.len().min(output.len()))?;
    Ok(Reduction { send: Some(input), receive: output, reducer })
}

#[inline(always)]
pub fn reduce(
    send: Buf,
    receive: Buf,
    count: Lazy<Count>,
    datatype: Lazy<Committed>,
    op: Lazy<&OpObject>,
    root: i32,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    let root = comm.root(root)?;
    if root == Root::Beside {
        let reducer = tutti_datatype::Reducer::new(tutti_datatype::Op::Bor, &tutti_datatype::Basic::Byte.into())?;
        return form.run(comm, Collective::Reduce(Reduction { send: None, receive: Buffer::EMPTY, reducer }, root));
    }
    let ((gets, gives), count) = (roles(&comm, root), count.get()?);
    let operands =
        operands((send, gives.then_some(count)), (receive, gets.then_some(count)), datatype.get()?, op.get()?, &comm)?;
    form.run(comm, Collective::Reduce(operands, root))
}

#[inline(always)]
pub fn allreduce(
    send: Buf,
    receive: Buf,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    form.run(comm, Collective::Allreduce(operands((send, Some(count)), (receive, Some(count)), datatype, op, &comm)?))
}

#[inline(always)]
pub fn scan(
    send: Buf,
    receive: Buf,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    comm.intra()?;
    form.run(comm, Collective::Scan(operands((send, Some(count)), (receive, Some(count)), datatype, op, &comm)?))
}

#[inline(always)]
pub fn exscan(
    send: Buf,
    receive: Buf,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    check_apart(send, receive, count.0)?;
    let room = (comm.intra()?.rank() > 0 || send.is_in_place()).then_some(count);
    form.run(comm, Collective::Exscan(operands((send, Some(count)), (receive, room), datatype, op, &comm)?))
}

fn scatter_sums(
    send: Buf,
    receive: Buf,
    counts: Vec<Count>,
    datatype: Committed,
    op: &OpObject,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    let total = Count(counts.iter().fold(0, |total: usize, count| total.saturating_add(count.0)));
    let operands = operands((send, Some(total)), (receive, Some(counts[comm.rank() as usize])), datatype, op, &comm)?;
    form.run(comm, Collective::ReduceScatter(operands, counts.iter().map(|count| count.0 * datatype.size()).collect()))
}

pub fn reduce_scatter(
    send: Buf,
    receive: Buf,
    counts: Array<Count>,
    datatype: Committed,
    op: &OpObject,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    scatter_sums(send, receive, counts.read(comm.size() as usize)?, datatype, op, comm, form)
}

pub fn reduce_scatter_block(
    send: Buf,
    receive: Buf,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    scatter_sums(send, receive, vec![count; comm.size() as usize], datatype, op, comm, form)
}
