//! Tells `--check` and `--profile` of each call of a C function.

use tutti_base::Instrument;
use tutti_check::threads;
use tutti_core::profile::ProfiledCall;

pub struct WatchedCall {
    _profiled: ProfiledCall,
    /// Whether `--check` counts the thread as being in MPI.
    is_counted: bool,
}

impl WatchedCall {
    #[inline(always)]
    pub fn begin(name: &'static str) -> Option<WatchedCall> {
        if Instrument::Check.either_is_on(Instrument::Profile) { Some(WatchedCall::new(name)) } else { None }
    }

    #[cold]
    #[inline(never)]
    fn new(name: &'static str) -> WatchedCall {
        let is_counted = Instrument::Check.is_on() && threads::enter(name);
        WatchedCall { _profiled: ProfiledCall::begin(Some(name)), is_counted }
    }

    #[cold]
    #[inline(never)]
    pub fn end(self) {
        if self.is_counted {
            threads::leave();
        }
    }
}
