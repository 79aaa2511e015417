//! What a process sums up, and the lines in which it hands that on. `tutti-launch` reads them.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use rustix::time::{ClockId, clock_gettime};
use tutti_base::{JobId, ProcessId};
use tutti_boot::stack::{Backtrace, Stack};

/// A deep recursion has no end of stacks. Calls from further ones go by their names alone.
const MAX_SITES: usize = 4096;
/// So many of the costliest sites are handed on with their stacks, and so many of the costliest delays.
const MAX_STACKS: usize = 128;
const MAX_DELAYS: usize = 256;
/// Bounds the memory of a timeline. Later calls are still counted.
const MAX_EVENTS: usize = 200_000;
/// The map of who sends to whom has at most so many columns, each for a run of ranks.
const MAX_COLUMNS: u32 = 128;

/// The name of a call, unless its stack must tell, and that stack.
pub(super) type Origin = (Option<&'static str>, Option<Backtrace>);

pub(super) struct Totals {
    pub job: JobId,
    began: u64,
    numbers: FxHashMap<Origin, usize>,
    pub sites: Vec<Site>,
    /// By the site that has waited, and the rank that it has waited for.
    delays: FxHashMap<(usize, u32), u64>,
    ranks_per_column: u32,
    traffic: FxHashMap<u32, Traffic>,
    /// `None` without a timeline.
    events: Option<Vec<Event>>,
}

#[derive(Default)]
pub(super) struct Site {
    origin: Origin,
    pub calls: u64,
    pub time: u64,
    /// The part of that in which nothing has moved.
    pub waiting: u64,
    pub bytes: u64,
}

#[derive(Default)]
struct Traffic {
    messages: u64,
    bytes: u64,
}

struct Event {
    site: usize,
    thread: i32,
    began: u64,
    time: u64,
}

/// On a clock that hosts share as well as they can.
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Realtime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

impl Totals {
    pub fn new(job: JobId, size: u32, has_timeline: bool) -> Totals {
        Totals {
            job,
            began: now(),
            numbers: FxHashMap::default(),
            sites: Vec::new(),
            delays: FxHashMap::default(),
            ranks_per_column: size.div_ceil(MAX_COLUMNS),
            traffic: FxHashMap::default(),
            events: has_timeline.then(Vec::new),
        }
    }

    pub fn site_of(&mut self, origin: Origin) -> usize {
        if let Some(site) = self.numbers.get(&origin) {
            return *site;
        }
        if self.sites.len() >= MAX_SITES && origin.1.is_some() {
            return self.site_of((origin.0, None));
        }
        self.numbers.insert(origin.clone(), self.sites.len());
        self.sites.push(Site { origin, ..Site::default() });
        self.sites.len() - 1
    }

    pub fn add_delay(&mut self, site: usize, late: ProcessId, time: u64) {
        if time > 0 && late.job() == self.job {
            *self.delays.entry((site, late.rank())).or_default() += time;
        }
    }

    pub fn add_message(&mut self, to: ProcessId, len: usize) {
        if to.job() == self.job {
            let traffic = self.traffic.entry(to.rank() / self.ranks_per_column).or_default();
            traffic.messages += 1;
            traffic.bytes += len as u64;
        }
    }

    pub fn add_event(&mut self, site: usize, began: u64, time: u64) {
        if let Some(events) = self.events.as_mut().filter(|events| events.len() < MAX_EVENTS) {
            events.push(Event { site, thread: rustix::thread::gettid().as_raw_nonzero().get(), began, time });
        }
    }

    pub fn into_lines(self, ended: u64) -> Vec<String> {
        let mut lines = vec![format!("span {} {}", ended.saturating_sub(self.began), self.ranks_per_column)];
        let costliest = largest(self.sites.iter().map(|site| site.time).enumerate(), MAX_STACKS);
        for (number, Site { origin: (name, backtrace), calls, time, waiting, bytes }) in self.sites.iter().enumerate() {
            let backtrace = backtrace.as_ref().filter(|_| costliest.contains_key(&number));
            let stack = Stack { call: name.map(String::from), ..backtrace.map(Backtrace::locate).unwrap_or_default() };
            lines.push(format!("site {calls} {time} {waiting} {bytes} {}", stack.encode()));
        }
        for ((site, late), time) in largest(self.delays.into_iter(), MAX_DELAYS) {
            lines.push(format!("delay {site} {late} {time}"));
        }
        for (column, Traffic { messages, bytes }) in self.traffic {
            lines.push(format!("sent {column} {messages} {bytes}"));
        }
        for Event { site, thread, began, time } in self.events.unwrap_or_default() {
            lines.push(format!("event {site} {thread} {began} {time}"));
        }
        lines
    }
}

fn largest<K: Eq + Hash>(times: impl Iterator<Item = (K, u64)>, most: usize) -> FxHashMap<K, u64> {
    let mut times = Vec::from_iter(times);
    times.sort_by_key(|(_, time)| Reverse(*time));
    times.into_iter().take(most).collect()
}
