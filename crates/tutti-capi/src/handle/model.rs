//! Runs a slot's own source under loom, in the orders that the memory model allows.

#[allow(clippy::duplicate_mod, dead_code)]
#[path = "slot.rs"]
mod slot;

mod atomic {
    pub use loom::sync::atomic::AtomicU32;
}

use std::mem::MaybeUninit;
use std::rc::Rc;

use loom::cell::Cell;
use slot::Slot;

/// The cell stands for the object's bytes. loom fails the model if its write and its read are not ordered.
#[test]
fn a_lookup_finds_nothing_or_the_whole_object() {
    loom::model(|| {
        let slot = Rc::new(Slot { state: 0.into(), next_free: 0.into(), object: MaybeUninit::<()>::uninit().into() });
        let content = Rc::new(Cell::new(0));
        let its_slot = slot.clone();
        let its_content = content.clone();
        let maker = loom::thread::spawn(move || {
            its_content.set(7);
            // SAFETY: the slot is new, and this thread alone fills it.
            unsafe { its_slot.fill(1, ()) };
        });
        if slot.holds(1) {
            assert_eq!(content.get(), 7);
        }
        maker.join().unwrap();
    });
}
