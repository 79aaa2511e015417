//! One driver hands functions to workers. Results stay where they are made, until they are needed elsewhere.
//!
//! ```
//! use tutti_remote::{Context, Function, Registry};
//!
//! const ADD: Function<(i64, i64), i64> = Function::new("add", |(a, b)| Ok(a + b));
//!
//! tutti::run(3, |world| {
//!     // All ranks but the first serve here until the context is dropped.
//!     let Some(context) = Context::over(world, Registry::new().with(ADD))? else { return Ok(()) };
//!     let three = context.start(1, ADD, (&1, &2))?;
//!     assert_eq!(context.call(2, ADD, (&three, &three))?, 6);
//!     assert_eq!(context.map(ADD, &[(1, 1), (2, 2)])?, [2, 4]);
//!     Ok(())
//! })
//! .unwrap();
//! ```
//!
//! A *place* is [`LOCAL`], the driver, or the number of a worker, from 1. A worker's death is an error of the calls that
//! needed it if the job runs with `--with-ft ulfm`, and [`Context::map`] goes on without it. Otherwise it ends the job.
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod argument;
mod blob;
mod blocking;
mod caller;
mod calls;
mod context;
mod error;
mod function;
mod graph;
mod handle;
mod links;
mod map;
mod mutex;
mod node;
mod order;
mod partition;
mod place;
mod program;
mod registry;
mod resident;
mod run;
mod setup;
mod signal;
mod signature;
mod store;
mod task;
mod thread_pool;
mod together;
mod value;
mod worker;

pub use argument::Argument;
pub use context::Context;
pub use function::Function;
pub use graph::{Graph, Step, Wire, Wires};
pub use handle::Handle;
pub use place::LOCAL;
pub use program::Program;
pub use registry::Registry;
pub use resident::Resident;
pub use setup::serve;
pub use tutti::{Error, Result};
pub use worker::Worker;
