//! One place's values, and the tasks that wait for them. It does no I/O.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use crate::order::{Id, Input, Outcome, name_of};

pub type Cell = Arc<OnceLock<Outcome>>;

pub enum Action {
    Run { function: Option<String>, inputs: Vec<Input>, output: Id },
    Send(Id, usize),
    Reply(u32),
    Drain(u32),
}

/// A task holds the values that it needs, so they may be freed meanwhile.
pub struct Task {
    pub action: Action,
    pub needs: Vec<Cell>,
}

#[derive(Default)]
struct Slot {
    cell: Cell,
    supplier: Option<usize>,
    is_freed: bool,
    waiting: Vec<Arc<Task>>,
}

#[derive(Default)]
pub struct Store {
    slots: HashMap<Id, Slot>,
    dead: Vec<usize>,
    pub ready: VecDeque<Task>,
}

impl Store {
    /// The last of a task's values to arrive makes it ready.
    pub fn schedule(&mut self, action: Action, ids: &[Id]) {
        let needs = ids.iter().map(|id| self.slots.entry(*id).or_default().cell.clone()).collect();
        let task = Arc::new(Task { action, needs });
        for id in ids {
            self.slots
                .get_mut(id)
                .filter(|it| it.cell.get().is_none())
                .into_iter()
                .for_each(|it| it.waiting.push(task.clone()));
        }
        self.ready.extend(Arc::into_inner(task));
    }

    pub fn reply(&mut self, tag: u32, outcome: Outcome) {
        self.ready.push_back(Task { action: Action::Reply(tag), needs: vec![Arc::new(outcome.into())] });
    }

    pub fn put(&mut self, id: Id, outcome: Outcome) {
        let slot = self.slots.entry(id).or_default();
        let _ = slot.cell.set(outcome); // a value that was given up as lost stays lost
        // What is made of a fresh value goes first, so a reply does not queue behind other calls.
        slot.waiting.drain(..).rev().filter_map(Arc::into_inner).for_each(|task| self.ready.push_front(task));
        if slot.is_freed {
            self.slots.remove(&id);
        }
    }

    pub fn expect(&mut self, id: Id, supplier: Option<usize>) {
        self.slots.entry(id).or_default().supplier = supplier;
        if let Some(place) = supplier.filter(|place| self.dead.contains(place)) {
            self.put(id, Err(format!("{} has died", name_of(place))));
        }
    }

    pub fn free(&mut self, id: Id) {
        let slot = self.slots.entry(id).or_default();
        slot.is_freed = true;
        if slot.cell.get().is_some() {
            self.slots.remove(&id);
        }
    }

    pub fn unfinished(&self) -> Vec<Id> {
        self.slots.iter().filter(|(_, slot)| slot.cell.get().is_none()).map(|(id, _)| *id).collect()
    }

    pub fn bury(&mut self, dead: Vec<usize>) {
        self.dead = dead;
        self.unfinished().into_iter().for_each(|id| self.expect(id, self.slots[&id].supplier));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_with_its_last_user_whichever_order_comes_first() {
        for is_freed_first in [false, true] {
            let (mut store, value) = (Store::default(), Arc::default());
            store.schedule(Action::Reply(0), &[1, 1]);
            is_freed_first.then(|| store.free(1));
            store.put(1, Ok(Arc::clone(&value)));
            (!is_freed_first).then(|| store.free(1));
            assert_eq!((store.slots.len(), store.ready.len(), Arc::strong_count(&value)), (0, 1, 2));
            store.ready.clear();
            assert_eq!(Arc::strong_count(&value), 1);
        }
    }
}
