//! Keeps two copies of Tutti in one process from both joining the job, where they would take each other's messages.

use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use tutti_base::{Result, error};
use tutti_sys::loaded::{self, NoteKind};

static HAS_JOINED: AtomicBool = AtomicBool::new(false);

/// Of two copies that call this, at most one succeeds.
#[inline(never)]
pub(crate) fn claim_process() -> Result {
    tutti_sys::note!(NoteKind::HasJoined, HAS_JOINED);
    HAS_JOINED.store(true, SeqCst);
    let other = loaded::find(|object| {
        // SAFETY: in every version, this kind of note leads to such a flag, and its object stays during the visit.
        let mut flags = object.notes(NoteKind::HasJoined).map(|flag| unsafe { flag.cast::<AtomicBool>().as_ref() });
        let has_joined = flags.any(|flag| !ptr::eq(flag, &HAS_JOINED) && flag.load(SeqCst));
        if has_joined { Some(object.path().to_string_lossy().into_owned()) } else { None }
    });
    let Some(other) = other else { return Ok(()) };
    HAS_JOINED.store(false, SeqCst);
    Err(error!(
        Other,
        "another copy of Tutti, in {}, has started MPI in this process. Rust code shares MPI with C libraries if it has \
         tutti's feature `c`, is loaded before them, and has their version of Tutti",
        if other.is_empty() { "the program" } else { &other }
    ))
}
