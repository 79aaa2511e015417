//! A profile as text.

use super::lateness::{Lateness, count};
use super::totals::{Profile, percent, seconds};

/// The table shows this many call sites.
const MAX_ROWS: usize = 12;

pub fn table(profile: &Profile) -> String {
    let mut text = headline(profile) + "\n";
    if profile.ranks.is_empty() {
        return text;
    }
    for sentence in Lateness::of(profile).sentences {
        text += &format!("  {sentence}\n");
    }
    let rows = profile.costliest_rows();
    let (shown, rest) = rows.split_at(rows.len().min(MAX_ROWS));
    let width = shown.iter().map(|row| row.call.len()).max().unwrap_or(0);
    text += &format!(
        "  {:<width$}{:>11}{:>15}{:>12}{:>12}{:>12}  site\n",
        "call", "count", "bytes", "waiting s", "transfer s", "most s"
    );
    for row in shown {
        let waiting = profile.per_rank(row.waiting);
        let transfer = profile.per_rank(row.time - row.waiting);
        let numbers =
            format!("{:>11}{:>15}{waiting:>12.6}{transfer:>12.6}{:>12.6}", row.count, row.bytes, seconds(row.most()));
        text += format!("  {:<width$}{numbers}  {}", row.call, row.place).trim_end();
        text.push('\n');
    }
    if !rest.is_empty() {
        let time: f64 = rest.iter().map(|row| profile.per_rank(row.time)).sum();
        text += &format!("  and {time:.6} s at {}\n", count(rest.len(), "more site"));
    }
    text
}

pub(super) fn headline(profile: &Profile) -> String {
    let mut shares =
        Vec::from_iter(profile.ranks.iter().map(|(rank, totals)| (rank, percent(totals.in_mpi, totals.span))));
    shares.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    let Some(((least_rank, least), (most_rank, most))) = shares.first().zip(shares.last()) else {
        return "no rank has finalized, so there is no profile".into();
    };
    let span = profile.total(|rank| rank.span);
    format!(
        "profile of {} over {:.3} s: {:.1}% in MPI, from {least:.1}% (rank {least_rank}) to {most:.1}% (rank {most_rank}); \
         {:.1}% waiting",
        count(shares.len(), "rank"),
        profile.per_rank(span),
        percent(profile.total(|rank| rank.in_mpi), span),
        percent(profile.total(|rank| rank.waiting), span)
    )
}
