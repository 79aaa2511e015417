//! What the ranks of one open share: the shared file pointer, and the lock that makes accesses atomic.
//!
//! Both lie in a window at rank 0, and not in a file. So they need neither a folder that can be written nor a file
//! system that has locks, and a crash leaves nothing behind.

use std::sync::{Arc, Mutex, PoisonError};

use tutti_base::Result;
use tutti_core::Comm;
use tutti_datatype::{Basic, Buffer, Op};
use tutti_mem::Region;
use tutti_rma::{Access, Action, LockKind, Memory, Target, Window};

/// The rank that has the pointer and the lock.
const HOME: u32 = 0;
const POINTER_BYTES: usize = size_of::<u64>();

pub(crate) struct SharedState {
    /// A process has one epoch at a time, so its threads take turns.
    window: Mutex<Window>,
}

impl SharedState {
    /// It is collective. The pointer has no value yet.
    pub fn new(comm: &Arc<Comm>) -> Result<SharedState> {
        let is_home = comm.rank() == HOME;
        let window = Window::new(comm, Memory::Allocated { len: if is_home { POINTER_BYTES } else { 0 } }, 1)?;
        Ok(SharedState { window: Mutex::new(window) })
    }

    /// Waits for all ranks.
    pub fn close(self) -> Result {
        self.window.lock().unwrap_or_else(PoisonError::into_inner).close()
    }

    pub fn pointer(&self) -> Result<u64> {
        self.advance_pointer(0)
    }

    /// Gives the pointer as it was.
    pub fn advance_pointer(&self, count: u64) -> Result<u64> {
        self.fetch_and_op(Op::Sum, count)
    }

    pub fn set_pointer(&self, offset: u64) -> Result {
        self.fetch_and_op(Op::Replace, offset).map(drop)
    }

    /// Runs `work` while no other rank or thread is in this function.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.in_epoch(Some(LockKind::Exclusive), |window| {
            window.flush(Some(HOME))?; // which waits for the lock
            work()
        })
    }

    fn fetch_and_op(&self, op: Op, operand: u64) -> Result<u64> {
        let result = Region::scratch(POINTER_BYTES);
        let origin = Buffer::from(Region::copy_of(&operand.to_ne_bytes()[..]));
        let access = Access { action: Action::Accumulate(op), origin, result: result.clone().into() };
        let target = Target { rank: HOME, displacement: 0, count: 1, datatype: &Basic::Uint64.into() };
        // An accumulation is atomic without a lock, which saves two round trips.
        self.in_epoch(None, |window| window.access(&access, target))?;
        let mut before = [0; POINTER_BYTES];
        result.view().read(0, &mut before);
        Ok(u64::from_ne_bytes(before))
    }

    fn in_epoch<T>(&self, lock: Option<LockKind>, work: impl FnOnce(&Window) -> Result<T>) -> Result<T> {
        let window = self.window.lock().unwrap_or_else(PoisonError::into_inner);
        window.lock(HOME, lock)?;
        let result = work(&window);
        window.unlock(HOME).and(result)
    }
}
