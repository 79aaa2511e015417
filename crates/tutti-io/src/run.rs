//! Contiguous ranges of a file. An access is a sequence of them, with its data packed in the same order.

/// No file reaches past this offset, so sums of an offset and a buffer's length cannot overflow.
pub(crate) const MAX_OFFSET: u64 = i64::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub offset: u64,
    pub len: usize,
}

impl Run {
    pub fn end(self) -> u64 {
        self.offset + self.len as u64
    }
}

pub(crate) fn total_len(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.len).sum()
}
