//! Says which ranks the others have waited for.

use std::collections::BTreeMap;

use super::totals::{Profile, percent, seconds};

/// So many ranks get a sentence each.
const MAX_NAMED: usize = 3;
/// Waits for other ranks are not worth a word below this part of the job's time.
const LEAST_PERCENT: f64 = 1.0;
/// Nor is a rank that has cost less than one part in so many of what the first has.
const LEAST_SHARE: u64 = 10;

pub(super) struct Lateness {
    /// Those that have sentences.
    pub ranks: Vec<u32>,
    pub sentences: Vec<String>,
}

#[derive(Default)]
struct Account {
    /// What the others have waited for this rank, by row.
    caused: BTreeMap<usize, u64>,
    /// The same by the rank that has waited.
    waiters: BTreeMap<u32, u64>,
    /// What it has waited for each other rank.
    suffered: BTreeMap<u32, u64>,
}

impl Lateness {
    pub fn of(profile: &Profile) -> Lateness {
        let mut accounts: BTreeMap<u32, Account> = BTreeMap::new();
        for delay in &profile.delays {
            let late = accounts.entry(delay.late).or_default();
            add(&mut late.caused, delay.row, delay.time);
            add(&mut late.waiters, delay.waiter, delay.time);
            add(&mut accounts.entry(delay.waiter).or_default().suffered, delay.late, delay.time);
        }
        let whole = profile.total(|rank| rank.span);
        let mut accounts = Vec::from_iter(accounts.into_iter().filter(|(_, account)| account.cost() > 0));
        let cost_of = |accounts: &[(u32, Account)]| {
            accounts.iter().map(|(_, account)| account.cost()).fold(0, u64::saturating_add)
        };
        if percent(cost_of(&accounts), whole) < LEAST_PERCENT {
            return Lateness { ranks: Vec::new(), sentences: Vec::new() };
        }
        // A rank that only passes on a wait of its own comes after the one that has caused it.
        accounts.sort_by(|(_, one), (_, other)| other.own_cost().total_cmp(&one.own_cost()));
        let least = accounts[0].1.cost() / LEAST_SHARE;
        let (mut named, mut rest): (Vec<_>, Vec<_>) =
            accounts.into_iter().partition(|(_, account)| account.cost() >= least);
        rest.extend(named.drain(named.len().min(MAX_NAMED)..));
        let mut sentences = Vec::from_iter(named.iter().map(|(rank, account)| account.describe(*rank, profile, whole)));
        if percent(cost_of(&rest), whole) >= LEAST_PERCENT {
            let cost = describe_cost(cost_of(&rest), whole);
            sentences.push(format!("waits for {} cost {cost}", count(rest.len(), "further rank")));
        }
        Lateness { ranks: named.iter().map(|(rank, _)| *rank).collect(), sentences }
    }
}

impl Account {
    fn cost(&self) -> u64 {
        sum(&self.caused)
    }

    /// The cost, less the part that its own waits explain, however many ranks it has passed those on to.
    fn own_cost(&self) -> f64 {
        let (_, lateness) = largest(&self.waiters).unwrap_or_default();
        self.cost() as f64 * (1.0 - sum(&self.suffered) as f64 / lateness.max(1) as f64)
    }

    fn describe(&self, rank: u32, profile: &Profile, whole: u64) -> String {
        let (row, there) = largest(&self.caused).unwrap_or_default();
        let mut sentence = format!(
            "rank {rank} came late: {} waited {}, of which {:.3} s in {}",
            count(self.waiters.len(), "other rank"),
            describe_cost(self.cost(), whole),
            seconds(there),
            profile.rows[row].name()
        );
        if let Some((other, time)) = largest(&self.suffered).filter(|(_, time)| *time > self.cost() / 2) {
            sentence += &format!("; it waited {:.3} s for rank {other} itself", seconds(time));
        }
        sentence
    }
}

fn describe_cost(cost: u64, whole: u64) -> String {
    format!("{:.3} s in all ({:.1}% of the job's time)", seconds(cost), percent(cost, whole))
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn add<K: Ord>(times: &mut BTreeMap<K, u64>, key: K, time: u64) {
    let sum = times.entry(key).or_default();
    *sum = sum.saturating_add(time);
}

fn sum<K>(times: &BTreeMap<K, u64>) -> u64 {
    times.values().copied().fold(0, u64::saturating_add)
}

fn largest<K: Copy>(times: &BTreeMap<K, u64>) -> Option<(K, u64)> {
    times.iter().map(|(key, time)| (*key, *time)).max_by_key(|(_, time)| *time)
}
