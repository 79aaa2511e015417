//! Sums up the ranks' profiles. Times are in nanoseconds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::error::Result;

/// The table shows this many calls.
const MAX_CALLS: usize = 12;

#[derive(Default)]
pub struct Profile {
    ranks: BTreeMap<u32, RankTime>,
    /// By the name of the call, and then by rank.
    calls: BTreeMap<String, BTreeMap<u32, CallTotals>>,
    events: Vec<Event>,
}

#[derive(Clone, Copy, Default)]
struct RankTime {
    /// From the start of MPI to its end.
    span: u64,
    in_mpi: u64,
}

#[derive(Clone, Copy, Default)]
struct CallTotals {
    count: u64,
    time: u64,
    bytes: u64,
}

/// One call, for the timeline.
struct Event {
    call: String,
    rank: u32,
    thread: u64,
    start: u64,
    time: u64,
}

impl RankTime {
    fn percent_in_mpi(self) -> f64 {
        100.0 * self.in_mpi as f64 / self.span.max(1) as f64
    }
}

impl CallTotals {
    fn plus(self, other: &CallTotals) -> CallTotals {
        CallTotals { count: self.count + other.count, time: self.time + other.time, bytes: self.bytes + other.bytes }
    }

    fn of_all(ranks: &BTreeMap<u32, CallTotals>) -> CallTotals {
        ranks.values().fold(CallTotals::default(), CallTotals::plus)
    }
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

impl Profile {
    /// Takes lines of `span TIME`, `call NAME COUNT TIME BYTES` and `event NAME THREAD START TIME`.
    pub fn add(&mut self, rank: u32, lines: &str) {
        for line in lines.lines() {
            let words: Vec<&str> = line.split(' ').collect();
            let numbers: Vec<u64> = words.iter().filter_map(|word| word.parse().ok()).collect();
            match (words[0], &numbers[..]) {
                ("span", &[time]) => self.ranks.entry(rank).or_default().span += time,
                ("call", &[count, time, bytes]) => {
                    let totals = self.calls.entry(words[1].into()).or_default().entry(rank).or_default();
                    *totals = totals.plus(&CallTotals { count, time, bytes });
                    self.ranks.entry(rank).or_default().in_mpi += time;
                }
                ("event", &[thread, start, time]) => {
                    self.events.push(Event { call: words[1].into(), rank, thread, start, time });
                }
                _ => {}
            }
        }
    }

    pub fn table(&self) -> String {
        let Some(mut text) = self.headline() else { return "no rank has finalized, so there is no profile".into() };
        text +=
            &format!("  {:<28}{:>12}{:>16}{:>12}{:>12}  slowest rank\n", "call", "count", "bytes", "mean s", "most s");
        let mut calls = Vec::from_iter(&self.calls);
        calls.sort_by_key(|(_, ranks)| Reverse(CallTotals::of_all(ranks).time));
        for (name, ranks) in calls.into_iter().take(MAX_CALLS) {
            let CallTotals { count, time, bytes } = CallTotals::of_all(ranks);
            let Some((slowest, its_totals)) = ranks.iter().max_by_key(|(_, totals)| totals.time) else { continue };
            let mean = seconds(time / self.ranks.len() as u64);
            let most = seconds(its_totals.time);
            text += &format!("  {name:<28}{count:>12}{bytes:>16}{mean:>12.6}{most:>12.6}  {slowest}\n");
        }
        text
    }

    /// `None` if no rank has sent a profile.
    fn headline(&self) -> Option<String> {
        let shares = || self.ranks.iter().map(|(rank, time)| (rank, time.percent_in_mpi()));
        let (least_rank, least) = shares().min_by(|(_, one), (_, other)| one.total_cmp(other))?;
        let (most_rank, most) = shares().max_by(|(_, one), (_, other)| one.total_cmp(other))?;
        let count = self.ranks.len() as u64;
        let total = RankTime {
            span: self.ranks.values().map(|time| time.span).sum(),
            in_mpi: self.ranks.values().map(|time| time.in_mpi).sum(),
        };
        Some(format!(
            "profile of {count} ranks over {:.3} s: {:.1}% in MPI, from {least:.1}% (rank {least_rank}) to {most:.1}% \
             (rank {most_rank})\n",
            seconds(total.span / count),
            total.percent_in_mpi()
        ))
    }

    /// In the Trace Event format, unless the path is empty.
    pub fn write_timeline(&self, path: &str) -> Result {
        if path.is_empty() {
            return Ok(());
        }
        let mut records = Vec::new();
        for rank in self.ranks.keys() {
            records.push(format!(r#"{{"ph":"M","name":"process_name","pid":{rank},"args":{{"name":"rank {rank}"}}}}"#));
        }
        let origin = self.events.iter().map(|event| event.start).min().unwrap_or(0);
        let microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
        for Event { call, rank, thread, start, time } in &self.events {
            let start = microseconds(start - origin);
            let time = microseconds(*time);
            records
                .push(format!(r#"{{"ph":"X","name":"{call}","pid":{rank},"tid":{thread},"ts":{start},"dur":{time}}}"#));
        }
        let text = format!("[\n{}\n]\n", records.join(",\n"));
        std::fs::write(path, text).map_err(|cause| format!("cannot write the timeline to {path}: {cause}"))
    }
}
