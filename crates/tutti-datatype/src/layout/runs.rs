//! Lists of runs of adjacent bytes, in packed order.

/// The run before it ends at the position where this one starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub offset: isize,
    /// The position just past this run.
    pub end: usize,
}

/// The position of a run's first byte. For the index past the last run, that is the size of all.
#[inline]
pub(super) fn run_start(runs: &[Run], index: usize) -> usize {
    if index == 0 { 0 } else { runs[index - 1].end }
}

#[inline]
pub(crate) fn run_len(runs: &[Run], index: usize) -> usize {
    runs[index].end - run_start(runs, index)
}

/// The index of the run that holds `position`, and the bytes of that run before it.
#[inline]
pub(crate) fn find_run(runs: &[Run], position: usize) -> (usize, usize) {
    if position < runs[0].end {
        return (0, position);
    }
    let index = runs.partition_point(|run| run.end <= position);
    (index, position - runs[index - 1].end)
}

/// Appends bytes, as part of the last run if they follow it in memory.
#[inline]
pub(super) fn push_run(runs: &mut Vec<Run>, offset: isize, len: usize) {
    if len == 0 {
        return;
    }
    if let Some(last) = runs.len().checked_sub(1)
        && runs[last].offset.wrapping_add_unsigned(run_len(runs, last)) == offset
    {
        runs[last].end += len;
    } else {
        runs.push(Run { offset, end: run_start(runs, runs.len()) + len });
    }
}
