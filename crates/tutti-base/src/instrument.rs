//! The switches of the instruments, which share a byte so that a fast path asks only once.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

static SWITCHES: AtomicU8 = AtomicU8::new(0);

/// What watches the calls of this process.
#[derive(Clone, Copy)]
pub enum Instrument {
    Check = 1,
    Profile = 2,
    /// `--record`, `--replay` or `--shuffle`.
    Journal = 4,
    /// It is on only beside the journal.
    Shuffle = 8,
}

impl Instrument {
    #[inline(always)]
    pub fn is_on(self) -> bool {
        SWITCHES.load(Relaxed) & self as u8 != 0
    }

    #[inline(always)]
    pub fn any_is_on() -> bool {
        SWITCHES.load(Relaxed) != 0
    }

    /// Whether one is on that must see each buffer or each send. The journal alone needs neither.
    #[inline(always)]
    pub fn any_watches_buffers() -> bool {
        SWITCHES.load(Relaxed) & !(Instrument::Journal as u8) != 0
    }

    #[inline(always)]
    pub fn either_is_on(self, other: Instrument) -> bool {
        SWITCHES.load(Relaxed) & (self as u8 | other as u8) != 0
    }

    /// Says whether it was on.
    pub fn switch(self, is_on: bool) -> bool {
        let bit = self as u8;
        let before = if is_on { SWITCHES.fetch_or(bit, Relaxed) } else { SWITCHES.fetch_and(!bit, Relaxed) };
        before & bit != 0
    }
}
