//! Reduction operations.

use std::sync::Arc;

use tutti_datatype::{Op, Reducer, UserOp};

use crate::prelude::callback::Reduce;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub enum OpObject {
    Predefined(Op),
    User { function: Reduce, width: Width, commutative: bool },
}

impl Object for OpObject {
    table_of!(OpObject, Op);

    fn predefined(handle: Handle<kind::Op>) -> Option<OpObject> {
        Op::from_number(handle.id() as usize).map(OpObject::Predefined)
    }
}

impl OpObject {
    /// The operation as a collective applies it. The program may then free both handles.
    #[inline(always)]
    pub fn reducer(&self, datatype: Committed) -> Result<Reducer> {
        match *self {
            OpObject::Predefined(op) if op.commutative() && datatype.0.handle != constant::BYTE => {
                Reducer::new(op, &datatype)
            }
            _ => self.unusual_reducer(datatype),
        }
    }

    #[inline(never)]
    fn unusual_reducer(&self, datatype: Committed) -> Result<Reducer> {
        match *self {
            OpObject::Predefined(op) if op.commutative() => {
                let is_defined = matches!(op, Op::Band | Op::Bor | Op::Bxor) || crate::abi::abi().is_lenient;
                ensure!(is_defined, Op, "{} is not defined for MPI_BYTE; use MPI_UINT8_T", op.name());
                Reducer::new(op, &datatype)
            }
            OpObject::Predefined(op) => Err(error!(Op, "{} is only for one-sided calls", op.name())),
            OpObject::User { function, width, commutative } => {
                let most = if width == Width::Int { i32::MAX as usize } else { usize::MAX };
                let bound = Bound { function, most, datatype: Hold::new(datatype.0), extent: datatype.extent() };
                Ok(Reducer::user(Arc::new(bound), commutative, &datatype))
            }
        }
    }

    /// The operation as a one-sided call takes it.
    #[inline(always)]
    pub fn for_window(&self) -> Result<Op> {
        match *self {
            OpObject::Predefined(op) => Ok(op),
            OpObject::User { .. } => Err(error!(Op, "one-sided calls take only predefined operations")),
        }
    }
}

/// A function of the program's, and the handle that it is to see.
struct Bound {
    function: Reduce,
    /// The largest count that it takes.
    most: usize,
    datatype: Hold<DatatypeObject>,
    extent: isize,
}

impl UserOp for Bound {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        for first in (0..count).step_by(self.most) {
            let offset = self.extent.wrapping_mul(first as isize);
            let (input, inout) = (input.wrapping_offset(offset), inout.wrapping_offset(offset));
            self.function.call(input, inout, &mut self.most.min(count - first), &mut self.datatype.handle().raw().0);
        }
    }
}
