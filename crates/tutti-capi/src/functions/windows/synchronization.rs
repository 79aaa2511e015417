//! The epochs of windows.

use tutti_base::{Instrument, Result, ensure};
use tutti_check::window::Assertions;
use tutti_core::Group;
use tutti_rma::LockKind;

use crate::abi::{Abi, Constant};
use crate::argument::Rank;
use crate::argument::{Out, choices};
use crate::constant::{MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED};
use crate::objects::WinObject;

choices!(LockKind, Locktype, { LockKind::Exclusive => LOCK_EXCLUSIVE, LockKind::Shared => LOCK_SHARED });

/// Checks an assertion, and says whether it includes `mode`.
fn asserts(assertion: i32, mode: Constant, abi: Abi) -> Result<bool> {
    let known = MODE_NOCHECK.get(abi)
        | MODE_NOPRECEDE.get(abi)
        | MODE_NOPUT.get(abi)
        | MODE_NOSTORE.get(abi)
        | MODE_NOSUCCEED.get(abi);
    ensure!(assertion & !known == 0, Assert, "the assertion {assertion:#x} is no combination of MPI_MODE_ constants");
    Ok(assertion & mode.get(abi) != 0)
}

pub fn win_fence(assertion: i32, window: &WinObject, abi: Abi) -> Result {
    let no_succeed = asserts(assertion, MODE_NOSUCCEED, abi)?;
    if Instrument::Check.is_on() {
        window.announce_fence(Assertions {
            no_precede: asserts(assertion, MODE_NOPRECEDE, abi)?,
            no_succeed,
            no_put: asserts(assertion, MODE_NOPUT, abi)?,
            no_store: asserts(assertion, MODE_NOSTORE, abi)?,
        });
    }
    window.fence(!no_succeed)
}

pub fn win_post(origins: &Group, assertion: i32, window: &WinObject, abi: Abi) -> Result {
    window.post(origins, asserts(assertion, MODE_NOCHECK, abi)?)
}

pub fn win_start(targets: &Group, assertion: i32, window: &WinObject, abi: Abi) -> Result {
    window.start(targets, asserts(assertion, MODE_NOCHECK, abi)?)
}

pub fn win_complete(window: &WinObject) -> Result {
    window.complete()
}

pub fn win_wait(window: &WinObject) -> Result {
    window.end_exposure(true)?;
    Ok(())
}

pub fn win_test(window: &WinObject, flag: Out<bool>) -> Result {
    flag.set(window.end_exposure(false)?)
}

pub fn win_lock(kind: LockKind, rank: Rank, assertion: i32, window: &WinObject, abi: Abi) -> Result {
    let lock = if asserts(assertion, MODE_NOCHECK, abi)? { None } else { Some(kind) };
    let Some(rank) = window.peer(rank)? else { return Ok(()) };
    window.lock(rank, lock)
}

pub fn win_unlock(rank: Rank, window: &WinObject) -> Result {
    let Some(rank) = window.peer(rank)? else { return Ok(()) };
    window.unlock(rank)
}

pub fn win_lock_all(assertion: i32, window: &WinObject, abi: Abi) -> Result {
    window.lock_all(!asserts(assertion, MODE_NOCHECK, abi)?)
}

pub fn win_unlock_all(window: &WinObject) -> Result {
    window.unlock_all()
}

pub fn win_flush(rank: Rank, window: &WinObject) -> Result {
    let Some(rank) = window.peer(rank)? else { return Ok(()) };
    window.flush(Some(rank))
}

pub fn win_flush_all(window: &WinObject) -> Result {
    window.flush(None)
}

pub fn win_flush_local(rank: Rank, window: &WinObject) -> Result {
    let Some(rank) = window.peer(rank)? else { return Ok(()) };
    window.flush_locally(Some(rank))
}

pub fn win_flush_local_all(window: &WinObject) -> Result {
    window.flush_locally(None)
}

pub fn win_sync(window: &WinObject) -> Result {
    window.sync()
}
