//! Numbers threads in the order in which they were made, which is the same in the next run. That of their calls is not.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// The ids of all threads that have been seen, and the numbers that have been given.
static KNOWN: Mutex<(BTreeSet<i32>, BTreeSet<u32>)> = Mutex::new((BTreeSet::new(), BTreeSet::new()));

/// A number above 0 for the present thread.
pub(crate) fn draw() -> u32 {
    let (ids, numbers) = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    for task in std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
        ids.extend(task.file_name().to_str().and_then(|name| name.parse::<i32>().ok()));
    }
    let mut number = 1 + ids.range(..rustix::thread::gettid().as_raw_nonzero().get()).count() as u32;
    // Ids wrap around.
    while !numbers.insert(number) {
        number += 1;
    }
    number
}
