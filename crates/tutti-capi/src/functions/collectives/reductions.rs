//! Collectives that combine data.

use tutti_base::Result;
use tutti_core::{Collective, Reduction, Root};
use tutti_datatype::{Basic, Buffer, Datatype, Op, Reducer};

use super::common::{Role, check_aliasing, run};
use crate::argument::Rank;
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
    root: Rank,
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
    let send = Operand::new(send, count).only_if(role.has_own_block);
    let receive = Operand::new(receive, count).only_if(role.is_root);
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
    let reduction = reduction(Operand::new(send, count), Operand::new(receive, count), datatype, op, &comm)?;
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
    let reduction = reduction(Operand::new(send, count), Operand::new(receive, count), datatype, op, &comm)?;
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
    check_aliasing(send.aliases(receive) && count.0 > 0, send.abi())?;
    comm.check_intra()?;
    let receive = Operand::new(receive, count).only_if(comm.rank() > 0 || send.is_in_place());
    let reduction = reduction(Operand::new(send, count), receive, datatype, op, &comm)?;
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
    let reduction = reduction(Operand::new(send, total), Operand::new(receive, own), datatype, op, &comm)?;
    let lengths = counts.iter().map(|count| count.0 * datatype.size()).collect();
    run(Collective::ReduceScatter(reduction, lengths), comm, form)
}

/// The input or the output of a reduction.
#[derive(Clone, Copy)]
struct Operand {
    start: UntypedBuffer,
    /// `None` if the buffer is ignored on this process.
    count: Option<Count>,
}

impl Operand {
    #[inline(always)]
    fn new(start: UntypedBuffer, count: Count) -> Operand {
        Operand { start, count: Some(count) }
    }

    #[inline(always)]
    fn only_if(self, is_significant: bool) -> Operand {
        Operand { start: self.start, count: if is_significant { self.count } else { None } }
    }

    fn has_items(self) -> bool {
        self.count.is_some_and(|count| count.0 > 0)
    }

    #[inline(always)]
    unsafe fn buffer(self, datatype: &Datatype) -> Result<Buffer> {
        match self.count {
            Some(count) => self.start.typed(count, datatype),
            None => Ok(Buffer::EMPTY),
        }
    }
}

#[inline(always)]
unsafe fn reduction(
    send: Operand,
    receive: Operand,
    datatype: Committed,
    op: &OpObject,
    comm: &CommObject,
) -> Result<Reduction> {
    let reducer = op.reducer(datatype, send.start.abi())?;
    if send.start.is_in_place() && receive.count.is_some() && !comm.is_inter() {
        // The receive buffer holds all the input, though the result may be shorter.
        let whole = Operand { start: receive.start, count: send.count };
        return Ok(Reduction { send: None, receive: whole.buffer(&datatype)?, reducer });
    }
    if send.start.aliases(receive.start) {
        check_aliasing(send.has_items() && receive.has_items() && datatype.size() > 0, send.start.abi())?;
    }
    Ok(Reduction { send: Some(send.buffer(&datatype)?), receive: receive.buffer(&datatype)?, reducer })
}
