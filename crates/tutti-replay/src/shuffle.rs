//! The draws of `--shuffle`.

use std::thread::ThreadId;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tutti_sys::Lock;

/// The first choice at a site waits so long for more to choose from, and its first send up to so long. Later ones wait
/// ever less, so that all of a site's waits add up to under three times the first.
const FIRST_CHOICE: Duration = Duration::from_millis(300);
const FIRST_SEND: Duration = Duration::from_millis(10);
const DECAY: f64 = -1.5;
/// Further sites count as one.
const MAX_SITES: usize = 256;

static SHUFFLE: Lock<Option<Shuffle>> = Lock::new(None);

struct Shuffle {
    /// Delays have a generator of their own, so that the picks do not depend on how many there were.
    picks: fastrand::Rng,
    delays: fastrand::Rng,
    calls_by_site: FxHashMap<u64, u32>,
    receiver: Option<ThreadId>,
    has_several_receivers: bool,
}

impl Shuffle {
    fn shorten(&mut self, first: Duration, site: u64) -> Duration {
        let has_room = self.calls_by_site.len() < MAX_SITES || self.calls_by_site.contains_key(&site);
        let calls = self.calls_by_site.entry(if has_room { site } else { 0 }).or_default();
        *calls = calls.saturating_add(1);
        first.mul_f64(f64::from(*calls).powf(DECAY))
    }
}

pub fn start(seed: u64, rank: u32) {
    let mut picks = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ u64::from(rank) << 32);
    SHUFFLE.lock().get_or_insert(Shuffle {
        delays: picks.fork(),
        picks,
        calls_by_site: FxHashMap::default(),
        receiver: None,
        has_several_receivers: false,
    });
}

/// Whether more than one thread has asked this, as each does that is about to narrow a wildcard.
pub fn has_several_receivers() -> bool {
    let me = std::thread::current().id();
    SHUFFLE.lock().as_mut().is_some_and(|shuffle| {
        shuffle.has_several_receivers |= *shuffle.receiver.get_or_insert(me) != me;
        shuffle.has_several_receivers
    })
}

/// How long a call waits for more to choose from. `site` is a hash of its stack.
pub fn patience(site: u64) -> Duration {
    SHUFFLE.lock().as_mut().map_or(Duration::ZERO, |shuffle| shuffle.shorten(FIRST_CHOICE, site))
}

pub fn delay_of_send(site: u64) -> Duration {
    let draw = |shuffle: &mut Shuffle| shuffle.shorten(FIRST_SEND, site).mul_f64(shuffle.delays.f64());
    SHUFFLE.lock().as_mut().map_or(Duration::ZERO, draw)
}

/// Keeps one of the candidates, or with `may_keep_several` any number but none, in any order.
pub fn pick(candidates: &mut Vec<u32>, may_keep_several: bool) {
    if let Some(Shuffle { picks, .. }) = &mut *SHUFFLE.lock()
        && candidates.len() > 1
    {
        picks.shuffle(candidates);
        candidates.truncate(if may_keep_several { picks.usize(1..=candidates.len()) } else { 1 });
    }
}
