//! Runs the handover's own source under loom, in the orders that the memory model allows.

#[allow(clippy::duplicate_mod)]
#[path = "handover.rs"]
mod handover;

mod atomic {
    pub use loom::sync::atomic::AtomicU64;
}

use std::rc::Rc;

use atomic::AtomicU64;
use handover::Handover;
use loom::cell::Cell;
use loom::thread::{spawn, yield_now};

/// loom fails the model if two accesses to one cell are not ordered.
struct Mailbox {
    words: [AtomicU64; 4],
    batch: Cell<usize>,
    results: Cell<usize>,
    /// How often each batch has been executed. It stands for the target's memory.
    executions: [Cell<u32>; 2],
}

impl Mailbox {
    /// The serial numbers are about to wrap.
    fn new() -> Rc<Mailbox> {
        let serial = u64::from(u32::MAX - 1);
        let words = [0, serial << 32, serial, serial << 32].map(AtomicU64::new);
        Rc::new(Mailbox { words, batch: Cell::new(0), results: Cell::new(0), executions: [0, 0].map(Cell::new) })
    }

    fn handover(&self) -> Handover<'_> {
        let [owner, offer, claim, reply] = &self.words;
        Handover { owner, offer, claim, reply }
    }

    fn execute(&self, batch: usize) {
        self.executions[batch].set(self.executions[batch].get() + 1);
    }

    /// An origin whose patience ends at once.
    fn hand_over(&self, batch: usize) {
        let handover = self.handover();
        if !handover.try_acquire() {
            return self.execute(batch);
        }
        self.batch.set(batch);
        let offer = handover.offer(batch == 1);
        if handover.status(offer).is_none() && handover.withdraw(offer) {
            self.execute(batch);
        } else {
            while handover.status(offer).is_none() {
                yield_now();
            }
            assert_eq!(handover.status(offer), Some(7 + batch as u32));
            assert_eq!(self.results.get(), 100 + batch);
        }
        handover.release();
        assert_eq!(self.executions[batch].get(), 1);
    }

    fn serve(&self) {
        let handover = self.handover();
        if let Some(offer) = handover.pending()
            && handover.claim(offer)
        {
            let batch = self.batch.get();
            assert_eq!(offer.is_atomic, batch == 1);
            self.execute(batch);
            self.results.set(100 + batch);
            handover.answer(offer, 7 + batch as u32);
        }
    }
}

/// Each list is the batches of one origin.
fn check(origins: &'static [&'static [usize]]) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || {
        let mailbox = Mailbox::new();
        let mut threads = Vec::new();
        for batches in origins {
            let mailbox = mailbox.clone();
            threads.push(spawn(move || {
                for batch in *batches {
                    mailbox.hand_over(*batch);
                }
            }));
        }
        mailbox.serve();
        mailbox.serve();
        for thread in threads {
            thread.join().unwrap();
        }
        assert!(mailbox.executions.iter().all(|executions| executions.get() == 1));
    });
}

#[test]
fn each_of_an_origins_batches_is_executed_once() {
    check(&[&[0, 1]]);
}

#[test]
fn two_origins_share_a_mailbox() {
    check(&[&[0], &[1]]);
}
