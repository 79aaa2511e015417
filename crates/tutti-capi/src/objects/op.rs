//! Reduction operations.

use std::sync::Arc;

use tutti_base::{Result, ensure, error};
use tutti_datatype::{Op, Reducer, UserOp};

use super::counted::Reference;
use super::datatype::{Committed, DatatypeObject};
use crate::abi::Abi;
use crate::argument::Width;
use crate::argument::callback::Reduce;
use crate::constant;
use crate::handle::{Handle, Object, kind, table_of};

#[derive(Clone, Copy)]
pub enum OpObject {
    Predefined(Op),
    User { function: Reduce, width: Width, is_commutative: bool },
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
    pub fn reducer(&self, datatype: Committed, abi: Abi) -> Result<Reducer> {
        match *self {
            OpObject::Predefined(op) if op.commutative() && datatype.handle() != constant::BYTE => {
                Reducer::new(op, &datatype)
            }
            _ => self.unusual_reducer(datatype, abi),
        }
    }

    #[inline(never)]
    fn unusual_reducer(&self, datatype: Committed, abi: Abi) -> Result<Reducer> {
        match *self {
            OpObject::Predefined(op) if op.commutative() => {
                let is_defined =
                    matches!(op, Op::Band | Op::Bor | Op::Bxor) || abi.description().allows_byte_arithmetic;
                ensure!(is_defined, Op, "{} is not defined for MPI_BYTE; use MPI_UINT8_T", op.name());
                Reducer::new(op, &datatype)
            }
            OpObject::Predefined(op) => Err(error!(Op, "{} is only for one-sided calls", op.name())),
            OpObject::User { function, width, is_commutative } => {
                let user = UserFunction {
                    function,
                    largest_count: if width == Width::Int { i32::MAX as usize } else { usize::MAX },
                    datatype: Reference::new(datatype.0),
                    extent: datatype.extent(),
                };
                Ok(Reducer::user(Arc::new(user), is_commutative, &datatype))
            }
        }
    }

    /// The operation as a one-sided call takes it.
    #[inline]
    pub fn for_window(&self) -> Result<Op> {
        match *self {
            OpObject::Predefined(op) => Ok(op),
            OpObject::User { .. } => Err(error!(Op, "one-sided calls take only predefined operations")),
        }
    }
}

/// A function of the program's, and the datatype that it is to see.
struct UserFunction {
    function: Reduce,
    largest_count: usize,
    datatype: Reference<DatatypeObject>,
    extent: isize,
}

impl UserOp for UserFunction {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        let datatype = self.datatype.handle();
        for first in (0..count).step_by(self.largest_count) {
            let offset = self.extent.wrapping_mul(first as isize);
            let items = self.largest_count.min(count - first);
            // SAFETY: these are some of the items that the caller promises.
            unsafe {
                self.function.call(input.wrapping_offset(offset), inout.wrapping_offset(offset), items, datatype)
            };
        }
    }
}
