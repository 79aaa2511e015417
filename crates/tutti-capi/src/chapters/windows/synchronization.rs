//! The epochs of windows.

use tutti_core::Group;
use tutti_rma::LockKind;

use crate::abi::Constant;
use crate::prelude::*;

// A target that is reached at once is no later than its origin, and any other takes a round trip either way.
pub use self::{win_flush as win_flush_local, win_flush_all as win_flush_local_all};

choices!(LockKind, Locktype, { LockKind::Exclusive => LOCK_EXCLUSIVE, LockKind::Shared => LOCK_SHARED });

/// Checks an assertion, and says whether it includes `mode`.
fn asserts(assertion: i32, mode: Constant) -> Result<bool> {
    use constant::{MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED};
    let known: i32 =
        [MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED].map(Constant::get).iter().sum();
    ensure!(assertion & !known == 0, Assert, "the assertion {assertion:#x} is no combination of MPI_MODE_ constants");
    Ok(assertion & mode.get() != 0)
}

pub fn win_fence(assertion: i32, window: &WinObject) -> Result {
    window.fence(!asserts(assertion, constant::MODE_NOSUCCEED)?)
}

pub fn win_post(origins: &Group, assertion: i32, window: &WinObject) -> Result {
    window.post(origins, asserts(assertion, constant::MODE_NOCHECK)?)
}

pub fn win_start(targets: &Group, assertion: i32, window: &WinObject) -> Result {
    window.start(targets, asserts(assertion, constant::MODE_NOCHECK)?)
}

pub fn win_complete(window: &WinObject) -> Result {
    window.complete()
}

pub fn win_wait(window: &WinObject) -> Result {
    window.end_exposure(true).map(drop)
}

pub fn win_test(window: &WinObject, flag: Out<bool>) -> Result {
    flag.set(window.end_exposure(false)?)
}

pub fn win_lock(kind: LockKind, rank: i32, assertion: i32, window: &WinObject) -> Result {
    let is_needed = !asserts(assertion, constant::MODE_NOCHECK)?;
    window.peer(rank)?.map_or(Ok(()), |rank| window.lock(rank, is_needed.then_some(kind)))
}

pub fn win_unlock(rank: i32, window: &WinObject) -> Result {
    window.peer(rank)?.map_or(Ok(()), |rank| window.unlock(rank))
}

pub fn win_lock_all(assertion: i32, window: &WinObject) -> Result {
    window.lock_all(!asserts(assertion, constant::MODE_NOCHECK)?)
}

pub fn win_unlock_all(window: &WinObject) -> Result {
    window.unlock_all()
}

pub fn win_flush(rank: i32, window: &WinObject) -> Result {
    window.peer(rank)?.map_or(Ok(()), |rank| window.flush(Some(rank)))
}

pub fn win_flush_all(window: &WinObject) -> Result {
    window.flush(None)
}

pub fn win_sync(window: &WinObject) -> Result {
    window.sync()
}
