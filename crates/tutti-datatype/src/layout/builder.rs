//! Joins layouts, one after the other in packed order.

use super::runs::{Run, push_run};
use super::tree::{Layout, Part, Shape};

#[derive(Default)]
pub(crate) struct LayoutBuilder {
    parts: Vec<Part>,
    /// Packed bytes in `parts`.
    size: usize,
    /// Runs that come after `parts`.
    runs: Vec<Run>,
}

impl LayoutBuilder {
    pub fn with_room(runs: usize) -> LayoutBuilder {
        LayoutBuilder { runs: Vec::with_capacity(runs), ..LayoutBuilder::default() }
    }

    pub fn push(&mut self, layout: &Layout) {
        if layout.has_few_runs() {
            layout.spell_out(0, &mut self.runs);
        } else {
            self.close_runs();
            self.push_part(layout.clone());
        }
    }

    /// Adds `count` copies, which are `stride` bytes apart from `offset` on.
    #[inline]
    pub fn push_repeated(&mut self, item: &Layout, count: usize, stride: isize, offset: isize) {
        if item.is_dense() && stride == item.size as isize {
            push_run(&mut self.runs, offset.wrapping_add(item.offset), count * item.size);
        } else {
            self.push(&item.repeated(count, stride).shifted(offset));
        }
    }

    pub fn finish(mut self) -> Layout {
        self.close_runs();
        match self.parts.len() {
            0 => Layout::dense(0),
            1 => self.parts.remove(0).layout,
            _ => Layout { offset: 0, size: self.size, shape: Shape::Sequence(self.parts.into()) },
        }
    }

    fn push_part(&mut self, layout: Layout) {
        let start = self.size;
        self.size += layout.size;
        self.parts.push(Part { start, layout });
    }

    fn close_runs(&mut self) {
        let runs = std::mem::take(&mut self.runs);
        if !runs.is_empty() {
            self.push_part(as_strided(&runs).unwrap_or_else(|| Layout::leaf(&runs)));
        }
    }
}

/// Recognises a vector that was written out as a list.
fn as_strided(runs: &[Run]) -> Option<Layout> {
    let [first, second, ..] = runs else { return None };
    let len = first.end;
    let stride = second.offset.wrapping_sub(first.offset);
    for (run, next) in runs.iter().zip(&runs[1..]) {
        if next.offset.wrapping_sub(run.offset) != stride || next.end - run.end != len {
            return None;
        }
    }
    Some(Layout::leaf(&[*first]).repeated(runs.len(), stride))
}
