//! One place's values, and the tasks that wait for them. It does no I/O.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti::Error;

use crate::blob::Blob;
use crate::error::{death_of, has_stopped};
use crate::order::{Id, owner_of};
use crate::resident::Stored;
use crate::task::{Action, Cell, Task};

#[derive(Default)]
struct Slot {
    cell: Cell,
    supplier: Option<usize>,
    /// Nothing more will be put here. The cell of a cancelled value is set before that.
    is_final: bool,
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
    slots: FxHashMap<Id, Slot>,
    failed_places: Vec<usize>,
    is_stopped: bool,
    /// The tasks that can run a function now.
    pub calls: VecDeque<Task>,
    /// The other tasks that can run now. They are short, and never wait for a call.
    pub transfers: VecDeque<Task>,
}

impl Store {
    pub fn cell(&mut self, id: Id) -> Cell {
        self.slot(id).cell.clone()
    }

    pub fn schedule(&mut self, action: Action, ids: &[Id]) {
        let needs = ids.iter().map(|id| self.cell(*id)).collect();
        let task = Arc::new(Task { action, needs });
        for id in ids {
            let slot = self.slot(*id);
            if !slot.has_value() {
                slot.waiting.push(task.clone());
            }
        }
        // Depth first, so that few functions wait at once, each with its thread.
        let is_nested = matches!(&task.action, Action::Run(call, _) if call.is_nested);
        self.release(task, is_nested);
    }

    fn release(&mut self, task: Arc<Task>, goes_first: bool) {
        let Some(task) = Arc::into_inner(task) else { return };
        match &task.action {
            Action::Run(call, _) if call.function.is_some() && goes_first => self.calls.push_front(task),
            Action::Run(call, _) if call.function.is_some() => self.calls.push_back(task),
            _ => self.transfers.push_back(task),
        }
    }

    pub fn put(&mut self, id: Id, value: Blob) {
        self.set(id, value);
        self.slot(id).is_final = true;
        self.remove_if_unused(id);
    }

    /// Makes a value an error, unless it is here.
    pub fn cancel(&mut self, id: Id, error: &Error) {
        self.set(id, Blob::of_error(error));
    }

    fn set(&mut self, id: Id, value: Blob) {
        let slot = self.slot(id);
        let _ = slot.cell.set(Stored::new(value)); // a value that was given up stays so
        // What is made of a fresh value goes first, so that the value can soon be freed.
        for task in std::mem::take(&mut slot.waiting).into_iter().rev() {
            self.release(task, true);
        }
    }

    pub fn expect(&mut self, id: Id, supplier: Option<usize>) {
        self.slot(id).supplier = supplier;
        self.fail_if_lost(id);
    }

    pub fn free(&mut self, id: Id) {
        self.slot(id).is_freed = true;
        self.remove_if_unused(id);
    }

    fn remove_if_unused(&mut self, id: Id) {
        if self.slots.get(&id).is_some_and(|slot| slot.is_final && slot.is_freed) {
            self.slots.remove(&id);
        }
    }

    pub fn unfinished(&self) -> Vec<Id> {
        self.slots.iter().filter(|(_, slot)| !slot.has_value()).map(|(id, _)| *id).collect()
    }

    pub fn has_failed(&self, place: usize) -> bool {
        self.failed_places.contains(&place)
    }

    /// Fails the values that these places were to supply, now and from now on, and gives up those that they own.
    pub fn set_failed_places(&mut self, places: Vec<usize>) {
        self.failed_places = places;
        for id in Vec::from_iter(self.slots.keys().copied()) {
            self.fail_if_lost(id);
            if self.has_failed(owner_of(id)) && self.slots.contains_key(&id) {
                self.cancel(id, &death_of(owner_of(id)));
                self.free(id);
            }
        }
    }

    fn fail_if_lost(&mut self, id: Id) {
        if let Some(supplier) = self.slots[&id].supplier
            && self.has_failed(supplier)
        {
            self.put(id, Blob::of_error(&death_of(supplier)));
        }
    }

    /// Cancels every value that is not here, now and from now on. So each task becomes ready, and each order is answered.
    pub fn stop(&mut self) {
        for id in self.unfinished() {
            self.cancel(id, &has_stopped());
        }
        self.is_stopped = true;
    }

    fn slot(&mut self, id: Id) -> &mut Slot {
        let slot = self.slots.entry(id).or_default();
        if self.is_stopped {
            slot.cell.get_or_init(|| Stored::new(Blob::of_error(&has_stopped())));
        }
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::order::first_id_of;

    const REPLY: Action = Action::Reply { to: 0, tag: 0 };

    #[test]
    fn a_value_goes_with_its_last_user_whichever_order_comes_first() {
        for is_freed_first in [false, true] {
            let mut store = Store::default();
            let value = Blob::unit();
            store.schedule(REPLY, &[1, 1]);
            if is_freed_first {
                store.free(1);
            }
            store.put(1, value.clone());
            if !is_freed_first {
                store.free(1);
            }
            assert_eq!((store.slots.len(), store.transfers.len(), Arc::strong_count(&value.0)), (0, 1, 2));
            store.transfers.clear();
            assert_eq!(Arc::strong_count(&value.0), 1);
        }
    }

    #[test]
    fn the_late_result_of_a_cancelled_call_leaves_nothing() {
        let mut store = Store::default();
        store.schedule(REPLY, &[1]);
        store.cancel(1, &has_stopped());
        store.free(1);
        store.put(1, Blob::unit());
        assert!(store.slots.is_empty() && store.transfers[0].needs[0].get().unwrap().check().is_err());
    }

    #[test]
    fn the_values_of_a_dead_caller_are_freed() {
        let mut store = Store::default();
        store.put(first_id_of(1), Blob::unit());
        store.put(first_id_of(2), Blob::unit());
        store.set_failed_places(vec![2]);
        assert_eq!(Vec::from_iter(store.slots.keys()), [&first_id_of(1)]);
    }
}
