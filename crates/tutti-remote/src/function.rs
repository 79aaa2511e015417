//! Functions that any place can run.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A named function from `A` to `R`. Several arguments are a tuple.
pub struct Function<A, R> {
    pub(crate) name: &'static str,
    body: fn(A) -> Result<R, String>,
}

impl<A, R> Function<A, R> {
    /// The name is how other processes know it. An error or a panic reaches the caller.
    pub const fn new(name: &'static str, body: fn(A) -> Result<R, String>) -> Self {
        Function { name, body }
    }
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A, R> Copy for Function<A, R> {}

type Body = Box<dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync>;

/// The functions that one place offers, and how many it runs at once.
#[derive(Default)]
pub struct Registry {
    bodies: HashMap<&'static str, Body>,
    pub(crate) threads: Option<usize>,
}

impl Registry {
    /// No functions.
    pub fn new() -> Registry {
        Registry::default()
    }

    /// Adds a function, in place of any of that name.
    pub fn with<A: DeserializeOwned + 'static, R: Serialize + 'static>(mut self, function: Function<A, R>) -> Registry {
        let body = move |bytes: &[u8]| {
            let argument = postcard::from_bytes(bytes).map_err(|cause| format!("bad argument: {cause}"))?;
            let result = (function.body)(argument)?;
            postcard::to_stdvec(&result).map_err(|cause| format!("bad result: {cause}"))
        };
        self.bodies.insert(function.name, Box::new(body));
        self
    }

    /// Runs up to `limit` functions at once. The default is this place's share of the cores that it may use.
    pub fn threads(self, limit: usize) -> Registry {
        Registry { threads: Some(limit.max(1)), ..self }
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Body, String> {
        self.bodies.get(name).ok_or_else(|| format!("no function {name:?} is registered"))
    }

    pub(crate) fn run(&self, name: &str, argument: &[u8]) -> Result<Vec<u8>, String> {
        let body = self.find(name)?;
        match catch_unwind(AssertUnwindSafe(|| body(argument))) {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(cause)) => Err(format!("{name} failed: {cause}")),
            Err(panic) => Err(format!("{name} panicked: {}", message_of(&*panic))),
        }
    }
}

fn message_of(panic: &dyn Any) -> &str {
    if let Some(text) = panic.downcast_ref::<String>() {
        return text;
    }
    panic.downcast_ref::<&str>().unwrap_or(&"no message")
}
