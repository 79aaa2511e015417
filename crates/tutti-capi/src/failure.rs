//! A failed call: its error, its code, and whose error handler applies.

use tutti_base::{Error, Result, error};

use crate::abi::Abi;
use crate::codes::{self, Code};
use crate::handle::{Handle, kind};

/// An error, and what only the C interface knows about it.
pub struct Failure(Box<Details>);

struct Details {
    error: Error,
    code: Option<Code>,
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
    pub fn check_callback(code: Code, callback: &str) -> Result<(), Failure> {
        if code.is_success() {
            return Ok(());
        }
        Err(Failure::from(error!(Other, "the {callback} callback returned error code {code}")).with_code(code))
    }

    /// The code that the call returns.
    pub fn code(&self, abi: Abi) -> Code {
        match self.0.code {
            Some(code) => Code::new(code.number_in(abi), abi),
            None => codes::of(self.0.error.class(), abi),
        }
    }

    pub fn into_error(self) -> Error {
        self.0.error
    }

    pub fn has_own_code(&self) -> bool {
        self.0.code.is_some()
    }

    pub fn message(&self) -> &str {
        self.0.error.message()
    }

    /// Who has been named in place of the call's usual owner.
    pub fn owner(&self) -> Option<Owner> {
        self.0.owner
    }

    /// Returns this code in place of the error's class.
    pub fn with_code(mut self, code: Code) -> Failure {
        self.0.code = Some(code);
        self
    }

    pub fn with_owner(mut self, owner: Owner) -> Failure {
        self.0.owner = Some(owner);
        self
    }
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

impl Owner {
    /// Sends an error to this owner's handler.
    pub fn failure(self, error: Error) -> Failure {
        Failure::from(error).with_owner(self)
    }
}

macro_rules! owners {
    ($($kind:ident)*) => {
        $(impl From<Handle<kind::$kind>> for Owner {
            fn from(handle: Handle<kind::$kind>) -> Owner {
                Owner::$kind(handle)
            }
        })*
    };
}

owners!(Comm Win File Session Errhandler);
