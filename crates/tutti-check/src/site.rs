//! The places in the program that make calls.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustc_hash::{FxBuildHasher, FxHashMap};
use tutti_base::ProcessId;
use tutti_boot::Launch;
use tutti_boot::stack::{Backtrace, Mention, Stack};
use tutti_sys::Lock;

/// Other ranks can name so many of a rank's sites. The number travels with each message.
pub(crate) const MAX_NUMBER: u32 = (1 << 12) - 1;
/// A deep recursion has no end of stacks.
const MAX_REMEMBERED: usize = 1 << 16;

/// Shorter buffers are always watched.
pub(crate) const SHORT_BYTES: usize = 4 << 10;
/// A site's longer ones are watched until they add up to this, and then now and then.
const FULLY_WATCHED_BYTES: u64 = 32 << 20;
const CALLS_PER_LATER_WATCH: u64 = 61;
/// Copies of longer buffers might not fit into memory.
const MAX_WATCHED_BYTES: usize = 256 << 20;

/// A send that is held back takes a round trip. So after a site's first ones, that is done only now and then.
const FULLY_HELD_SENDS: u64 = 500;
const SENDS_PER_LATER_HOLD: u64 = 31;

static SITES: Lock<FxHashMap<Backtrace, Arc<Site>>> = Lock::new(FxHashMap::with_hasher(FxBuildHasher));

/// A stack from which the program has made a call.
pub struct Site {
    /// 0 if other ranks cannot name it.
    pub number: u32,
    backtrace: Backtrace,
    sends: AtomicU64,
    long_calls: AtomicU64,
    long_bytes: AtomicU64,
    /// A call from here had to be let go, so later ones are not held back.
    is_released: AtomicBool,
    /// A bit for each kind of mistake that has been reported here.
    pub(crate) reported: AtomicU64,
}

impl Site {
    /// The site of the present call.
    pub fn here() -> Arc<Site> {
        let backtrace = Backtrace::of_call();
        let mut sites = SITES.lock();
        if let Some(site) = sites.get(&backtrace) {
            return site.clone();
        }
        let count = sites.len() + 1;
        let site = Arc::new(Site {
            number: if count <= MAX_NUMBER as usize { count as u32 } else { 0 },
            backtrace: backtrace.clone(),
            sends: 0.into(),
            long_calls: 0.into(),
            long_bytes: 0.into(),
            is_released: false.into(),
            reported: 0.into(),
        });
        if count <= MAX_REMEMBERED {
            sites.insert(backtrace, site.clone());
        }
        drop(sites);
        site.announce();
        site
    }

    fn announce(&self) {
        if self.number != 0
            && let Some(launcher) = Launch::get().ok().and_then(Launch::native)
        {
            launcher.tell(&format!("cmd=site number={} stack={}", self.number, self.stack().word()));
        }
    }

    pub fn stack(&self) -> Stack {
        self.backtrace.locate()
    }

    /// How the text of a report names it.
    pub fn mention(&self) -> Mention {
        Mention::Stack(self.stack())
    }

    /// Whether a call from here gets the checks whose cost grows with its `len` bytes. Mistakes mostly repeat.
    pub fn takes_watch(&self, len: usize) -> bool {
        if len <= SHORT_BYTES || len > MAX_WATCHED_BYTES {
            return len <= SHORT_BYTES;
        }
        let calls = self.long_calls.fetch_add(1, Relaxed);
        self.long_bytes.fetch_add(len as u64, Relaxed) < FULLY_WATCHED_BYTES
            || calls.is_multiple_of(CALLS_PER_LATER_WATCH)
    }

    /// Whether a standard send from here is to wait for its receive.
    pub fn takes_hold(&self) -> bool {
        let sends = self.sends.fetch_add(1, Relaxed);
        !self.is_released() && (sends < FULLY_HELD_SENDS || sends.is_multiple_of(SENDS_PER_LATER_HOLD))
    }

    pub fn is_released(&self) -> bool {
        self.is_released.load(Relaxed)
    }

    pub fn release(&self) {
        self.is_released.store(true, Relaxed);
    }
}

/// Such as " (MPI_Send in main (a.c:7))", for the site with this number in another process. It is empty if only that
/// process could say.
pub fn place_of(process: ProcessId, number: u32) -> String {
    match Launch::get() {
        Ok(launch) if number != 0 && launch.native().is_some() && launch.job() == process.job() => {
            format!(" ({})", Mention::Site { rank: process.rank(), number })
        }
        _ => String::new(),
    }
}
