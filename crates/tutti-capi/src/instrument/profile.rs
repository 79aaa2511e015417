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
    calls: BTreeMap<&'static str, Totals>,
    events: Option<Vec<String>>,
}

/// Over all calls of one function.
#[derive(Default)]
struct Totals {
    calls: u64,
    nanoseconds: u64,
    bytes: u64,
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
    let nanoseconds = now().saturating_sub(began);
    let mut profile = PROFILE.lock();
    let totals = profile.calls.entry(name).or_default();
    totals.calls += 1;
    totals.nanoseconds += nanoseconds;
    totals.bytes += BYTES.take();
    if let Some(events) = &mut profile.events
        && events.len() < MAX_EVENTS
    {
        let thread = rustix::thread::gettid().as_raw_nonzero();
        events.push(format!("event {name} {thread} {began} {nanoseconds}"));
    }
}

pub(super) fn finish(launcher: &Native) {
    const LINES_PER_REPORT: usize = 4096;
    let mut profile = PROFILE.lock();
    let mut lines = vec![format!("span {}", now().saturating_sub(profile.began))];
    for (name, Totals { calls, nanoseconds, bytes }) in std::mem::take(&mut profile.calls) {
        lines.push(format!("call {name} {calls} {nanoseconds} {bytes}"));
    }
    lines.extend(profile.events.take().unwrap_or_default());
    for chunk in lines.chunks(LINES_PER_REPORT) {
        launcher.report_profile(&chunk.join("\n"));
    }
}
