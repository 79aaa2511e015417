//! Runs the locks' own source under loom, in the orders that the memory model allows.

#[allow(clippy::duplicate_mod)]
#[path = "claims.rs"]
mod claims;
#[allow(clippy::duplicate_mod)]
#[path = "words.rs"]
mod words;

/// loom weakens `SeqCst` accesses to acquire and release. What that loses is that a `SeqCst` load stays behind the thread's
/// earlier `SeqCst` writes, so these atomics put a fence between two such accesses, and nowhere else.
mod atomic {
    use std::cell::Cell;
    use std::sync::atomic::Ordering::{self, SeqCst};

    loom::thread_local! {
        static HAS_WRITTEN: Cell<bool> = Cell::new(false);
    }

    #[derive(Default)]
    pub struct AtomicU64(loom::sync::atomic::AtomicU64);

    fn before_read(order: Ordering) {
        if order == SeqCst && HAS_WRITTEN.with(Cell::take) {
            loom::sync::atomic::fence(SeqCst);
        }
    }

    fn after_write(order: Ordering) {
        if order == SeqCst {
            HAS_WRITTEN.with(|has_written| has_written.set(true));
        }
    }

    impl AtomicU64 {
        pub fn load(&self, order: Ordering) -> u64 {
            before_read(order);
            self.0.load(order)
        }

        pub fn store(&self, value: u64, order: Ordering) {
            self.0.store(value, order);
            after_write(order);
        }

        pub fn compare_exchange(&self, old: u64, new: u64, success: Ordering, failure: Ordering) -> Result<u64, u64> {
            self.0.compare_exchange(old, new, success, failure).inspect(|_| after_write(success))
        }

        pub fn fetch_update(
            &self,
            write: Ordering,
            read: Ordering,
            change: impl FnMut(u64) -> Option<u64>,
        ) -> Result<u64, u64> {
            before_read(read);
            self.0.fetch_update(write, read, change).inspect(|_| after_write(write))
        }

        pub fn fetch_sub(&self, operand: u64, order: Ordering) -> u64 {
            after_write(order);
            self.0.fetch_sub(operand, order)
        }

        pub fn fetch_or(&self, operand: u64, order: Ordering) -> u64 {
            after_write(order);
            self.0.fetch_or(operand, order)
        }

        pub fn swap(&self, value: u64, order: Ordering) -> u64 {
            after_write(order);
            self.0.swap(value, order)
        }
    }
}

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use atomic::AtomicU64;
use claims::{LockOffsets, RemoteWords};
use loom::cell::Cell;
use loom::thread::spawn;
use tutti_base::Result;
use words::{LockKind, Words, waiter_bit};

/// Adapters are taken to keep the order of accesses that are waited for. No processor writes the words that they add to.
impl RemoteWords for Words<'_> {
    fn add(&self, offset: usize, operand: u64) -> Result<u64> {
        Ok(self.0[offset / 8].fetch_sub(operand.wrapping_neg(), SeqCst))
    }

    fn load(&self, offset: usize) -> Result<u64> {
        Ok(self.0[offset / 8].load(SeqCst))
    }
}

/// Runs `access` on three threads. loom fails the model if a write to the cell is not ordered with all other accesses.
fn check(access: impl Fn(Words, &Cell<u32>, u32) + Copy + Send + Sync + 'static) {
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

/// Thread 0 writes, and the others read. Those in `remote` go through adapters.
fn check_window_lock(remote: &'static [u32]) {
    check(move |words, memory, index| {
        let kind = if index == 0 { LockKind::Exclusive } else { LockKind::Shared };
        let access = || {
            let value = memory.get();
            if kind == LockKind::Exclusive {
                memory.set(value + 1);
            }
        };
        if !remote.contains(&index) {
            if words.try_lock(kind, index) {
                access();
                let _ = words.unlock(kind);
            }
        } else if RemoteWords::try_lock(&words, LockOffsets::WINDOW, kind).unwrap() {
            access();
            RemoteWords::unlock(&words, LockOffsets::WINDOW, kind).unwrap();
        }
    });
}

#[test]
fn an_exclusive_lock_orders_its_accesses_with_those_of_shared_ones() {
    check_window_lock(&[]);
}

#[test]
fn processors_and_adapters_keep_each_other_out() {
    check_window_lock(&[1]);
    check_window_lock(&[0, 1]);
}

#[test]
fn accumulates_follow_one_another() {
    for processors in 1..=3 {
        check(move |words, memory, index| {
            if index < processors {
                if let Some(_guard) = words.try_lock_atomics() {
                    memory.set(memory.get() + 1);
                }
            } else if RemoteWords::try_lock(&words, LockOffsets::ATOMICS, LockKind::Exclusive).unwrap() {
                memory.set(memory.get() + 1);
                RemoteWords::unlock(&words, LockOffsets::ATOMICS, LockKind::Exclusive).unwrap();
            }
        });
    }
}

/// Each of two processes tries once, while a third releases the lock. Indices 1 and 65 share a bit.
#[test]
fn whoever_is_refused_is_named_by_a_release() {
    for waiters in [[1, 2], [1, 65]] {
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = Some(2);
        builder.check(move || {
            let words = Rc::new(<[AtomicU64; 18]>::default());
            let release = |words: Words| words.unlock(LockKind::Exclusive).map_or(0, |woken| woken.0);
            assert!(Words(&*words).try_lock(LockKind::Exclusive, 0));
            let threads = waiters.map(|index| {
                let words = words.clone();
                spawn(move || Words(&*words).try_lock(LockKind::Exclusive, index).then(|| release(Words(&*words))))
            });
            let mut woken = release(Words(&*words));
            let mut refused = 0;
            for (index, thread) in waiters.into_iter().zip(threads) {
                match thread.join().unwrap() {
                    Some(named) => woken |= named,
                    None => refused |= waiter_bit(index),
                }
            }
            assert_eq!(refused & !woken, 0);
        });
    }
}
