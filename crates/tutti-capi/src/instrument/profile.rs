//! Times each call. The launcher gets lines of `span NS`, `call NAME COUNT NS BYTES` and `event NAME THREAD START NS`.

use std::cell::Cell;
use std::collections::BTreeMap;

use rustix::time::{ClockId, clock_gettime};
use tutti_boot::Native;
use tutti_sys::Lock;

/// Bounds the memory of a rank's timeline. Later calls are still counted.
const MAX_EVENTS: usize = 200_000;

static PROFILE: Lock<Profile> = Lock::new(Profile { began: 0, calls: BTreeMap::new(), events: None });

thread_local! {
    /// The size of the buffers that the present call has been given.
    static BYTES: Cell<u64> = const { Cell::new(0) };
}

struct Profile {
    began: u64,
    calls: BTreeMap<&'static str, [u64; 3]>,
    events: Option<Vec<String>>,
}

/// Nanoseconds on a clock that hosts share as well as they can. It is never zero.
#[cold]
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Realtime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub(super) fn start(with_timeline: bool) {
    *PROFILE.lock() = Profile { began: now(), calls: BTreeMap::new(), events: with_timeline.then(Vec::new) };
}

#[cold]
pub fn count_bytes(len: usize) {
    BYTES.set(BYTES.get() + len as u64);
}

#[cold]
pub fn record(name: &'static str, began: u64) {
    let (time, mut profile) = (now().saturating_sub(began), PROFILE.lock());
    let totals = profile.calls.entry(name).or_default();
    *totals = [totals[0] + 1, totals[1] + time, totals[2] + BYTES.take()];
    if let Some(events) = profile.events.as_mut().filter(|events| events.len() < MAX_EVENTS) {
        events.push(format!("event {name} {} {began} {time}", rustix::thread::gettid().as_raw_nonzero()));
    }
}

pub(super) fn finish(launcher: &Native) {
    let mut profile = PROFILE.lock();
    let calls = std::mem::take(&mut profile.calls).into_iter();
    let mut lines = vec![format!("span {}", now().saturating_sub(profile.began))];
    lines.extend(calls.map(|(name, [count, time, bytes])| format!("call {name} {count} {time} {bytes}")));
    lines.extend(profile.events.take().into_iter().flatten());
    lines.chunks(4096).for_each(|lines| launcher.report_profile(&lines.join("\n")));
}
