//! One place's values, and the tasks that wait for them. It does no I/O.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

use crate::order::{Call, Id, Outcome};
use crate::place::death_of;

pub type Cell = Arc<OnceLock<Outcome>>;

/// What is left to do of the order of the same name, once its values are here.
pub enum Action {
    Run(Call),
    Send { id: Id, to: usize },
    Reply { tag: u32 },
    Drain { tag: u32 },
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
    /// A task is in the slot of each value that it still lacks, so whoever has its last clone makes it ready.
    waiting: Vec<Arc<Task>>,
}

impl Slot {
    fn has_value(&self) -> bool {
        self.cell.get().is_some()
    }
}

#[derive(Default)]
pub struct Store {
    slots: HashMap<Id, Slot>,
    failed_places: Vec<usize>,
    pub ready: VecDeque<Task>,
}

impl Store {
    pub fn schedule(&mut self, action: Action, ids: &[Id]) {
        let needs = ids.iter().map(|id| self.slot(*id).cell.clone()).collect();
        let task = Arc::new(Task { action, needs });
        for id in ids {
            let slot = self.slot(*id);
            if !slot.has_value() {
                slot.waiting.push(task.clone());
            }
        }
        if let Some(task) = Arc::into_inner(task) {
            self.ready.push_back(task);
        }
    }

    pub fn reply(&mut self, tag: u32, outcome: Outcome) {
        self.ready.push_back(Task { action: Action::Reply { tag }, needs: vec![Arc::new(outcome.into())] });
    }

    pub fn put(&mut self, id: Id, outcome: Outcome) {
        let slot = self.slots.entry(id).or_default();
        let _ = slot.cell.set(outcome); // a value that was given up as lost stays lost
        // What is made of a fresh value goes first, so a reply does not queue behind other calls.
        for task in slot.waiting.drain(..).rev() {
            if let Some(task) = Arc::into_inner(task) {
                self.ready.push_front(task);
            }
        }
        if slot.is_freed {
            self.slots.remove(&id);
        }
    }

    pub fn expect(&mut self, id: Id, supplier: Option<usize>) {
        self.slot(id).supplier = supplier;
        self.fail_if_lost(id);
    }

    pub fn free(&mut self, id: Id) {
        let slot = self.slot(id);
        slot.is_freed = true;
        if slot.has_value() {
            self.slots.remove(&id);
        }
    }

    pub fn unfinished(&self) -> Vec<Id> {
        self.slots.iter().filter(|(_, slot)| !slot.has_value()).map(|(id, _)| *id).collect()
    }

    /// Fails the values that these places were to supply, now and from now on.
    pub fn set_failed_places(&mut self, places: Vec<usize>) {
        self.failed_places = places;
        for id in self.unfinished() {
            self.fail_if_lost(id);
        }
    }

    fn fail_if_lost(&mut self, id: Id) {
        if let Some(supplier) = self.slots[&id].supplier
            && self.failed_places.contains(&supplier)
        {
            self.put(id, Err(death_of(supplier)));
        }
    }

    fn slot(&mut self, id: Id) -> &mut Slot {
        self.slots.entry(id).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_with_its_last_user_whichever_order_comes_first() {
        for is_freed_first in [false, true] {
            let mut store = Store::default();
            let value = Arc::default();
            store.schedule(Action::Reply { tag: 0 }, &[1, 1]);
            if is_freed_first {
                store.free(1);
            }
            store.put(1, Ok(Arc::clone(&value)));
            if !is_freed_first {
                store.free(1);
            }
            assert_eq!((store.slots.len(), store.ready.len(), Arc::strong_count(&value)), (0, 1, 2));
            store.ready.clear();
            assert_eq!(Arc::strong_count(&value), 1);
        }
    }
}
