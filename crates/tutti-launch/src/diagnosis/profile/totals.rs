//! Reads the lines that `tutti-core/src/profile/totals.rs` writes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use tutti_boot::stack::Stack;

use crate::diagnosis::symbols::Symbols;

/// Of one job.
#[derive(Default)]
pub struct Profile {
    pub(super) ranks: BTreeMap<u32, RankTotals>,
    pub(super) rows: Vec<Row>,
    pub(super) delays: Vec<Delay>,
    /// The map of who sends to whom has so many ranks in each of its rows and columns.
    pub(super) ranks_per_cell: u32,
    pub(super) traffic: BTreeMap<(u32, u32), Traffic>,
    pub(super) events: Vec<Event>,
    row_of_stack: HashMap<String, usize>,
    row_of_site: HashMap<(String, String), usize>,
    symbols: Symbols,
}

#[derive(Default)]
pub(super) struct RankTotals {
    /// From the start of MPI to its end.
    pub span: u64,
    pub in_mpi: u64,
    pub waiting: u64,
    /// By its own numbers for its sites.
    rows: Vec<usize>,
}

/// The calls of one function from one line.
#[derive(Default)]
pub(super) struct Row {
    pub call: String,
    /// Empty if it is not known.
    pub place: String,
    pub count: u64,
    pub bytes: u64,
    pub time: u64,
    pub waiting: u64,
    time_by_rank: HashMap<u32, u64>,
}

/// For how long one rank has waited for another, in one row.
pub(super) struct Delay {
    pub waiter: u32,
    pub late: u32,
    pub row: usize,
    pub time: u64,
}

#[derive(Default)]
pub(super) struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

/// One call, for the timeline.
pub(super) struct Event {
    pub row: usize,
    pub rank: u32,
    pub thread: u64,
    pub start: u64,
    pub time: u64,
}

pub(super) fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

pub(super) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

impl Profile {
    /// It skips what it does not understand.
    pub fn add(&mut self, rank: u32, lines: &str) {
        for line in lines.lines() {
            self.add_line(rank, line);
        }
    }

    fn add_line(&mut self, rank: u32, line: &str) -> Option<()> {
        let words: Vec<&str> = line.splitn(6, ' ').collect();
        let numbers: Vec<u64> = words[1..].iter().take(4).map_while(|word| word.parse().ok()).collect();
        let row_of = |site: u64| self.ranks.get(&rank)?.rows.get(site as usize).copied();
        match (words[0], &numbers[..]) {
            // A process that starts MPI again begins its numbers anew.
            ("span", &[time, ranks_per_cell]) => {
                self.ranks_per_cell = u32::try_from(ranks_per_cell).ok()?;
                let totals = self.ranks.entry(rank).or_default();
                add(&mut totals.span, time);
                totals.rows.clear();
            }
            ("site", &[count, time, waiting, bytes]) => {
                let waiting = waiting.min(time);
                let index = self.row_for(words.get(5)?);
                let totals = self.ranks.entry(rank).or_default();
                totals.rows.push(index);
                add(&mut totals.in_mpi, time);
                add(&mut totals.waiting, waiting);
                let row = &mut self.rows[index];
                add(&mut row.count, count);
                add(&mut row.bytes, bytes);
                add(&mut row.time, time);
                add(&mut row.waiting, waiting);
                add(row.time_by_rank.entry(rank).or_default(), time);
            }
            ("delay", &[site, late, time]) if late != u64::from(rank) => {
                self.delays.push(Delay { waiter: rank, late: late.try_into().ok()?, row: row_of(site)?, time });
            }
            ("sent", &[column, messages, bytes]) => {
                let cell = (rank.checked_div(self.ranks_per_cell)?, column.try_into().ok()?);
                let traffic = self.traffic.entry(cell).or_default();
                add(&mut traffic.messages, messages);
                add(&mut traffic.bytes, bytes);
            }
            ("event", &[site, thread, start, time]) => {
                self.events.push(Event { row: row_of(site)?, rank, thread, start, time });
            }
            _ => {}
        }
        Some(())
    }

    fn row_for(&mut self, stack: &str) -> usize {
        if let Some(row) = self.row_of_stack.get(stack) {
            return *row;
        }
        let site = self.symbols.call_site(&Stack::decode(stack));
        let call = site.call_name().to_owned();
        let place = site.places.first().map(ToString::to_string).unwrap_or_default();
        let row = *self.row_of_site.entry((call.clone(), place.clone())).or_insert(self.rows.len());
        if row == self.rows.len() {
            self.rows.push(Row { call, place, ..Row::default() });
        }
        self.row_of_stack.insert(stack.into(), row);
        row
    }

    /// Over all ranks.
    pub(super) fn total(&self, of: fn(&RankTotals) -> u64) -> u64 {
        self.ranks.values().map(of).fold(0, u64::saturating_add)
    }

    /// In seconds.
    pub(super) fn per_rank(&self, time: u64) -> f64 {
        seconds(time) / self.ranks.len().max(1) as f64
    }

    pub(super) fn costliest_rows(&self) -> Vec<&Row> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|row| Reverse(row.time));
        rows
    }
}

impl Row {
    /// The time of the rank that has spent most here.
    pub fn most(&self) -> u64 {
        self.time_by_rank.values().copied().max().unwrap_or(0)
    }

    /// Such as "MPI_Send in main (ring.c:7)".
    pub fn name(&self) -> String {
        if self.place.is_empty() { self.call.clone() } else { format!("{} in {}", self.call, self.place) }
    }
}
