//! Sums up the ranks' profiles.

use std::collections::BTreeMap;

use crate::Result;

/// The table shows this many calls.
const MOST_CALLS: usize = 12;

#[derive(Default)]
pub(super) struct Profile {
    /// For each rank, the nanoseconds from start to end, and those in MPI.
    ranks: BTreeMap<u32, [u64; 2]>,
    /// For each call and rank: the count, the nanoseconds and the bytes.
    calls: BTreeMap<String, BTreeMap<u32, [u64; 3]>>,
    /// The call, and the rank, thread, start and length.
    events: Vec<(String, [u64; 4])>,
}

impl Profile {
    pub fn add(&mut self, rank: u32, lines: &str) {
        for line in lines.lines() {
            let words: Vec<&str> = line.split(' ').collect();
            let numbers: Vec<u64> = words.iter().filter_map(|word| word.parse().ok()).collect();
            match (words[0], &numbers[..]) {
                ("span", [time]) => self.ranks.entry(rank).or_default()[0] += time,
                ("call", [count, time, bytes]) => {
                    let sums = self.calls.entry(words[1].into()).or_default().entry(rank).or_default();
                    *sums = [sums[0] + count, sums[1] + time, sums[2] + bytes];
                    self.ranks.entry(rank).or_default()[1] += time;
                }
                ("event", [thread, start, time]) => {
                    self.events.push((words[1].into(), [rank.into(), *thread, *start, *time]))
                }
                _ => {}
            }
        }
    }

    pub fn table(&self) -> String {
        let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
        let share = |[span, inside]: [u64; 2]| 100.0 * inside as f64 / span.max(1) as f64;
        let by_share = |a: &(&u32, &[u64; 2]), b: &(&u32, &[u64; 2])| share(*a.1).total_cmp(&share(*b.1));
        let Some((least, most)) = self.ranks.iter().min_by(by_share).zip(self.ranks.iter().max_by(by_share)) else {
            return "no rank has finalized, so there is no profile".into();
        };
        let (count, total) =
            (self.ranks.len() as u64, [0, 1].map(|field| self.ranks.values().map(|it| it[field]).sum::<u64>()));
        let mut text =
            format!("profile of {count} ranks over {:.3} s: {:.1}% in MPI", seconds(total[0] / count), share(total));
        text +=
            &format!(", from {:.1}% (rank {}) to {:.1}% (rank {})\n", share(*least.1), least.0, share(*most.1), most.0);
        text +=
            &format!("  {:<28}{:>12}{:>16}{:>12}{:>12}  slowest rank\n", "call", "count", "bytes", "mean s", "most s");
        let sum = |ranks: &BTreeMap<u32, [u64; 3]>, field: usize| ranks.values().map(|it| it[field]).sum::<u64>();
        let mut calls: Vec<_> = self.calls.iter().collect();
        calls.sort_by_key(|(_, ranks)| std::cmp::Reverse(sum(ranks, 1)));
        for (name, ranks) in calls.into_iter().take(MOST_CALLS) {
            let (slowest, most) =
                ranks.iter().map(|(rank, it)| (*rank, it[1])).max_by_key(|it| it.1).unwrap_or_default();
            let (mean, most) = (seconds(sum(ranks, 1) / count), seconds(most));
            text +=
                &format!("  {name:<28}{:>12}{:>16}{mean:>12.6}{most:>12.6}  {slowest}\n", sum(ranks, 0), sum(ranks, 2));
        }
        text
    }

    /// In the Trace Event format, unless the path is empty.
    pub fn write_timeline(&self, path: &str) -> Result {
        if path.is_empty() {
            return Ok(());
        }
        let origin = self.events.iter().map(|(_, numbers)| numbers[2]).min().unwrap_or(0);
        let names = self
            .ranks
            .keys()
            .map(|rank| format!(r#"{{"ph":"M","name":"process_name","pid":{rank},"args":{{"name":"rank {rank}"}}}}"#));
        let events = self.events.iter().map(|(name, [rank, thread, start, time])| {
            let (start, time) = ((start - origin) as f64 / 1e3, *time as f64 / 1e3);
            format!(r#"{{"ph":"X","name":"{name}","pid":{rank},"tid":{thread},"ts":{start},"dur":{time}}}"#)
        });
        let text = format!("[\n{}\n]\n", names.chain(events).collect::<Vec<_>>().join(",\n"));
        std::fs::write(path, text).map_err(|cause| format!("cannot write the timeline to {path}: {cause}"))
    }
}
