//! Sets of bytes.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// More runs would take more memory than they are worth.
const MAX_RUNS: usize = 1 << 20;

/// Runs of addresses or offsets, in order and apart.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Range<usize>>", into = "Vec<Range<usize>>")]
pub struct Footprint {
    runs: SmallVec<[Range<usize>; 1]>,
    /// A byte that the runs named more than once.
    pub repeated: Option<usize>,
}

impl FromIterator<Range<usize>> for Footprint {
    /// Of a great many runs, it takes only the first.
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(runs: I) -> Footprint {
        let mut runs: SmallVec<[Range<usize>; 1]> =
            runs.into_iter().filter(|run| !run.is_empty()).take(MAX_RUNS).collect();
        runs.sort_unstable_by_key(|run| run.start);
        let mut repeated = None;
        runs.dedup_by(|next, last| {
            if next.start < last.end {
                repeated.get_or_insert(next.start);
            }
            let is_joined = next.start <= last.end;
            if is_joined {
                last.end = last.end.max(next.end);
            }
            is_joined
        });
        Footprint { runs, repeated }
    }
}

impl From<Vec<Range<usize>>> for Footprint {
    fn from(runs: Vec<Range<usize>>) -> Footprint {
        runs.into_iter().collect()
    }
}

impl From<Footprint> for Vec<Range<usize>> {
    fn from(footprint: Footprint) -> Self {
        footprint.runs.into_vec()
    }
}

impl Footprint {
    /// The run must not be empty.
    pub(crate) fn of_run(run: Range<usize>) -> Footprint {
        Footprint { runs: SmallVec::from_buf([run]), repeated: None }
    }

    pub fn runs(&self) -> &[Range<usize>] {
        &self.runs
    }

    /// `None` if it is empty.
    pub(crate) fn bounds(&self) -> Option<Range<usize>> {
        Some(self.runs.first()?.start..self.runs.last()?.end)
    }

    /// The first run that both have. It takes a step for each run of the one that has fewer.
    pub(crate) fn first_shared(&self, other: &Footprint) -> Option<Range<usize>> {
        let (few, many) = if self.runs.len() <= other.runs.len() { (self, other) } else { (other, self) };
        few.runs.iter().find_map(|run| {
            let next = many.runs.get(many.runs.partition_point(|theirs| theirs.end <= run.start))?;
            (next.start < run.end).then(|| run.start.max(next.start)..run.end.min(next.end))
        })
    }
}
