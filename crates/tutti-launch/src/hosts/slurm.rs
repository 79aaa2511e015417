//! The hosts of a Slurm allocation.

use std::env;

use super::slots::{Slots, parse_count};
use crate::error::Result;
use crate::limits::{MAX_HOSTS, MAX_SLOTS};

/// The longest name that DNS allows.
const MAX_NAME_LEN: usize = 253;
/// From here on, numbers stand for the batch script, the shell of `salloc` and the like.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// `None` unless this process is in an allocation.
pub fn allocation() -> Result<Option<Vec<Slots>>> {
    let Ok(list) = env::var("SLURM_JOB_NODELIST") else { return Ok(None) };
    let Ok(tasks) = env::var("SLURM_TASKS_PER_NODE").or(env::var("SLURM_JOB_CPUS_PER_NODE")) else { return Ok(None) };
    // Within a step, the tasks are those of the step's hosts. In that of `salloc` they are still the job's.
    let is_in_step = env::var("SLURM_STEP_ID").is_ok_and(|id| id.parse().is_ok_and(|id: u32| id < FIRST_SPECIAL_STEP));
    let list = env::var("SLURM_STEP_NODELIST").ok().filter(|_| is_in_step).unwrap_or(list);
    parse(&list, &tasks).map(Some).ok_or_else(|| {
        format!(
            "cannot read Slurm's list of hosts, {list:?}, with its tasks, {tasks:?}; it can have at most {MAX_HOSTS} \
             hosts, of {MAX_SLOTS} slots each"
        )
    })
}

/// From texts such as `a[01-03,7],b` and `2(x4),1`.
fn parse(list: &str, tasks: &str) -> Option<Vec<Slots>> {
    let mut counts = Vec::new();
    for item in tasks.split(',') {
        let (count, times) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        counts.extend(std::iter::repeat_n(parse_count(count).ok()?, parse_count(times).ok()? as usize));
        if counts.len() > MAX_HOSTS {
            return None;
        }
    }
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    let mut names = Vec::new();
    for pattern in list.split(is_separator) {
        names.extend(expand(pattern, MAX_HOSTS - names.len())?);
    }
    Some(names.into_iter().zip(counts).map(|(name, count)| Slots::new(name, Some(count))).collect())
}

/// The names that a pattern such as `r[1-2]c[1,3]` stands for, unless they are more than `room`.
fn expand(pattern: &str, room: usize) -> Option<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((literal, bracketed)) = rest.split_once('[') {
        let (ranges, after) = bracketed.split_once(']')?;
        let numbers = expand_ranges(ranges, room / names.len())?;
        let longest = |texts: &[String]| texts.iter().map(String::len).max().unwrap_or(0);
        if numbers.is_empty() || longest(&names) + literal.len() + longest(&numbers) > MAX_NAME_LEN {
            return None;
        }
        let with_each = |name: String| numbers.iter().map(move |number| format!("{name}{literal}{number}"));
        names = names.into_iter().flat_map(with_each).collect();
        rest = after;
    }
    if names.len() > room || rest.len() > MAX_NAME_LEN {
        return None;
    }
    Some(names.into_iter().map(|name| name + rest).collect())
}

/// The numbers of a list such as `08-10,7`, with their leading zeroes, unless they are more than `room`.
fn expand_ranges(ranges: &str, room: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.len();
        let values = first.parse::<usize>().ok()?..last.parse::<usize>().ok()?.checked_add(1)?;
        if values.len() > room - numbers.len() || width > MAX_NAME_LEN {
            return None;
        }
        numbers.extend(values.map(|value| format!("{value:0width$}")));
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::super::shape::Count;
    use super::super::slots::parse_list;
    use super::*;

    #[test]
    fn lists_are_expanded() {
        let expected = parse_list("n08:2,n09:2,n10:2,n7:1,x:1,r1c1:4,r2c1:4").ok();
        assert_eq!(parse("n[08-10,7],x,r[1-2]c[1]", "2(x3),1(x2),4(x2)"), expected);
    }

    #[test]
    fn lists_past_the_limit_are_refused() {
        assert_eq!(parse("n[1-99999999999]", "1"), None);
        assert_eq!(parse("r[1-2000]c[1-2000]", "1"), None);
        assert_eq!(parse("a,n[1-1048576]", "1"), None);
        assert_eq!(parse(&"n[1]".repeat(30_000), "1"), None);
        assert_eq!(parse("n", &["1(x1000000)"; 10_000].join(",")), None);
    }

    #[test]
    fn noise_gives_no_host_without_slots() {
        let pieces = ["a", "-", "0", "2", "[", "]", ",", "(x", ")", "\u{e9}"];
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let mut hosts = [parse(&text, "1"), parse("a", &text)].into_iter().flatten().flatten();
            assert!(hosts.all(|host| host.count != Some(Count::Fixed(0))), "{seed}");
        }
    }
}
