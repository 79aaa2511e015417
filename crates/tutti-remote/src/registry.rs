//! What a place offers.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tutti::__private::Decoder;
use tutti::Result;

use crate::blob::{BlobWriter, misread};
use crate::error::{failure, message_of, prefixed};
use crate::function::Function;
use crate::signature::{Signature, fingerprint, types_of};
use crate::worker::Worker;

/// The functions that one place offers, its state, and how many functions it runs at once.
#[derive(Default)]
pub struct Registry {
    entries: FxHashMap<&'static str, Vec<Entry>>,
    pub(crate) states: Vec<Box<dyn Any + Send + Sync>>,
    pub(crate) threads: Option<usize>,
}

/// It reads an argument and writes a result. The flag says that no argument follows.
type Body = Box<dyn Fn(&Worker, &mut Decoder, bool, &mut BlobWriter) -> Result + Send + Sync>;

pub(crate) struct Entry {
    name: &'static str,
    types: &'static str,
    fingerprint: u32,
    body: Body,
}

impl Registry {
    /// No functions.
    pub fn new() -> Registry {
        Registry::default()
    }

    /// Adds a function, in place of any of that name and those types.
    pub fn with<A: DeserializeOwned + 'static, R: Serialize + 'static>(mut self, function: Function<A, R>) -> Registry {
        let body: Body = Box::new(move |worker, arguments, is_last, results| {
            let argument = arguments.decode().map_err(misread::<A>)?;
            if is_last {
                arguments.finish().map_err(misread::<A>)?;
            }
            results.write(&function.run(worker, argument)?)
        });
        let types = types_of::<A, R>();
        let namesakes = self.entries.entry(function.name).or_default();
        namesakes.retain(|entry| entry.types != types);
        namesakes.push(Entry { name: function.name, types, fingerprint: fingerprint(types), body });
        self
    }

    /// Gives this place a value that its functions share, in place of any of that type. It need not be a serde value.
    ///
    /// They find it by [`Worker::state`]. Put what they change in a `Mutex`.
    pub fn state<S: Any + Send + Sync>(mut self, state: S) -> Registry {
        self.states.retain(|other| !other.is::<S>());
        self.states.push(Box::new(state));
        self
    }

    /// Runs up to `limit` functions at once. The default is this place's share of the cores that it may use.
    pub fn threads(self, limit: usize) -> Registry {
        Registry { threads: Some(limit.max(1)), ..self }
    }

    pub(crate) fn find(&self, signature: &Signature) -> Result<&Entry> {
        let name = &*signature.name;
        let namesakes = self.entries.get(name).ok_or_else(|| failure(format!("no function {name:?} is registered")))?;
        let mut fitting =
            namesakes.iter().filter(|entry| signature.types.is_none_or(|types| types == entry.fingerprint));
        let fault = match (fitting.next(), fitting.next()) {
            (Some(entry), None) => return Ok(entry),
            (Some(_), Some(_)) => "is ambiguous",
            (None, _) => "has other types than the caller's",
        };
        let known: Vec<_> = namesakes.iter().map(|entry| entry.types).collect();
        Err(failure(format!("the function {name:?} {fault}: it is {}", known.join(" and "))))
    }
}

impl Entry {
    pub fn run(&self, worker: &Worker, arguments: &mut Decoder, is_last: bool, results: &mut BlobWriter) -> Result {
        match catch_unwind(AssertUnwindSafe(|| (self.body)(worker, arguments, is_last, results))) {
            Ok(outcome) => outcome.map_err(|error| prefixed(format_args!("{} failed: ", self.name), &error)),
            Err(panic) => Err(failure(format!("{} panicked: {}", self.name, message_of(&*panic)))),
        }
    }
}
