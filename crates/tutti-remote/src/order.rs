//! What places tell each other. A message is a list of orders, which are carried out in turn.

use serde::{Deserialize, Serialize};

use crate::blob::Blob;
use crate::blocking::is_in_function;
use crate::signature::Signature;

/// Names a value at every place that has it. Its highest bits are its owner: the place that has asked for it.
pub type Id = u64;

const OWNER_SHIFT: u32 = 44;

pub fn first_id_of(owner: usize) -> Id {
    (owner as Id) << OWNER_SHIFT
}

pub fn owner_of(id: Id) -> usize {
    (id >> OWNER_SHIFT) as usize
}

/// A piece of an argument.
#[derive(Clone, Serialize, Deserialize)]
pub enum Input {
    Value(Id),
    /// A value that the function takes as a [`Resident`](crate::Resident).
    Resident(Id),
    Bytes(Blob),
}

impl Input {
    pub fn id(&self) -> Option<Id> {
        match self {
            Input::Value(id) | Input::Resident(id) => Some(*id),
            Input::Bytes(_) => None,
        }
    }
}

/// Without a function, the output is the argument.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub function: Option<Signature>,
    pub inputs: Vec<Input>,
    pub output: Id,
    pub mode: Mode,
    /// A function has made it, and not the driver's own code.
    pub is_nested: bool,
}

impl Call {
    pub fn new(function: Option<Signature>, inputs: Vec<Input>, output: Id, mode: Mode) -> Call {
        Call { function, inputs, output, mode, is_nested: is_in_function() }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Mode {
    Once,
    /// The inputs are so many arguments. The output has the results of the first few, each as a `Some`, and then a `None`.
    Batch(usize),
    /// All workers make this call. With `must_shrink`, they first replace their communicator.
    Together {
        must_shrink: bool,
    },
}

/// An order with a `tag` is answered with exactly one [`Blob`] under that tag, and its sender always takes the answer.
#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    /// Stores a value.
    Put { id: Id, value: Blob },
    /// The value will come by way of `supplier`, and is lost if that dies.
    Expect { id: Id, supplier: usize },
    /// Makes the call once its inputs are here.
    Run(Call),
    /// Puts the value at another place, once it is here.
    Send { id: Id, to: usize },
    /// Answers with the value.
    Reply { id: Id, tag: u32 },
    /// Answers with `()` once the value is here.
    Announce { id: Id, tag: u32 },
    /// Sends `Ready` once the value is here. Nobody need wait for that.
    Watch(Id),
    /// Follows `Watch`.
    Ready(Id),
    /// Makes the value an error, unless it is here.
    Cancel(Id),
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
    /// Fails the calls that have not begun, and ends the place.
    Stop,
    /// The last order from its sender.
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

    /// Adds the blobs that travel as messages of their own.
    pub fn list_attachments<'a>(&'a mut self, list: &mut Vec<&'a mut Blob>) {
        match self {
            Order::Put { value, .. } if value.is_attached() => list.push(value),
            Order::Run(call) => {
                for input in &mut call.inputs {
                    if let Input::Bytes(blob) = input
                        && blob.is_attached()
                    {
                        list.push(blob);
                    }
                }
            }
            _ => {}
        }
    }
}
