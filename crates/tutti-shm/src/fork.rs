//! Gives a forked child its own copy of shared memory that the program takes to be private.
//!
//! The copy is made before the fork, since the parent may write as soon as that returns. `system`, `popen` and
//! `posix_spawn` do not fork, and pay nothing.

use std::cell::RefCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};

use crate::block::Block;
use tutti_mem::Mapping;

static BLOCKS: Mutex<Vec<Weak<Block>>> = Mutex::new(Vec::new());
static IS_CHILD: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// While this thread forks: each block, and the copy of its start. That is `None` if there was no memory for it.
    static COPIES: RefCell<Vec<(Arc<Block>, Option<Mapping>)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn keep_private(block: &Arc<Block>) {
    static REGISTER: Once = Once::new();
    // SAFETY: the handlers are sound at any fork, and libc removes them when this library is unloaded.
    REGISTER.call_once(|| unsafe { _ = libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) });
    let mut blocks = BLOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    blocks.retain(|block| block.strong_count() > 0);
    blocks.push(Arc::downgrade(block));
}

extern "C" fn before_fork() {
    if !IS_CHILD.load(Relaxed) {
        let blocks = BLOCKS.lock().unwrap_or_else(PoisonError::into_inner);
        let with_copy = |block: Arc<Block>| (block.clone(), block.private_copy().ok());
        COPIES.set(blocks.iter().filter_map(Weak::upgrade).map(with_copy).collect());
    }
}

extern "C" fn in_parent() {
    COPIES.take();
}

extern "C" fn in_child() {
    IS_CHILD.store(true, Relaxed);
    for (block, copy) in COPIES.take() {
        block.make_private(copy);
    }
}
