//! `MPI_Dims_create`.

use std::cmp::Reverse;

use tutti_base::{Result, ensure, error};

/// Fills in the zeros of `dims` so that their product is `ranks`, with lengths as close as can be, longest first.
pub fn balance(ranks: u32, dims: &mut [u32]) -> Result {
    let fixed = dims.iter().filter(|len| **len > 0).fold(1, |product: u32, len| product.saturating_mul(*len));
    ensure!(ranks > 0 && ranks.is_multiple_of(fixed), Dims, "the given dimensions do not divide {ranks} ranks");
    let rest = ranks / fixed;
    let count = dims.iter().filter(|len| **len == 0).count();
    let mut search = Search { count, divisors: &divisors(rest), chosen: Vec::new(), best: None };
    search.extend(rest);
    let factors = search.best.ok_or_else(|| error!(Dims, "the dimensions hold {fixed} ranks, not {ranks}"))?;
    for (len, factor) in dims.iter_mut().filter(|len| **len == 0).zip(factors) {
        *len = factor;
    }
    Ok(())
}

/// For `count` falling factors. The best have the least spread, and then the longest last factors.
struct Search<'a> {
    count: usize,
    divisors: &'a [u32],
    chosen: Vec<u32>,
    best: Option<Vec<u32>>,
}

impl Search<'_> {
    /// Tries the ways to go on with factors whose product is `rest`.
    fn extend(&mut self, rest: u32) {
        let missing = (self.count - self.chosen.len()) as u32;
        if rest == 1 {
            let mut factors = self.chosen.clone();
            factors.resize(self.count, 1);
            if self.best.as_ref().is_none_or(|best| cost(&factors) < cost(best)) {
                self.best = Some(factors);
            }
            return;
        }
        if missing == 0 {
            return;
        }
        let previous = self.chosen.last().copied().unwrap_or(rest);
        // No later factor can make the last one longer than this.
        let longest_last = self.divisors[self.divisors.partition_point(|len| len.saturating_pow(missing) <= rest) - 1];
        for &factor in self.divisors {
            if factor > previous || !rest.is_multiple_of(factor) || factor.saturating_pow(missing) < rest {
                continue;
            }
            let least_spread = self.chosen.first().unwrap_or(&factor) - longest_last.min(factor);
            if self.best.as_ref().is_none_or(|best| least_spread <= spread(best)) {
                self.chosen.push(factor);
                self.extend(rest / factor);
                self.chosen.pop();
            }
        }
    }
}

fn spread(factors: &[u32]) -> u32 {
    factors.first().zip(factors.last()).map_or(0, |(first, last)| first - last)
}

fn cost(factors: &[u32]) -> (u32, Reverse<Vec<u32>>) {
    (spread(factors), Reverse(factors.iter().rev().copied().collect()))
}

/// In rising order.
fn divisors(number: u32) -> Vec<u32> {
    let small = (1..=number.isqrt()).filter(|divisor| number.is_multiple_of(*divisor));
    let mut divisors: Vec<u32> = small.flat_map(|divisor| [divisor, number / divisor]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    divisors
}
