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

#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    Put(Id, Outcome),
    /// The value will come by way of this place, and is lost if that dies.
    Expect(Id, usize),
    /// Without a function, the output is the argument.
    Run {
        function: Option<String>,
        inputs: Vec<Input>,
        output: Id,
    },
    Send(Id, usize),
    /// Sends the value to the driver, with this tag.
    Reply(Id, u32),
    Free(Id),
    /// Replies when all that is known here has been made.
    Drain(u32),
    /// Keeps this place's part of a graph, with ids from 0, and replies whether it can run.
    Install(Id, Vec<Order>, u32),
    /// Drops the part when so many of these orders have come.
    Uninstall(Id, usize),
    Forward(usize, Box<Order>),
    /// Runs the part with ids from `base`, and has the `others` run theirs.
    Launch {
        graph: Id,
        base: Id,
        others: Vec<usize>,
    },
    Stop,
    /// The last message from its sender.
    Bye,
}

impl Order {
    pub fn offset(&self, base: Id) -> Order {
        let mut order = self.clone();
        match &mut order {
            Order::Expect(id, _) | Order::Send(id, _) | Order::Free(id) => *id += base,
            Order::Run { inputs, output, .. } => {
                *output += base;
                for input in inputs {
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

pub fn name_of(place: usize) -> String {
    if place == crate::LOCAL { "the driver".into() } else { format!("worker {place}") }
}
