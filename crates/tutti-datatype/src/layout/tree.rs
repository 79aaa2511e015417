//! The layout tree, and the search for a position in it.

use std::sync::Arc;

use super::runs::{Run, push_run, run_len, run_start};

/// A layout of at most this many runs is spelt out when it becomes part of another, so that one loop copies the whole.
const FEW_RUNS: usize = 8;

/// A tree whose size follows the arguments of the constructors, and never their counts.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// Added to every displacement in `shape`.
    pub offset: isize,
    /// Packed bytes.
    pub size: usize,
    pub shape: Shape,
}

/// The first two are the leaves of the tree.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Dense,
    Runs(Arc<[Run]>),
    Strided { count: usize, stride: isize, item: Arc<Layout> },
    Sequence(Arc<[Part]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// The position of its first byte in the sequence.
    pub start: usize,
    pub layout: Layout,
}

/// Evenly spaced copies of a leaf: what one loop can walk.
pub(crate) struct Leaves<'a> {
    /// The displacement of the first leaf, with its own offset.
    pub offset: isize,
    pub count: usize,
    pub stride: isize,
    /// Packed bytes of each leaf.
    pub size: usize,
    /// The runs of each leaf, unless it is dense.
    pub runs: Option<&'a Arc<[Run]>>,
    /// Packed bytes of the first leaf that come before the position asked for.
    pub skip: usize,
}

impl Layout {
    pub const fn dense(size: usize) -> Layout {
        Layout { offset: 0, size, shape: Shape::Dense }
    }

    pub(super) fn leaf(runs: &[Run]) -> Layout {
        match runs {
            [run] => Layout::dense(run.end).shifted(run.offset),
            _ => Layout { offset: 0, size: run_start(runs, runs.len()), shape: Shape::Runs(runs.into()) },
        }
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.shape, Shape::Dense)
    }

    pub fn shifted(mut self, by: isize) -> Layout {
        self.offset = self.offset.wrapping_add(by);
        self
    }

    /// `count` copies, `stride` bytes apart.
    pub fn repeated(&self, count: usize, stride: isize) -> Layout {
        let size = self.size * count;
        if size == 0 {
            return Layout::dense(0);
        }
        if count == 1 {
            return self.clone();
        }
        let item = match &self.shape {
            Shape::Dense if stride == self.size as isize => return Layout::dense(size).shifted(self.offset),
            // Each copy goes on where the one before it has stopped, so the two loops are one.
            Shape::Strided { count: inner_count, stride: inner_stride, item }
                if inner_stride.checked_mul(*inner_count as isize) == Some(stride) =>
            {
                let shape = Shape::Strided { count: count * inner_count, stride: *inner_stride, item: item.clone() };
                return Layout { offset: self.offset, size, shape };
            }
            Shape::Strided { .. } if self.has_few_runs() => {
                let mut runs = Vec::new();
                self.spell_out(0, &mut runs);
                Layout::leaf(&runs)
            }
            _ => self.clone(),
        };
        Layout { offset: 0, size, shape: Shape::Strided { count, stride, item: Arc::new(item) } }
    }

    /// The leaf at `position`, which must be below the size, and as many as follow it at even steps.
    #[inline]
    pub fn leaves_at(&self, mut position: usize) -> Leaves<'_> {
        let mut node = self;
        let mut offset = 0isize;
        // What is left of the innermost loop around `node`.
        let mut count_left = 1;
        let mut loop_stride = 0;
        let runs = loop {
            offset = offset.wrapping_add(node.offset);
            match &node.shape {
                Shape::Dense => break None,
                Shape::Runs(runs) => break Some(runs),
                Shape::Strided { count, stride, item } => {
                    let index = position / item.size;
                    offset = offset.wrapping_add(stride.wrapping_mul(index as isize));
                    position %= item.size;
                    count_left = count - index;
                    loop_stride = *stride;
                    node = item;
                }
                Shape::Sequence(parts) => {
                    let part = &parts[parts.partition_point(|part| part.start <= position) - 1];
                    position -= part.start;
                    count_left = 1;
                    loop_stride = 0;
                    node = &part.layout;
                }
            }
        };
        Leaves { offset, count: count_left, stride: loop_stride, size: node.size, runs, skip: position }
    }

    pub(super) fn has_few_runs(&self) -> bool {
        let (copies, leaf) = match &self.shape {
            Shape::Strided { count, item, .. } => (*count, &**item),
            _ => (1, self),
        };
        match &leaf.shape {
            Shape::Dense => copies <= FEW_RUNS,
            Shape::Runs(runs) => copies.saturating_mul(runs.len()) <= FEW_RUNS,
            Shape::Strided { .. } | Shape::Sequence(_) => false,
        }
    }

    /// Appends each run, moved by `base`. It is for a layout that has few.
    pub(super) fn spell_out(&self, base: isize, into: &mut Vec<Run>) {
        let base = base.wrapping_add(self.offset);
        match &self.shape {
            Shape::Dense => push_run(into, base, self.size),
            Shape::Runs(runs) => {
                for (index, run) in runs.iter().enumerate() {
                    push_run(into, base.wrapping_add(run.offset), run_len(runs, index));
                }
            }
            Shape::Strided { count, stride, item } => {
                for index in 0..*count as isize {
                    item.spell_out(base.wrapping_add(stride.wrapping_mul(index)), into);
                }
            }
            Shape::Sequence(_) => unreachable!("a sequence has many runs"),
        }
    }
}
