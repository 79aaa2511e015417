//! Reports on many ranks, with like ranks folded into one line.

use std::collections::{BTreeMap, HashMap};

use super::deadlock::Wait;
use super::jobs::{Jobs, Phase, RankState};
use super::symbols::{CallSite, Symbols};
use crate::plan::HostTable;
use crate::protocol::{Frame, ProcessState, RankId};

/// A report shows this many kinds of line.
const MAX_LINES: usize = 40;
/// With more ranks, process ids would keep like ranks apart.
const MAX_RANKS_WITH_PIDS: usize = 8;

/// A mistake that `--check` has found.
pub struct Finding {
    pub rank: RankId,
    pub text: String,
    pub frames: Vec<Frame>,
}

/// Ranks of one job, and what there is to say of each.
struct Fold {
    ranks: Vec<RankId>,
    text: String,
}

/// In the order in which the texts first come.
fn fold(entries: impl Iterator<Item = (RankId, String)>) -> Vec<Fold> {
    let mut folds = Vec::new();
    let mut places = HashMap::new();
    for (rank, text) in entries {
        let place = *places.entry((rank.job, text.clone())).or_insert(folds.len());
        if place == folds.len() {
            folds.push(Fold { ranks: Vec::new(), text });
        }
        folds[place].ranks.push(rank);
    }
    folds
}

fn lines(jobs: &Jobs, folds: &[Fold]) -> String {
    let mut lines = String::new();
    for Fold { ranks, text } in folds.iter().take(MAX_LINES) {
        lines += &format!("  {}: {text}\n", jobs.name(ranks));
    }
    if folds.len() > MAX_LINES {
        lines += &format!("  and {} more lines\n", folds.len() - MAX_LINES);
    }
    lines
}

/// What each rank is doing. `surveyed` has the processes of the ranks whose hosts have answered.
pub fn describe_ranks(jobs: &Jobs, hosts: &HostTable, surveyed: &BTreeMap<RankId, ProcessState>) -> String {
    let mut symbols = Symbols::default();
    let shows_pids = jobs.ranks.len() <= MAX_RANKS_WITH_PIDS;
    let describe = |(id, rank): (&RankId, &RankState)| match (&rank.wait, surveyed.get(id)) {
        (Some(wait), _) => (*id, describe_wait(wait, &mut symbols)),
        (None, Some(process)) => (*id, describe_process(process, rank.phase, hosts.name(rank.host), shows_pids)),
        (None, None) => (*id, "does not answer".into()),
    };
    let entries: Vec<(RankId, String)> = jobs.ranks.iter().map(describe).collect();
    let plain = fold(entries.iter().cloned());
    let relative = fold(entries.into_iter().map(|(id, text)| (id, with_relative_peer(id, &text).unwrap_or(text))));
    let mut lines = lines(jobs, if 2 * relative.len() < plain.len() { &relative } else { &plain });
    let all = (0..jobs.first_size).map(|rank| RankId { job: jobs.first, rank });
    let ended: Vec<RankId> = all.filter(|id| !jobs.ranks.contains_key(id)).collect();
    if !ended.is_empty() {
        lines += &format!("  {}: ended\n", jobs.name(&ended));
    }
    lines
}

fn describe_wait(wait: &Wait, symbols: &mut Symbols) -> String {
    let CallSite { call, place } = symbols.call_site(&wait.frames);
    let place = place.map(|place| format!(", in {place}")).unwrap_or_default();
    format!("waits in {call} {}{place}", wait.text)
}

fn describe_process(process: &ProcessState, phase: Phase, host: &str, shows_pid: bool) -> String {
    let doing = match process.letter {
        'R' => "runs",
        'T' | 't' => "is stopped",
        'D' => "waits for a disk",
        _ => "sleeps",
    };
    let when = match phase {
        Phase::Starting => "before MPI_Init",
        Phase::Initialized => "with no long wait in MPI",
        Phase::Finalized => "after MPI_Finalize",
    };
    let pid = if shows_pid { format!(" (process {})", process.pid) } else { String::new() };
    format!("{doing} {when}, on host {host}{pid}")
}

/// Ranks of a ring or a stencil differ only in their peer, which is as far from each.
fn with_relative_peer(id: RankId, text: &str) -> Option<String> {
    let (before, rest) = text.split_once(" rank ")?;
    let (peer, after) = rest.split_once(' ')?;
    let distance = peer.parse::<i64>().ok()? - i64::from(id.rank);
    Some(format!("{before} their rank {distance:+} {after}"))
}

pub fn describe_findings(jobs: &Jobs, findings: &[Finding]) -> String {
    let mut symbols = Symbols::default();
    let describe = |finding: &Finding| match symbols.call_site(&finding.frames) {
        CallSite { call, place: Some(place) } => (finding.rank, format!("{}: {call} in {place}", finding.text)),
        CallSite { place: None, .. } => (finding.rank, finding.text.clone()),
    };
    let mut folds = fold(findings.iter().map(describe));
    for Fold { ranks, text } in &mut folds {
        let count = ranks.len();
        ranks.sort_unstable();
        ranks.dedup();
        if count > ranks.len() {
            *text += &format!(" ({count} times)");
        }
    }
    format!("--check has found mistakes\n{}", lines(jobs, &folds))
}
