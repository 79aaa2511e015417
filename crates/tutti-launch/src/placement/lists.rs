//! Lists of numbers, such as `0-3,8`.

use std::ops::RangeInclusive;

use tutti_sys::MAX_CPUS;

pub fn ranges(list: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
        (!range.is_empty() && *range.end() < MAX_CPUS).then_some(range)
    };
    list.split(',').map(range).collect()
}

/// In the order of the list.
pub fn numbers(list: &str) -> Option<Vec<u32>> {
    let numbers: Vec<u32> = ranges(list)?.into_iter().flatten().take(MAX_CPUS as usize + 1).collect();
    (numbers.len() <= MAX_CPUS as usize).then_some(numbers)
}
