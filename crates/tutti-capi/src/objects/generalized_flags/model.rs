//! Runs the flags' own source under loom, in the orders that the memory model allows.
//!
//! The cell stands for the program's state. loom fails the model if a write to it is not ordered with all other accesses.

#[allow(clippy::duplicate_mod)]
#[path = "flags.rs"]
mod flags;

mod atomic {
    pub use loom::sync::atomic::AtomicU8;
}

use std::rc::Rc;

use flags::GeneralizedFlags;
use loom::cell::Cell;
use loom::thread::spawn;

#[test]
fn a_complete_request_has_its_result() {
    loom::model(|| {
        let request = Rc::new((GeneralizedFlags::default(), Cell::new(0)));
        let its_request = request.clone();
        let worker = spawn(move || {
            its_request.1.set(7);
            assert!(!its_request.0.mark_complete().unwrap());
        });
        if request.0.is_complete() {
            assert_eq!(request.1.get(), 7);
        }
        worker.join().unwrap();
    });
}

#[test]
fn one_of_complete_and_free_ends_the_request_after_the_other_has_left_it() {
    loom::model(|| {
        let request = Rc::new((GeneralizedFlags::default(), Cell::new(0)));
        let callers = [GeneralizedFlags::mark_complete, GeneralizedFlags::mark_freed].map(|mark| {
            let request = request.clone();
            spawn(move || {
                let endings = request.1.get();
                if mark(&request.0).unwrap() {
                    request.1.set(endings + 1);
                }
            })
        });
        for caller in callers {
            caller.join().unwrap();
        }
        assert_eq!(request.1.get(), 1);
    });
}
