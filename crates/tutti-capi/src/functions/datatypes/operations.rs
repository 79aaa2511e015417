//! Reduction operations.

use tutti_base::{Result, ensure};

use crate::argument::callback::Reduce;
use crate::argument::{Count, HandleVariable, Out, UntypedBuffer, Width};
use crate::objects::{Committed, OpObject};

pub fn op_create(function: Reduce, is_commutative: bool, op: Out<OpObject>, width: Width) -> Result {
    op.set(OpObject::User { function, width, is_commutative })
}

pub fn op_free(op: HandleVariable<OpObject>) -> Result {
    op.take()?;
    Ok(())
}

pub fn op_commutative(op: &OpObject, flag: Out<bool>) -> Result {
    match *op {
        OpObject::Predefined(op) => flag.set(op.commutative()),
        OpObject::User { is_commutative, .. } => flag.set(is_commutative),
    }
}

pub unsafe fn reduce_local(
    input: UntypedBuffer,
    inout: UntypedBuffer,
    count: Count,
    datatype: Committed,
    op: &OpObject,
) -> Result {
    let reducer = op.reducer(datatype, input.abi())?;
    let left = input.typed(count, &datatype)?;
    let right = inout.typed(count, &datatype)?;
    ensure!(input.address() != inout.address() || left.is_empty(), Buffer, "inbuf and inoutbuf are the same buffer");
    let result = right.packed();
    reducer.apply(left.packed().view(), result.view(), result.span());
    if right.contiguous().is_none() {
        right.unpack(0, result.view());
    }
    left.device_status().and(right.device_status())
}
