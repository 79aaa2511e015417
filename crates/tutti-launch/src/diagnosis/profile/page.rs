//! A profile as one page, which has no script and loads nothing.

use super::lateness::{Lateness, count};
use super::table::headline;
use super::totals::{Profile, RankTotals, Traffic, percent, seconds};

const MAX_ROWS: usize = 100;
/// Of the chart of ranks, in its own units. With more ranks than that, a bar stands for several.
const CHART_WIDTH: usize = 1024;
const CHART_HEIGHT: f64 = 180.0;
const MAP_SIDE: f64 = 512.0;
/// An axis has at most so many numbers.
const MAX_TICKS: u32 = 16;
const KEYS: &str = r#"<span class="key outside"></span>outside MPI<span class="key transfer"></span>transfer<span class="key waiting"></span>waiting"#;

pub(super) fn page(profile: &Profile) -> String {
    let lateness = Lateness::of(profile);
    let findings: String =
        lateness.sentences.iter().map(|text| format!("<p class=finding>{}</p>\n", escaped(text))).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Tutti profile</title>
<style>
{}</style>
<h1>Tutti {}</h1>
{findings}<h2>Time by rank</h2>
{}<h2>Call sites</h2>
{}<h2>Who sends to whom</h2>
{}</html>
"#,
        include_str!("page.css"),
        headline(profile),
        chart_of_ranks(profile, &lateness.ranks),
        table_of_sites(profile),
        map_of_traffic(profile)
    )
}

/// Fit for the content of an element.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn chart_of_ranks(profile: &Profile, late: &[u32]) -> String {
    let ranks = Vec::from_iter(&profile.ranks);
    let outside = |totals: &RankTotals| totals.span.saturating_sub(totals.in_mpi);
    // With threads, the calls may take longer than the run.
    let longest = ranks.iter().map(|(_, totals)| totals.span.max(totals.in_mpi)).max().unwrap_or(0);
    let ranks_per_bar = ranks.len().div_ceil(CHART_WIDTH).max(1);
    let step = CHART_WIDTH as f64 / ranks.len().div_ceil(ranks_per_bar).max(1) as f64;
    let width = if step >= 8.0 { 0.85 } else { 1.0 };
    let mut bars = String::new();
    let mut labels = String::new();
    let tick_step = tick_step(ranks.len() as u32);
    for (index, run) in ranks.chunks(ranks_per_bar).enumerate() {
        let Some((rank, totals)) = run.iter().max_by_key(|(_, totals)| outside(totals)) else { continue };
        let parts =
            [("outside", outside(totals)), ("transfer", totals.in_mpi - totals.waiting), ("waiting", totals.waiting)];
        let [outside, transfer, waiting] = parts.map(|(_, time)| seconds(time));
        bars += &format!(
            "<g><title>rank {rank}: {outside:.3} s outside MPI, {transfer:.3} s transfer, {waiting:.3} s waiting</title>"
        );
        let mut top = CHART_HEIGHT;
        for (class, time) in parts {
            let height = percent(time, longest) / 100.0 * CHART_HEIGHT;
            top -= height;
            bars +=
                &format!(r#"<rect class="{class}" x="{index}" y="{top:.2}" width="{width}" height="{height:.2}"/>"#);
        }
        bars += "</g>\n";
        let middle = (index as f64 + width / 2.0) * step;
        for (rank, _) in run {
            if *rank % tick_step == 0 {
                labels += &label(middle, CHART_HEIGHT + 16.0, "middle", &rank.to_string());
            }
            if late.first() == Some(rank) {
                labels +=
                    &format!(r#"<text class="late" x="{middle:.1}" y="-18" text-anchor="middle">rank {rank}</text>"#);
            }
            if late.contains(rank) {
                labels += &format!(r#"<path class="late" d="M{middle:.1} -2l-5 -10h10z"/>"#);
            }
        }
    }
    labels += &label(-6.0, 10.0, "end", &format!("{:.3} s", seconds(longest)));
    labels += &label(-6.0, CHART_HEIGHT, "end", "0");
    let mut note = String::from(if late.is_empty() { "" } else { " &nbsp; ▼ came late" });
    if ranks_per_bar > 1 {
        note += &format!(" &nbsp; Of each {ranks_per_bar} ranks, a bar shows the one that was longest outside MPI.");
    }
    format!(
        "<p class=note>{KEYS}{note}</p>\n<svg viewBox=\"-70 -32 {} {}\" role=\"img\" aria-label=\"time by rank\">\
         <g class=\"marks\" transform=\"scale({step} 1)\">\n{bars}</g>{labels}</svg>\n",
        CHART_WIDTH + 80,
        CHART_HEIGHT + 54.0
    )
}

fn table_of_sites(profile: &Profile) -> String {
    let rows = profile.costliest_rows();
    let longest = rows.first().map_or(0, |row| row.time);
    let mut table = String::from(
        "<p class=note>Waiting is time in which nothing moved, and transfer is the rest. Both are means over all ranks.</p>\n\
         <div class=sites><table><tr><th class=name>Call<th class=name>Site<th>Count<th>Data<th>Waiting<th>Transfer<th>Most on one rank<th>\n",
    );
    for row in rows.iter().take(MAX_ROWS) {
        let transfer = row.time - row.waiting;
        let bar = |class, time| format!(r#"<span class={class} style="width:{:.1}%"></span>"#, percent(time, longest));
        table += &format!(
            "<tr><td class=name>{}<td class=name>{}<td>{}<td>{}<td>{:.6} s<td>{:.6} s<td>{:.6} s<td class=bar>{}{}\n",
            escaped(&row.call),
            escaped(&row.place),
            row.count,
            size(row.bytes),
            profile.per_rank(row.waiting),
            profile.per_rank(transfer),
            seconds(row.most()),
            bar("waiting", row.waiting),
            bar("transfer", transfer)
        );
    }
    table += "</table></div>\n";
    if rows.len() > MAX_ROWS {
        table += &format!("<p class=note>The table leaves out {}.</p>\n", count(rows.len() - MAX_ROWS, "cheaper site"));
    }
    table
}

fn map_of_traffic(profile: &Profile) -> String {
    const SCOPE: &str = "Sends, all-to-all and neighbourhood collectives";
    let amounts = || profile.traffic.values().map(|traffic| traffic.bytes);
    let (Some(least), Some(most)) = (amounts().min(), amounts().max()) else {
        return format!("<p class=note>{SCOPE} have carried nothing.</p>\n");
    };
    let per_cell = profile.ranks_per_cell.max(1);
    let ranks = profile.ranks.keys().last().map_or(1, |last| last.saturating_add(1));
    let cells = profile.traffic.keys().map(|(_, to)| to.saturating_add(1)).fold(ranks.div_ceil(per_cell), u32::max);
    let side = MAP_SIDE / f64::from(cells);
    let name = |cell: u32| {
        let first = cell.saturating_mul(per_cell);
        let last = first.saturating_add(per_cell).min(ranks) - 1;
        if last <= first { format!("rank {first}") } else { format!("ranks {first}-{last}") }
    };
    // Amounts often differ by orders of magnitude.
    let scale = |bytes: u64| (bytes as f64).ln_1p() - (least as f64).ln_1p();
    let colour = |bytes| {
        format!("hsl(211,68%,{:.0}%)", if most == least { 25.0 } else { 78.0 - 53.0 * scale(bytes) / scale(most) })
    };
    let mut marks = format!(r##"<rect width="{cells}" height="{cells}" fill="#f6f7f9"/>"##);
    for ((from, to), Traffic { messages, bytes }) in &profile.traffic {
        marks += &format!(
            r#"<rect x="{to}" y="{from}" width="1" height="1" fill="{}"><title>{} to {}: {} in {}</title></rect>"#,
            colour(*bytes),
            name(*from),
            name(*to),
            size(*bytes),
            count(*messages as usize, "message")
        );
    }
    let mut labels = label(MAP_SIDE / 2.0, -24.0, "middle", "receiver");
    labels += &format!(r#"<g transform="rotate(-90)">{}</g>"#, label(-MAP_SIDE / 2.0, -46.0, "middle", "sender"));
    for rank in (0..ranks).step_by(tick_step(ranks) as usize) {
        let middle = (f64::from(rank) + 0.5) / f64::from(per_cell) * side;
        labels += &label(middle, -6.0, "middle", &rank.to_string());
        labels += &label(-6.0, middle + 4.0, "end", &rank.to_string());
    }
    let key = |bytes| format!(r#"<span class=key style="background:{}"></span>{}"#, colour(bytes), size(bytes));
    let keys = if most == least { key(most) } else { key(least) + &key(most) };
    let blocks = if per_cell > 1 { format!(" A cell sums {per_cell} by {per_cell} ranks.") } else { String::new() };
    format!(
        "<p class=note>{keys} &nbsp; {SCOPE}, on a logarithmic scale.{blocks}</p>\n\
         <svg class=\"map\" viewBox=\"-60 -40 {} {}\" role=\"img\" aria-label=\"bytes by sender and receiver\">\
         <g class=\"marks\" transform=\"scale({side})\">{marks}</g>{labels}</svg>\n",
        MAP_SIDE + 70.0,
        MAP_SIDE + 46.0
    )
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}

/// A round distance between the ranks that an axis names.
fn tick_step(ranks: u32) -> u32 {
    let mut steps = (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u32.pow(power)));
    steps.find(|step| ranks.div_ceil(*step) <= MAX_TICKS).unwrap_or(ranks)
}

fn size(bytes: u64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}iB", bytes as f64 / 1024f64.powi(power as i32), b" KMGTPE"[power as usize] as char),
    }
}
