//! Binds an operation to a datatype.

use std::fmt;
use std::sync::Arc;

use tutti_base::{Error, Result, error};
use tutti_mem::{Span, View};

use super::kernel::{self, Kernel};
use super::op::Op;
use super::rules;
use super::user::{User, UserOp};
use crate::basic::Basic;
use crate::datatype::Datatype;

/// An operation, bound to a datatype.
#[derive(Clone)]
pub struct Reducer {
    method: Method,
    unit: usize,
    commutative: bool,
    names: Option<(Op, Basic)>,
}

#[derive(Clone)]
enum Method {
    Predefined(Kernel),
    User(Arc<User>),
}

impl Reducer {
    /// Fails unless `datatype` consists of one predefined type for which `op` is defined.
    #[inline]
    pub fn new(op: Op, datatype: &Datatype) -> Result<Reducer> {
        let basic = datatype.uniform();
        let kernel = match basic.and_then(|basic| rules::kernel(op, basic)) {
            Some(kernel) => kernel,
            None => typeless(op, datatype)?,
        };
        let unit = basic.map_or(1, Basic::size).max(1);
        let names = basic.map(|basic| (op, basic));
        Ok(Reducer { method: Method::Predefined(kernel), unit, commutative: op.commutative(), names })
    }

    /// An operation of the user's, which will be given items of `datatype`.
    pub fn user(op: Arc<dyn UserOp>, commutative: bool, datatype: &Datatype) -> Reducer {
        let method = Method::User(Arc::new(User { op, datatype: datatype.clone() }));
        Reducer { method, unit: datatype.size().max(1), commutative, names: None }
    }

    /// Packed bytes of the smallest piece that may be reduced alone. It is never 0.
    #[inline]
    pub fn unit(&self) -> usize {
        self.unit
    }

    #[inline]
    pub fn commutative(&self) -> bool {
        self.commutative
    }

    /// The operation and the type, if both are predefined.
    #[inline]
    pub fn names(&self) -> Option<(Op, Basic)> {
        self.names
    }

    /// Whether applying it runs the user's code.
    #[inline]
    pub fn is_user(&self) -> bool {
        matches!(self.method, Method::User(_))
    }

    /// Sets `out` to `left` op `right`: packed bytes, equal in length, whole units, and aligned or not.
    ///
    /// `out` may be exactly the memory of `left` or of `right`. `MPI_REPLACE` gives `left`, and `MPI_NO_OP` gives
    /// `right`, so a window's data goes on the right.
    #[inline]
    pub fn apply(&self, left: View, right: View, out: Span) {
        assert!(left.len() == out.len() && right.len() == out.len(), "the operands of a reduction differ in length");
        match &self.method {
            // SAFETY: all three are that long.
            Method::Predefined(kernel) => unsafe { kernel(left.as_ptr(), right.as_ptr(), out.as_ptr(), out.len()) },
            Method::User(user) => user.apply(left, right, out),
        }
    }
}

/// The kernel for the cases that need no arithmetic.
#[inline(never)]
fn typeless(op: Op, datatype: &Datatype) -> Result<Kernel> {
    match op {
        Op::Replace => Ok(kernel::take_left),
        Op::NoOp => Ok(kernel::take_right),
        _ if datatype.size() == 0 => Ok(kernel::take_right),
        _ => Err(undefined(op, datatype.uniform())),
    }
}

#[cold]
fn undefined(op: Op, basic: Option<Basic>) -> Error {
    match basic {
        Some(basic) => error!(Op, "{} is not defined for {}", op.name(), basic.name()),
        None => error!(Op, "{} is not defined for a datatype of mixed types; use MPI_Op_create", op.name()),
    }
}

impl fmt::Debug for Reducer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Reducer({}, unit {})", if self.is_user() { "user" } else { "predefined" }, self.unit)
    }
}
