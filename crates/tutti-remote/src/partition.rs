//! Divides a graph among its places.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::Step;
use crate::order::{Call, Id, Input, Mode, Order};

/// The number of the value that is a graph's argument.
const ARGUMENT: usize = 0;

pub struct Partition {
    /// The orders of each place.
    pub parts: BTreeMap<usize, Vec<Order>>,
    /// The places that use the argument.
    pub entries: BTreeSet<usize>,
}

/// The last step makes the result. It goes backwards from there, so that a value's users are known when it is reached.
pub fn partition(steps: &[Step]) -> Partition {
    let mut parts = BTreeMap::<usize, Vec<Order>>::new();
    // For each value, the places that need it.
    let mut users = vec![BTreeSet::new(); steps.len() + 1];
    for (index, step) in steps.iter().enumerate().rev() {
        let value = index + 1;
        let is_result = value == steps.len();
        if !is_result && users[value].is_empty() {
            continue;
        }
        let id = value as Id;
        let inputs = step.inputs.iter().map(|input| Input::Value(*input as Id)).collect();
        let mut orders = vec![Order::Run(Call::new(Some(step.signature()), inputs, id, Mode::Once))];
        for &user in &users[value] {
            if user != step.place {
                orders.push(Order::Send { id, to: user });
                parts.entry(user).or_default().extend([Order::Expect { id, supplier: step.place }, Order::Free(id)]);
            }
        }
        // The orders of the value's users come earlier in their parts, so their tasks hold it by now.
        if !is_result {
            orders.push(Order::Free(id));
        }
        parts.entry(step.place).or_default().extend(orders);
        for input in &step.inputs {
            users[*input].insert(step.place);
        }
    }
    let entries = users.swap_remove(ARGUMENT);
    for place in &entries {
        parts.entry(*place).or_default().push(Order::Free(ARGUMENT as Id));
    }
    Partition { parts, entries }
}
