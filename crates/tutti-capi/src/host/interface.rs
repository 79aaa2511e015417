//! How a library finds the host, and what it can ask of it.

use std::ptr;
use std::sync::Once;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Relaxed, Release};

use tutti_sys::loaded::{self, NoteKind};

use super::callers;
use crate::abi::{Abi, Library};
use crate::codes::{self, Code};
use crate::entries::{ENTRY_COUNT, FINGERPRINT, list_entries};

/// A copy of the runtime, as seen by a library that may come from another build.
#[repr(C)]
pub struct Host {
    /// It comes first in every version. Builds that agree on it agree on all else here, and on the entries.
    fingerprint: u64,
    entries: &'static [AtomicPtr<()>; ENTRY_COUNT],
    attach: extern "C" fn(&'static Library) -> bool,
    /// For a call of an entry that has come through the exported symbol of the library of an ABI.
    pub abi_of_caller: extern "C" fn(entry: usize, library: Abi) -> Abi,
    pub latest_error_string: extern "C" fn(code: i32, text: &mut [u8; 1024], abi: Abi),
}

/// It is filled on need, because relocations would cost every process some pages.
static ENTRIES: [AtomicPtr<()>; ENTRY_COUNT] = [const { AtomicPtr::new(ptr::null_mut()) }; ENTRY_COUNT];

static OWN: Host = Host { fingerprint: FINGERPRINT, entries: &ENTRIES, attach, abi_of_caller, latest_error_string };

impl Host {
    /// The copy in this library or program. Whatever calls this has the note by which others find that copy.
    #[inline(never)]
    pub(crate) fn own() -> &'static Host {
        tutti_sys::note!(NoteKind::Host, OWN);
        &OWN
    }

    /// Has a library served, by the first copy in the process that can, and gives that copy.
    ///
    /// Failing that it is the library's own, which will refuse to start MPI beside another.
    pub fn for_library(library: &'static Library) -> &'static Host {
        let own = Host::own();
        if let Some(first) = Host::first().filter(|first| !ptr::eq(*first, own))
            && (first.attach)(library)
        {
            loaded::keep_loaded(ptr::from_ref(first).addr());
            return first;
        }
        library.is_alone.store(true, Release);
        library.register();
        if Abi::loaded().count() > 1 {
            serve_guests();
        }
        own
    }

    fn first() -> Option<&'static Host> {
        loaded::find(|object| {
            let host = object.note(NoteKind::Host)?.cast::<Host>();
            // SAFETY: the note leads to a `Host` of some version, and with this fingerprint, of this one. A library is
            // attached by its constructor, so nothing is unloaded before `for_library` has made sure that it stays.
            unsafe { if host.cast::<u64>().read() == FINGERPRINT { Some(host.as_ref()) } else { None } }
        })
    }

    /// It is there once `abi_of_caller` has been called, or the library has given out its direct addresses.
    #[inline(always)]
    pub fn entry(&self, number: usize) -> *const () {
        self.entries[number].load(Relaxed)
    }
}

extern "C" fn attach(library: &'static Library) -> bool {
    let is_first_of_its_abi = library.register();
    if is_first_of_its_abi {
        serve_guests();
    }
    is_first_of_its_abi
}

/// A library that is alone comes here too, if it is called before its constructor has run.
extern "C" fn abi_of_caller(entry: usize, library: Abi) -> Abi {
    fill_entries();
    callers::abi_of_caller(entry, library)
}

fn fill_entries() {
    static FILLED: Once = Once::new();
    FILLED.call_once(|| list_entries(&|number, entry| ENTRIES[number].store(entry.cast_mut(), Relaxed)));
}

fn serve_guests() {
    fill_entries();
    callers::note_new_library();
    for library in Abi::loaded().filter_map(Abi::library) {
        // Pairs with the acquire in the library's exported functions.
        library.is_alone.store(false, Release);
    }
}

extern "C" fn latest_error_string(code: i32, text: &mut [u8; 1024], abi: Abi) {
    let latest = codes::latest_text(Code::new(code, abi)).unwrap_or_default();
    let len = latest.len().min(text.len() - 1);
    text[..len].copy_from_slice(&latest[..len]);
    text[len] = 0;
}
