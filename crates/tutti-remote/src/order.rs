//! What places tell each other. A message is a list of orders, which are carried out in turn.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Names a value at every place that has it.
pub type Id = u64;
/// An encoded value, or why there is none.
pub type Outcome = Result<Arc<ByteBuf>, String>;

/// A piece of an argument. The encoding of a tuple is that of its members, one after the other.
#[derive(Clone, Serialize, Deserialize)]
pub enum Input {
    Value(Id),
    Bytes(ByteBuf),
}

/// Without a function, the output is the argument.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub function: Option<String>,
    pub inputs: Vec<Input>,
    pub output: Id,
}

/// An order with a `tag` is answered with an [`Outcome`] under that tag, which goes to the driver.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    /// Stores a value.
    Put { id: Id, outcome: Outcome },
    /// The value will come by way of `supplier`, and is lost if that dies.
    Expect { id: Id, supplier: usize },
    /// Makes the call once its inputs are here.
    Run(Call),
    /// Puts the value at another place, once it is here.
    Send { id: Id, to: usize },
    /// Answers with the value.
    Reply { id: Id, tag: u32 },
    /// Drops the value, once it is here and no task needs it.
    Free(Id),
    /// Answers when all that is known here has been made.
    Drain { tag: u32 },
    /// Keeps this place's part of a graph, with ids from 0, and answers whether it can run.
    Install { graph: Id, part: Vec<Order>, tag: u32 },
    /// Drops the part when so many copies of this order have come.
    Uninstall { graph: Id, copies: usize },
    /// Passes an order on, behind those that this place has sent there.
    Forward { to: usize, order: Box<Order> },
    /// Runs the part with ids from `base`, and has the `others` run theirs.
    Launch { graph: Id, base: Id, others: Vec<usize> },
    /// Discards the tasks that have not begun, and ends the place.
    Stop,
    /// The last message from its sender.
    Bye,
}

impl Order {
    /// An order of a graph's part, for the run whose ids begin at `base`.
    pub fn with_base(&self, base: Id) -> Order {
        let mut order = self.clone();
        match &mut order {
            Order::Expect { id, .. } | Order::Send { id, .. } | Order::Free(id) => *id += base,
            Order::Run(call) => {
                call.output += base;
                for input in &mut call.inputs {
                    if let Input::Value(id) = input {
                        *id += base;
                    }
                }
            }
            _ => {}
        }
        order
    }
}
