//! Which threads may call MPI, and when.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use crate::findings::{Mistake, report_once};
use crate::site::Site;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Single,
    Funneled,
    Serialized,
    Multiple,
}

const LEVELS: [(Level, &str); 4] = [
    (Level::Single, "MPI_THREAD_SINGLE"),
    (Level::Funneled, "MPI_THREAD_FUNNELED"),
    (Level::Serialized, "MPI_THREAD_SERIALIZED"),
    (Level::Multiple, "MPI_THREAD_MULTIPLE"),
];

impl Level {
    pub fn from_name(name: &str) -> Option<Level> {
        LEVELS.iter().find(|(_, known)| *known == name).map(|(level, _)| *level)
    }
}

/// The starts of the names of the functions that any thread may call at any time (section 11.4.1 of MPI 5.0), and of
/// those that start MPI.
const ALWAYS_ALLOWED: [&str; 14] = [
    "MPI_Init",
    "MPI_Finalized",
    "MPI_Query_thread",
    "MPI_Is_thread_main",
    "MPI_Get_version",
    "MPI_Get_library_version",
    "MPI_Abi_",
    "MPI_Info_",
    "MPI_Session_",
    "MPI_Errhandler_",
    "MPI_Error_",
    "MPI_Add_error_",
    "MPI_Remove_error_",
    "MPI_T_",
];

/// The highest that `MPI_Init_thread` or a session has been given.
static PROVIDED: AtomicU8 = AtomicU8::new(0);
static IS_PROVIDED: AtomicBool = AtomicBool::new(false);
static THREADS_IN_CALLS: AtomicU32 = AtomicU32::new(0);
static HAS_CALLER: AtomicBool = AtomicBool::new(false);
static HAS_SEVERAL_CALLERS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_MAIN: Cell<bool> = const { Cell::new(false) };
    /// Callbacks make calls within calls.
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
    static HAS_COMMUNICATED: Cell<bool> = const { Cell::new(false) };
}

/// The present thread has started MPI or a session, at this level.
pub fn provide(level: Level) {
    IS_MAIN.set(true);
    IS_PROVIDED.store(true, Relaxed);
    PROVIDED.fetch_max(level as u8, Relaxed);
}

/// Begins a call of a C function, and says whether it must end with [`leave`].
#[inline]
pub fn enter(function: &str) -> bool {
    let (provided, _) = LEVELS[usize::from(PROVIDED.load(Relaxed))];
    match provided {
        Level::Multiple => false,
        Level::Serialized => take_turn(function),
        _ if IS_MAIN.get() => false,
        _ => {
            accuse(function, "a thread other than the main one makes this call", Level::Serialized);
            false
        }
    }
}

#[inline(never)]
fn take_turn(function: &str) -> bool {
    if IS_IN_CALL.get() || is_always_allowed(function) {
        return false;
    }
    IS_IN_CALL.set(true);
    if THREADS_IN_CALLS.fetch_add(1, SeqCst) > 0 {
        accuse(function, "this call is made while another thread is in MPI", Level::Multiple);
    }
    true
}

pub fn leave() {
    THREADS_IN_CALLS.fetch_sub(1, SeqCst);
    IS_IN_CALL.set(false);
}

fn is_always_allowed(function: &str) -> bool {
    ALWAYS_ALLOWED.iter().any(|start| function.starts_with(start))
}

#[cold]
fn accuse(function: &str, what: &str, needed: Level) {
    if !is_always_allowed(function) {
        let (_, provided) = LEVELS[usize::from(PROVIDED.load(Relaxed))];
        let (_, needed) = LEVELS[needed as usize];
        let message = || format!("{what}, which needs {needed}, but the program has asked for {provided}");
        report_once(&Site::here(), Mistake::ThreadLevel, message);
    }
}

/// Whether two threads may be in calls at once. A program that has named no level may do anything.
pub fn may_overlap() -> bool {
    PROVIDED.load(Relaxed) == Level::Multiple as u8 || !IS_PROVIDED.load(Relaxed)
}

pub(crate) fn note_communication() {
    if !HAS_COMMUNICATED.replace(true) && HAS_CALLER.swap(true, Relaxed) {
        HAS_SEVERAL_CALLERS.store(true, Relaxed);
    }
}

/// Whether more than one thread has ever communicated.
pub(crate) fn are_several() -> bool {
    HAS_SEVERAL_CALLERS.load(Relaxed)
}
