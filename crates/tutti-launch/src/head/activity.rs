//! The table of what each rank is doing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tutti_boot::stack::Stack;

use super::deadlock::Call;
use super::folding::{Fold, MAX_LINES, fold, lines};
use super::jobs::{Jobs, Phase, RankState};
use crate::diagnosis::{CallSite, Symbols};
use crate::plan::HostTable;
use crate::protocol::{ProcessState, RankId};

/// Of the lines that belong to the one above.
const INDENT: &str = "      ";
/// A line lists the process ids of up to so many ranks.
const MAX_PIDS: usize = 8;

/// What a survey has brought.
#[derive(Clone, Copy)]
pub struct Processes<'a> {
    pub states: &'a BTreeMap<RankId, ProcessState>,
    pub scripts: &'a BTreeMap<RankId, Stack>,
}

/// What one rank is doing.
struct Activity {
    /// Such as "waits in MPI_Recv".
    doing: String,
    /// Such as " from rank 1".
    arguments: String,
    site: Option<CallSite>,
    /// A new line for each.
    unmatched: String,
}

/// How much of an activity tells ranks apart. Each leaves out more than the one before.
#[derive(Clone, Copy)]
enum Detail {
    All,
    /// Ranks of a ring or a stencil differ only in their peers, which are as far from each.
    RelativePeers,
    Lines,
    /// Ranks that compute are each at some line of the same few functions.
    Functions,
}

/// `now` is by the node's clock.
pub fn describe_ranks(jobs: &Jobs, hosts: &HostTable, now: Duration, processes: Option<Processes>) -> String {
    let mut symbols = Symbols::default();
    let mut activities = BTreeMap::new();
    for (id, rank) in &jobs.ranks {
        activities.insert(*id, Activity::of(*id, rank, now, processes, &mut symbols));
    }
    let fold_by = |detail| fold(activities.iter().map(|(id, activity)| (*id, activity.text(*id, detail))));
    let mut folds = fold_by(Detail::All);
    for detail in [Detail::RelativePeers, Detail::Lines, Detail::Functions] {
        let fewer = fold_by(detail);
        let is_lossless = matches!(detail, Detail::RelativePeers);
        if 2 * fewer.len() < folds.len() && is_lossless || fewer.len() < folds.len() && folds.len() > MAX_LINES {
            folds = fewer;
        }
    }
    if folds.len() > MAX_LINES {
        folds.sort_by_key(|fold| fold.ranks.len()); // the odd ones must not be those that are cut off
    }
    for fold in folds.iter_mut().filter(|fold| jobs.ranks[&fold.ranks[0]].wait.is_none()) {
        let end = fold.text.find('\n').unwrap_or(fold.text.len());
        let whereabouts = whereabouts(fold, jobs, hosts, processes);
        fold.text.insert_str(end, &whereabouts);
    }
    let mut lines = lines(jobs, &folds);
    let all = (0..jobs.first_size).map(|rank| RankId { job: jobs.first, rank });
    let ended: Vec<RankId> = all.filter(|id| !jobs.ranks.contains_key(id)).collect();
    if !ended.is_empty() {
        lines += &format!("  {}: ended\n", jobs.name(&ended));
    }
    lines
}

/// Where to attach a debugger.
fn whereabouts(fold: &Fold, jobs: &Jobs, hosts: &HostTable, processes: Option<Processes>) -> String {
    let their_hosts: BTreeSet<_> = fold.ranks.iter().map(|id| jobs.ranks[id].host).collect();
    if their_hosts.len() > 1 {
        return format!(", on {} hosts", their_hosts.len());
    }
    let host = hosts.name(jobs.ranks[&fold.ranks[0]].host);
    let pids: Vec<String> =
        fold.ranks.iter().filter_map(|id| Some(processes?.states.get(id)?.pid.to_string())).collect();
    match pids.len() {
        1 => format!(", on host {host} (process {})", pids[0]),
        2..=MAX_PIDS => format!(", on host {host} (processes {})", pids.join(", ")),
        _ => format!(", on host {host}"),
    }
}

impl Activity {
    fn of(
        id: RankId,
        rank: &RankState,
        now: Duration,
        processes: Option<Processes>,
        symbols: &mut Symbols,
    ) -> Activity {
        let process = processes.and_then(|processes| processes.states.get(&id));
        let is_stopped = process.is_some_and(|process| matches!(process.letter, 'T' | 't'));
        if let Some(wait) = &rank.wait {
            let mut activity = Activity::of_call(if is_stopped { "is stopped" } else { "waits" }, &wait.call, symbols);
            if wait.has_died {
                activity = Activity::plain("has died of an uncaught exception, and waits in MPI_Finalize".into(), None);
            }
            return activity;
        }
        if let Some(polling) = rank.polling(now).filter(|_| !is_stopped) {
            return Activity::of_call("polls", &polling.call, symbols);
        }
        let Some(process) = process else { return Activity::plain("does not answer".into(), None) };
        let mut stack = Stack::decode(&process.stack);
        if let Some(script) = processes.and_then(|processes| processes.scripts.get(&id)) {
            stack.script = script.script.clone();
        }
        let site = symbols.call_site(&stack);
        let doing = match process.letter {
            'R' => "runs",
            'T' | 't' => "is stopped",
            'D' => "waits for a disk",
            _ => "sleeps",
        };
        let callee = site.call.as_ref().or(site.callee.as_ref().filter(|_| !site.places.is_empty()));
        let callee = callee.map(|name| format!(" in {name}")).unwrap_or_default();
        let when = match rank.phase {
            Phase::Starting => " before MPI_Init",
            Phase::Initialized if stack == Stack::default() => " with no long wait in MPI, and cannot be traced",
            Phase::Initialized if callee.is_empty() => " outside MPI",
            Phase::Initialized => "",
            Phase::Finalized => " after MPI_Finalize",
        };
        Activity::plain(format!("{doing}{callee}{when}"), Some(site))
    }

    fn plain(doing: String, site: Option<CallSite>) -> Activity {
        Activity { doing, arguments: String::new(), site, unmatched: String::new() }
    }

    fn of_call(verb: &str, call: &Call, symbols: &mut Symbols) -> Activity {
        let site = symbols.call_site(&call.stack);
        Activity {
            doing: format!("{verb} in {}", site.call_name()),
            arguments: format!(" {}", symbols.render(&call.text)),
            site: Some(site),
            unmatched: symbols.render(&call.unmatched).lines().map(|line| format!("\n{INDENT}{line}")).collect(),
        }
    }

    fn text(&self, id: RankId, detail: Detail) -> String {
        let Activity { doing, arguments, site, unmatched } = self;
        let innermost = site.as_ref().and_then(|site| site.places.first());
        let place = innermost.map(|place| format!(", in {place}")).unwrap_or_default();
        let callers = site.as_ref().map(|site| site.callers(INDENT)).unwrap_or_default();
        match detail {
            Detail::All => format!("{doing}{arguments}{place}{callers}{unmatched}"),
            Detail::RelativePeers => {
                format!("{doing}{}{place}{callers}{}", relative_to(id, arguments), relative_to(id, unmatched))
            }
            Detail::Lines => format!("{doing}{place}{callers}"),
            Detail::Functions => {
                let function = innermost.map(|place| format!(", in {}", place.function)).unwrap_or_default();
                format!("{doing}{function}{callers}")
            }
        }
    }
}

/// Makes "their rank +1" of "rank 8", for rank 7.
fn relative_to(id: RankId, text: &str) -> String {
    let mut parts = text.split(" rank ");
    let mut relative = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let (peer, rest) = part.split_once(' ').unwrap_or((part, ""));
        match peer.parse::<u32>() {
            Ok(peer) => relative += &format!(" their rank {:+} {rest}", i64::from(peer) - i64::from(id.rank)),
            Err(_) => relative += &format!(" rank {part}"),
        }
    }
    relative
}
