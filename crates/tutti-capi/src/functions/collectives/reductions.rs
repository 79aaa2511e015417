//! Collectives that combine data.

use tutti_base::Result;
use tutti_core::{Collective, Reduction, Root};
use tutti_datatype::{Basic, Buffer, Datatype, Op, Reducer};

use super::common::{Role, check_aliasing, run};
use crate::argument::{Count, Lazy, UnboundedArray, UntypedBuffer};
use crate::handle::WithHandle;
use crate::objects::{CommObject, Committed, Form, OpObject};

type Comm<'a> = WithHandle<'a, CommObject>;

#[inline(always)]
pub unsafe fn reduce(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    count: Lazy<Count>,
    datatype: Lazy<Committed>,
    op: Lazy<&OpObject>,
    root: i32,
    comm: Comm,
    form: Form,
) -> Result {
    let root = comm.root(root)?;
    if root == Root::Beside {
        let reducer = Reducer::new(Op::Bor, &Basic::Byte.into())?;
        return run(Collective::Reduce(Reduction { send: None, receive: Buffer::EMPTY, reducer }, root), comm, form);
    }
    let role = Role::of(&comm, root);
    let count = count.get()?;
    let send = if role.has_own_block { Some(Operand::new(send, count)) } else { None };
    let receive = if role.is_root { Some(Operand::new(receive, count)) } else { None };
    let reduction = reduction(send, receive, datatype.get()?, op.get()?, &comm)?;
    run(Collective::Reduce(reduction, root), comm, form)
}

#[inline(always)]
pub unsafe fn allreduce(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Comm,
    form: Form,
) -> Result {
    let reduction =
        reduction(Some(Operand::new(send, count)), Some(Operand::new(receive, count)), datatype, op, &comm)?;
    run(Collective::Allreduce(reduction), comm, form)
}

#[inline(always)]
pub unsafe fn scan(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Comm,
    form: Form,
) -> Result {
    comm.check_intra()?;
    let reduction =
        reduction(Some(Operand::new(send, count)), Some(Operand::new(receive, count)), datatype, op, &comm)?;
    run(Collective::Scan(reduction), comm, form)
}

#[inline(always)]
pub unsafe fn exscan(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Comm,
    form: Form,
) -> Result {
    check_aliasing(send.aliases(receive) && count.0 > 0)?;
    comm.check_intra()?;
    let receive = if comm.rank() > 0 || send.is_in_place() { Some(Operand::new(receive, count)) } else { None };
    let reduction = reduction(Some(Operand::new(send, count)), receive, datatype, op, &comm)?;
    run(Collective::Exscan(reduction), comm, form)
}

pub unsafe fn reduce_scatter(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    counts: UnboundedArray<Count>,
    datatype: Committed,
    op: &OpObject,
    comm: Comm,
    form: Form,
) -> Result {
    reduce_and_scatter(send, receive, counts.to_vec(comm.size() as usize)?, datatype, op, comm, form)
}

pub unsafe fn reduce_scatter_block(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    count: Count,
    datatype: Committed,
    op: &OpObject,
    comm: Comm,
    form: Form,
) -> Result {
    reduce_and_scatter(send, receive, vec![count; comm.size() as usize], datatype, op, comm, form)
}

unsafe fn reduce_and_scatter(
    send: UntypedBuffer,
    receive: UntypedBuffer,
    counts: Vec<Count>,
    datatype: Committed,
    op: &OpObject,
    comm: Comm,
    form: Form,
) -> Result {
    let total = Count(counts.iter().map(|count| count.0).fold(0, usize::saturating_add));
    let own = counts[comm.rank() as usize];
    let reduction = reduction(Some(Operand::new(send, total)), Some(Operand::new(receive, own)), datatype, op, &comm)?;
    let lengths = counts.iter().map(|count| count.0 * datatype.size()).collect();
    run(Collective::ReduceScatter(reduction, lengths), comm, form)
}

/// A buffer that is significant on this process.
#[derive(Clone, Copy)]
struct Operand {
    start: UntypedBuffer,
    count: Count,
}

impl Operand {
    fn new(start: UntypedBuffer, count: Count) -> Operand {
        Operand { start, count }
    }
}

#[inline(always)]
unsafe fn buffer_of(operand: Option<Operand>, datatype: &Datatype) -> Result<Buffer> {
    match operand {
        Some(operand) => operand.start.typed(operand.count, datatype),
        None => Ok(Buffer::EMPTY),
    }
}

#[inline(always)]
unsafe fn reduction(
    send: Option<Operand>,
    receive: Option<Operand>,
    datatype: Committed,
    op: &OpObject,
    comm: &CommObject,
) -> Result<Reduction> {
    let reducer = op.reducer(datatype)?;
    if let (Some(send), Some(receive)) = (send, receive)
        && send.start.is_in_place()
        && !comm.is_inter()
    {
        // The receive buffer holds all the input, though the result may be shorter.
        return Ok(Reduction { send: None, receive: receive.start.typed(send.count, &datatype)?, reducer });
    }
    let input = buffer_of(send, &datatype)?;
    let output = buffer_of(receive, &datatype)?;
    if let (Some(send), Some(receive)) = (send, receive) {
        check_aliasing(send.start.aliases(receive.start) && !input.is_empty() && !output.is_empty())?;
    }
    Ok(Reduction { send: Some(input), receive: output, reducer })
}
