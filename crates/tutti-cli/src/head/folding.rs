//! Reports on many ranks, with like ranks folded into one line.

use std::collections::BTreeMap;

use tutti_os::ProcessId;

use super::Head;
use super::symbols::Symbols;
use crate::node::job_of;

/// A report shows this many kinds of line.
const MOST_LINES: usize = 40;

fn rank_of(process: u64) -> u32 {
    ProcessId::from_bits(process).rank()
}

/// Groups processes by their text, in the order in which the texts first come.
fn group(entries: impl Iterator<Item = (u64, String)>) -> Vec<(Vec<u64>, String)> {
    let (mut groups, mut places) = (Vec::<(Vec<u64>, String)>::new(), BTreeMap::new());
    for (process, text) in entries {
        let place = *places.entry((job_of(process), text.clone())).or_insert(groups.len());
        groups.extend((place == groups.len()).then(|| (Vec::new(), text)));
        groups[place].0.push(process);
    }
    groups
}

impl Head {
    /// Such as "ranks 0-3, 7". The processes are of one job, and in order.
    pub(super) fn name_ranks(&self, processes: &[u64]) -> String {
        let run = |run: &[u64]| match run {
            [only] => rank_of(*only).to_string(),
            _ => format!("{}-{}", rank_of(run[0]), rank_of(run[run.len() - 1])),
        };
        let runs: Vec<String> = processes.chunk_by(|a, b| a + 1 == *b).map(run).collect();
        let job = if job_of(processes[0]) == self.first_job && self.options.parent.is_none() {
            ""
        } else {
            " of a spawned job"
        };
        format!("rank{} {}{job}", if processes.len() > 1 { "s" } else { "" }, runs.join(", "))
    }

    fn lines(&self, groups: Vec<(Vec<u64>, String)>) -> String {
        let more = (groups.len() > MOST_LINES).then(|| format!("  and {} more lines\n", groups.len() - MOST_LINES));
        groups
            .iter()
            .take(MOST_LINES)
            .map(|(ranks, text)| format!("  {}: {text}\n", self.name_ranks(ranks)))
            .chain(more)
            .collect()
    }

    /// `states` has the process id and the kernel's state of the ranks that have been surveyed.
    pub(super) fn describe_ranks(&self, states: &BTreeMap<u64, (u32, String)>) -> String {
        let mut symbols = Symbols::default();
        let describe = |(process, rank): (&u64, &super::RankState)| {
            let text = match (&rank.wait, states.get(process)) {
                (Some(wait), _) => {
                    let (call, place) = symbols.call_site(&wait.frames);
                    format!(
                        "waits in {call} {}{}",
                        wait.text,
                        place.map(|place| format!(", in {place}")).unwrap_or_default()
                    )
                }
                (None, None) => "does not answer".into(),
                (None, Some((pid, state))) => {
                    let doing = match &**state {
                        "R" => "runs",
                        "T" | "t" => "is stopped",
                        "D" => "waits for a disk",
                        _ => "sleeps",
                    };
                    let phase = [
                        (rank.has_left, "after MPI_Finalize"),
                        (!rank.is_inside, "before MPI_Init"),
                        (true, "with no long wait in MPI"),
                    ];
                    let process = if self.ranks.len() <= 8 { format!(" (process {pid})") } else { String::new() };
                    format!(
                        "{doing} {}, on host {}{process}",
                        phase.iter().find(|it| it.0).map_or("", |it| it.1),
                        self.hosts.names[rank.host as usize]
                    )
                }
            };
            (*process, text)
        };
        let entries: Vec<_> = self.ranks.iter().map(describe).collect();
        // Ranks of a ring or a stencil differ only in their peer, which is as far from each.
        let relative = |(process, text): &(u64, String)| {
            let parts = text.split_once(" rank ").and_then(|(head, rest)| Some((head, rest.split_once(' ')?)));
            let shift = |(head, (peer, tail)): (&str, (&str, &str))| {
                Some(format!("{head} their rank {:+} {tail}", peer.parse::<i64>().ok()? - i64::from(rank_of(*process))))
            };
            parts.and_then(shift).unwrap_or(text.clone())
        };
        let (plain, shifted) = (group(entries.iter().cloned()), group(entries.iter().map(|it| (it.0, relative(it)))));
        let mut lines = self.lines(if 2 * shifted.len() < plain.len() { shifted } else { plain });
        let first = tutti_os::JobId::from_bits(self.first_job);
        let gone: Vec<u64> = (0..self.first_size)
            .map(|rank| first.process(rank).to_bits())
            .filter(|it| !self.ranks.contains_key(it))
            .collect();
        if !gone.is_empty() {
            lines += &format!("  {}: ended\n", self.name_ranks(&gone));
        }
        lines
    }

    pub(super) fn describe_findings(&self) -> Option<String> {
        let mut symbols = Symbols::default();
        let describe = |(process, text, frames): &(u64, String, Vec<_>)| match symbols.call_site(frames) {
            (call, Some(place)) => (*process, format!("{text}: {call} in {place}")),
            _ => (*process, text.clone()),
        };
        let mut groups = group(self.findings.iter().map(describe));
        for (ranks, text) in &mut groups {
            let count = ranks.len();
            ranks.sort_unstable();
            ranks.dedup();
            *text += &if count > ranks.len() { format!(" ({count} times)") } else { String::new() };
        }
        (!groups.is_empty()).then(|| format!("--check has found mistakes\n{}", self.lines(groups)))
    }
}
