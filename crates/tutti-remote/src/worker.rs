//! What a running function can ask of its place.

use std::any::{Any, type_name};

use tutti::{Comm, Result};

use crate::context::Context;
use crate::error::failure;

/// The place at which a function runs. See [`Function::with_worker`](crate::Function::with_worker).
pub struct Worker<'a> {
    pub(crate) context: &'a Context,
    pub(crate) states: &'a [Box<dyn Any + Send + Sync>],
    pub(crate) comm: Option<&'a Comm>,
    pub(crate) is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Worker<'_> {
    /// Its number.
    pub fn place(&self) -> usize {
        self.context.caller.place
    }

    /// What [`Registry::state`](crate::Registry::state) has given this place.
    pub fn state<S: Any>(&self) -> Result<&S> {
        let state = self.states.iter().find_map(|state| state.downcast_ref());
        state.ok_or_else(|| failure(format!("no state of the type {} is registered", type_name::<S>())))
    }

    /// The way to make further calls, at any worker.
    ///
    /// While a function waits for one, it does not count among those that its place runs at once. It goes on as soon as
    /// it has the result, even if others have begun meanwhile.
    pub fn context(&self) -> &Context {
        self.context
    }

    /// The workers of a [`Context::call_together`], in the order of their places.
    pub fn comm(&self) -> Result<&Comm> {
        self.comm.ok_or_else(|| failure("only a function that `call_together` has started has a communicator"))
    }

    /// Whether nobody will get the result, since its handle has been cancelled or the context is being dropped.
    pub fn is_cancelled(&self) -> bool {
        (self.is_cancelled)()
    }
}
