//! What every export does around its body: it turns an error into a call of the right error handler.

use crate::codes;
use crate::instrument::{is_profiling, profile};
use crate::prelude::*;

/// Runs a function that returns an error code.
#[inline(always)]
pub fn run(name: &'static str, body: impl FnOnce() -> Result<(), Failure>, owner: impl FnOnce() -> Owner) -> i32 {
    let began = if is_profiling() { profile::now() } else { 0 };
    let result = body();
    if began != 0 {
        profile::record(name, began);
    }
    result.map_or_else(|failure| raise(name, owner(), failure), |()| 0)
}

/// Runs a function that returns a value.
#[inline(always)]
pub fn evaluate<R: Cell, T: ToC<R>>(body: impl FnOnce() -> Result<T>) -> R {
    body().and_then(T::to_c).expect("these functions accept any argument")
}

#[cold]
#[inline(never)]
fn raise(name: &'static str, owner: Owner, failure: Failure) -> i32 {
    // The tool interface has error codes of its own.
    let is_for_tool = matches!(owner, Owner::Caller) && failure.0.code.is_none();
    let code = if is_for_tool { constant::T_ERR_INVALID.get() } else { failure.code() };
    let Details { error, owner: own_owner, .. } = *failure.0;
    let message = format!("{name}: {}", error.message());
    codes::remember(code, &message);
    crate::chapters::tools::events::announce_error(code);
    own_owner.unwrap_or(owner).handle_error(code, &message)
}

/// Whose error handler applies.
#[derive(Clone, Copy)]
pub enum Owner {
    Comm(Handle<kind::Comm>),
    Win(Handle<kind::Win>),
    File(Handle<kind::File>),
    Session(Handle<kind::Session>),
    /// The handler is meant for an object that does not exist.
    Errhandler(Handle<kind::Errhandler>),
    /// No object is concerned.
    Process,
    /// The code is returned, and no handler is called.
    Caller,
}

macro_rules! owners {
    ($($kind:ident)*) => {
        $(impl From<Handle<kind::$kind>> for Owner {
            #[inline(always)]
            fn from(handle: Handle<kind::$kind>) -> Owner {
                Owner::$kind(handle)
            }
        })*
    };
}

owners!(Comm Win File Session Errhandler);

/// An error, and what only the C interface knows about it.
pub struct Failure(Box<Details>);

struct Details {
    error: Error,
    code: Option<i32>,
    owner: Option<Owner>,
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Failure {
        Failure(Box::new(Details { error, code: None, owner: None }))
    }
}

impl Failure {
    /// Fails with the code that one of the program's callbacks returned, unless that is `MPI_SUCCESS`.
    pub fn check_callback(code: i32, callback: &str) -> Result<(), Failure> {
        if code == 0 {
            return Ok(());
        }
        Err(Failure::from(error!(Other, "the {callback} callback returned error code {code}")).with_code(code))
    }

    pub fn code(&self) -> i32 {
        self.0.code.unwrap_or_else(|| codes::of(self.0.error.class()))
    }

    pub fn message(&self) -> &str {
        self.0.error.message()
    }

    /// Returns this code, of the present ABI, in place of the error's class.
    pub fn with_code(mut self, code: i32) -> Failure {
        self.0.code = Some(code);
        self
    }

    pub fn with_owner(mut self, owner: Owner) -> Failure {
        self.0.owner = Some(owner);
        self
    }
}

/// Keeps the code of an unusual case out of its caller, and so out of the way of the usual one.
#[cold]
#[inline(never)]
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}
