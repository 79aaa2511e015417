//! Reports on many ranks, with like ranks folded into one line.

use std::collections::HashMap;

use tutti_boot::stack::Stack;

use super::jobs::Jobs;
use crate::diagnosis::Symbols;
use crate::protocol::RankId;

/// A report shows this many kinds of line.
pub const MAX_LINES: usize = 40;

/// A mistake that `--check` has found.
pub struct Finding {
    pub rank: RankId,
    pub text: String,
    pub stack: Stack,
}

/// Ranks of one job, and what there is to say of each.
pub struct Fold {
    pub ranks: Vec<RankId>,
    pub text: String,
}

/// In the order in which the texts first come.
pub fn fold(entries: impl Iterator<Item = (RankId, String)>) -> Vec<Fold> {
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

pub fn lines(jobs: &Jobs, folds: &[Fold]) -> String {
    let mut lines = String::new();
    for Fold { ranks, text } in folds.iter().take(MAX_LINES) {
        lines += &format!("  {}: {text}\n", jobs.name(ranks));
    }
    if folds.len() > MAX_LINES {
        lines += &format!("  and {} more lines\n", folds.len() - MAX_LINES);
    }
    lines
}

pub fn describe_findings(jobs: &Jobs, findings: &[Finding]) -> String {
    let mut symbols = Symbols::default();
    let describe = |finding: &Finding| {
        let text = symbols.render_with_sites(&finding.text, &jobs.sites, finding.rank.job);
        let site = symbols.call_site(&finding.stack);
        (finding.rank, if site.places.is_empty() { text } else { format!("{text}: {site}") })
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
