//! Storing values, and single calls.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tutti::Result;

use crate::argument::{Argument, Pieces};
use crate::blob::Blob;
use crate::caller::Question;
use crate::context::Context;
use crate::function::Function;
use crate::handle::Handle;
use crate::order::{Call, Input, Mode, Order};
use crate::signature::Signature;
use crate::value::Value;

impl Context {
    /// Stores a value at a place.
    pub fn put<T: Serialize>(&self, place: usize, value: &T) -> Result<Handle<T>> {
        let id = self.caller.new_ids(1);
        self.caller.tell(place, &mut [Order::Put { id, value: Blob::of(value)? }])?;
        let value = Value::new(&self.caller, id, place);
        value.set_ready();
        Ok(Handle::of(value))
    }

    /// Starts a call, which will wait at its place for inputs that are still being made.
    pub fn start<A, R>(&self, place: usize, function: Function<A, R>, argument: impl Argument<A>) -> Result<Handle<R>> {
        let inputs = Pieces::of(argument)?.inputs_at(&self.caller, place)?;
        let id = self.caller.new_ids(1);
        self.caller.tell(place, &mut [Order::Run(Call::new(Some(function.signature()), inputs, id, Mode::Once))])?;
        Ok(Handle::of(Value::new(&self.caller, id, place)))
    }

    /// Calls a function, and waits for its result.
    pub fn call<A, R: DeserializeOwned>(
        &self,
        place: usize,
        function: Function<A, R>,
        argument: impl Argument<A>,
    ) -> Result<R> {
        let inputs = Pieces::of(argument)?.inputs_at(&self.caller, place)?;
        self.ask(place, function.signature(), inputs, Mode::Once)?.answer()?.decode()
    }

    /// Starts a call whose result comes back, and is not kept.
    pub(crate) fn ask(&self, place: usize, function: Signature, inputs: Vec<Input>, mode: Mode) -> Result<Question> {
        let id = self.caller.new_ids(1);
        let tag = self.caller.new_tag();
        let run = Order::Run(Call::new(Some(function), inputs, id, mode));
        self.caller.ask(place, tag, &mut [run, Order::Reply { id, tag }, Order::Free(id)])
    }

    /// Waits for all calls that have been started, and gives an error that any has had since the last wait.
    ///
    /// The errors of the calls that functions make are for those functions, and a cancelled call has none.
    pub fn wait(&self) -> Result {
        self.owner("wait")?;
        let tag = self.caller.new_tag();
        self.caller.ask_all(tag, (0..self.caller.places()).map(|place| (place, Order::Drain { tag })))
    }
}
