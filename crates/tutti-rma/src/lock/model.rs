//! Runs the lock words' own source under loom, in the orders that the memory model allows.
//!
//! loom weakens `SeqCst` accesses to acquire and release, so it cannot show that each waiter is woken, nor that a
//! processor and an adapter keep each other out.

#[allow(clippy::duplicate_mod, dead_code)]
#[path = "words.rs"]
mod words;

mod atomic {
    pub use loom::sync::atomic::AtomicU64;
}

use std::rc::Rc;

use atomic::AtomicU64;
use loom::cell::Cell;
use loom::thread::spawn;
use words::{LockKind, Words};

/// Runs `access` on three threads. loom fails the model if a write to the cell is not ordered with all other accesses.
fn check(access: fn(Words, &Cell<u32>, u32)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(move || {
        let window = Rc::new((<[AtomicU64; 18]>::default(), Cell::new(0)));
        let others = [1, 2].map(|index| {
            let window = window.clone();
            spawn(move || access(Words(&window.0), &window.1, index))
        });
        access(Words(&window.0), &window.1, 0);
        for other in others {
            other.join().unwrap();
        }
    });
}

#[test]
fn an_exclusive_lock_orders_its_accesses_with_those_of_shared_ones() {
    check(|words, memory, index| {
        let kind = if index == 0 { LockKind::Exclusive } else { LockKind::Shared };
        if words.try_lock(kind, index) {
            let value = memory.get();
            if kind == LockKind::Exclusive {
                memory.set(value + 1);
            }
            let _ = words.unlock(kind);
        }
    });
}

#[test]
fn accumulates_follow_one_another() {
    check(|words, memory, _| {
        if let Some(_guard) = words.try_lock_atomics() {
            memory.set(memory.get() + 1);
        }
    });
}
