//! Where the bytes of a datatype lie, whatever they mean.
//!
//! Displacements wrap here: `typemap` has checked that every byte lands within 64 bits.

use std::sync::Arc;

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

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Dense,
    Runs(Arc<[Run]>),
    Strided {
        count: usize,
        stride: isize,
        item: Arc<Layout>,
    },
    /// Each part comes with the packed position of its first byte.
    Sequence(Arc<[(usize, Layout)]>),
}

/// Adjacent bytes. The run before it ends at the packed position where this one starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub offset: isize,
    /// The packed position just past this run.
    pub end: usize,
}

/// Evenly spaced copies of a leaf: what one loop can walk.
pub(crate) struct Stretch<'a> {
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
        let (offset, shape) = match &self.shape {
            _ if size == 0 => return Layout::dense(0),
            _ if count == 1 => return self.clone(),
            Shape::Dense if stride == self.size as isize => (self.offset, Shape::Dense),
            Shape::Strided { count: inner, stride: step, item }
                if step.checked_mul(*inner as isize) == Some(stride) =>
            {
                (self.offset, Shape::Strided { count: count * inner, stride: *step, item: item.clone() })
            }
            Shape::Strided { .. } if self.has_few_runs() => {
                let mut list = List::default();
                list.push(self);
                (0, Shape::Strided { count, stride, item: Arc::new(leaf(&list.runs)) })
            }
            _ => (0, Shape::Strided { count, stride, item: Arc::new(self.clone()) }),
        };
        Layout { offset, size, shape }
    }

    /// The longest stretch that starts with the leaf at the packed `position`, which must be below the size.
    #[inline]
    pub fn stretch_at(&self, mut position: usize) -> Stretch<'_> {
        let (mut node, mut offset, mut rest) = (self, 0isize, (1, 0));
        loop {
            offset = offset.wrapping_add(node.offset);
            let runs = match &node.shape {
                Shape::Dense => None,
                Shape::Runs(runs) => Some(runs),
                Shape::Strided { count, stride, item } => {
                    let index = position / item.size;
                    offset = offset.wrapping_add(stride.wrapping_mul(index as isize));
                    (node, position, rest) = (item, position % item.size, (count - index, *stride));
                    continue;
                }
                Shape::Sequence(parts) => {
                    let (start, part) = &parts[parts.partition_point(|(start, _)| *start <= position) - 1];
                    (node, position, rest) = (part, position - start, (1, 0));
                    continue;
                }
            };
            return Stretch { offset, count: rest.0, stride: rest.1, size: node.size, runs, skip: position };
        }
    }

    fn has_few_runs(&self) -> bool {
        let in_leaf = |layout: &Layout| match &layout.shape {
            Shape::Dense => 1,
            Shape::Runs(runs) => runs.len(),
            _ => usize::MAX,
        };
        match &self.shape {
            Shape::Strided { count, item, .. } => count.saturating_mul(in_leaf(item)) <= FEW_RUNS,
            _ => in_leaf(self) <= FEW_RUNS,
        }
    }
}

/// Joins layouts, one after the other in packed order.
#[derive(Default)]
pub(crate) struct List {
    parts: Vec<(usize, Layout)>,
    /// Packed bytes in `parts`.
    size: usize,
    /// Runs that come after `parts`.
    runs: Vec<Run>,
}

impl List {
    pub fn push(&mut self, layout: &Layout) {
        if layout.has_few_runs() {
            self.spell_out(layout, 0);
        } else {
            self.close_runs();
            self.push_part(layout.clone());
        }
    }

    /// Adds `count` copies, which are `stride` bytes apart from `offset` on.
    #[inline]
    pub fn push_repeated(&mut self, item: &Layout, count: usize, stride: isize, offset: isize) {
        match item.is_dense() && stride == item.size as isize {
            true => self.push_run(offset.wrapping_add(item.offset), count * item.size),
            false => self.push(&item.repeated(count, stride).shifted(offset)),
        }
    }

    pub fn finish(mut self) -> Layout {
        self.close_runs();
        match self.parts.len() {
            0 => Layout::dense(0),
            1 => self.parts.remove(0).1,
            _ => Layout { offset: 0, size: self.size, shape: Shape::Sequence(self.parts.into()) },
        }
    }

    fn spell_out(&mut self, layout: &Layout, base: isize) {
        let base = base.wrapping_add(layout.offset);
        match &layout.shape {
            Shape::Dense => self.push_run(base, layout.size),
            Shape::Runs(runs) => spans(runs).for_each(|(offset, len)| self.push_run(base.wrapping_add(offset), len)),
            Shape::Strided { count, stride, item } => (0..*count as isize)
                .for_each(|index| self.spell_out(item, base.wrapping_add(stride.wrapping_mul(index)))),
            Shape::Sequence(_) => unreachable!("a sequence has many runs"),
        }
    }

    #[inline]
    fn push_run(&mut self, offset: isize, len: usize) {
        let start = |index: usize| if index == 0 { 0 } else { self.runs[index - 1].end };
        let (end, last_start) = (start(self.runs.len()), start(self.runs.len().saturating_sub(1)));
        match self.runs.last_mut() {
            _ if len == 0 => {}
            Some(last) if last.offset.wrapping_add_unsigned(end - last_start) == offset => last.end += len,
            _ => self.runs.push(Run { offset, end: end + len }),
        }
    }

    fn push_part(&mut self, part: Layout) {
        let start = self.size;
        self.size += part.size;
        self.parts.push((start, part));
    }

    fn close_runs(&mut self) {
        let runs = std::mem::take(&mut self.runs);
        if !runs.is_empty() {
            self.push_part(as_strided(&runs).unwrap_or_else(|| leaf(&runs)));
        }
    }
}

/// The displacement and length of each run.
pub(crate) fn spans(runs: &[Run]) -> impl Iterator<Item = (isize, usize)> {
    runs.iter().scan(0, |start, run| Some((run.offset, run.end - std::mem::replace(start, run.end))))
}

/// The index of the run that holds the packed `position`, and the bytes of that run before it.
#[inline]
pub(crate) fn find_run(runs: &[Run], position: usize) -> (usize, usize) {
    if position < runs[0].end {
        return (0, position);
    }
    let index = runs.partition_point(|run| run.end <= position);
    (index, position - runs[index - 1].end)
}

fn leaf(runs: &[Run]) -> Layout {
    match runs {
        [run] => Layout::dense(run.end).shifted(run.offset),
        _ => Layout { offset: 0, size: runs[runs.len() - 1].end, shape: Shape::Runs(runs.into()) },
    }
}

/// Recognises a vector that was written out as a list.
fn as_strided(runs: &[Run]) -> Option<Layout> {
    let [first, second, ..] = runs else { return None };
    let stride = second.offset.wrapping_sub(first.offset);
    let follows =
        |pair: &[Run]| pair[1].offset.wrapping_sub(pair[0].offset) == stride && pair[1].end - pair[0].end == first.end;
    runs.windows(2).all(follows).then(|| leaf(&[*first]).repeated(runs.len(), stride))
}
