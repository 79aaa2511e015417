//! Reduction operations.

use crate::prelude::callback::Reduce;
use crate::prelude::*;

pub fn op_create(function: Reduce, commutative: bool, op: Out<OpObject>, width: Width) -> Result {
    op.set(OpObject::User { function, width, commutative })
}

pub fn op_free(op: InOut<Handle<kind::Op>>) -> Result {
    op.take::<OpObject>().map(drop)
}

pub fn op_commutative(op: &OpObject, commutative: Out<bool>) -> Result {
    commutative.set(match *op {
        OpObject::Predefined(op) => op.commutative(),
        OpObject::User { commutative, .. } => commutative,
    })
}

pub fn reduce_local(input: Buf, inout: Buf, count: Count, datatype: Committed, op: &OpObject) -> Result {
    let reducer = op.reducer(datatype)?;
    let (left, right) = (input.typed(count, &datatype)?, inout.typed(count, &datatype)?);
    let aliased = input.address() == inout.address() && !left.is_empty();
    ensure!(!aliased, Buffer, "inbuf and inoutbuf are the same buffer");
    let result = right.packed();
    reducer.apply(left.packed().view(), result.view(), result.span());
    if right.contiguous().is_none() {
        right.unpack(0, result.view());
    }
    Ok(())
}
