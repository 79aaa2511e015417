//! Type maps (MPI 5.0, section 5.1), and the few operations that every constructor is made of.

use tutti_base::Result;

use crate::basic::Basic;
use crate::checked::{product, sum};
use crate::layout::{Layout, LayoutBuilder};
use crate::summary::Summary;

#[derive(Clone, Debug)]
pub(crate) struct TypeMap {
    pub summary: Summary,
    pub layout: Layout,
}

/// Consecutive items of an indexed type.
pub(crate) struct Block {
    /// It is not negative.
    pub count: isize,
    /// In bytes.
    pub displacement: isize,
}

impl TypeMap {
    pub fn of(basic: Basic) -> TypeMap {
        let layout = match basic.members() {
            Some((value, index)) if index.offset_after(value) > value.size() => {
                let mut builder = LayoutBuilder::default();
                builder.push(&Layout::dense(value.size()));
                builder.push(&Layout::dense(index.size()).shifted(index.offset_after(value) as isize));
                builder.finish()
            }
            _ => Layout::dense(basic.size()),
        };
        TypeMap { summary: Summary::of(basic), layout }
    }

    /// `count` copies, `stride` bytes apart. The count is not negative.
    pub fn repeated(&self, count: isize, stride: isize) -> Result<TypeMap> {
        let summary = self.summary.repeated(count, stride)?;
        Ok(TypeMap { summary, layout: self.layout.repeated(count as usize, stride) })
    }

    pub fn shifted(self, by: isize) -> Result<TypeMap> {
        Ok(TypeMap { summary: self.summary.moved(by, by)?, layout: self.layout.shifted(by) })
    }

    pub fn joined(parts: impl IntoIterator<Item = Result<TypeMap>>) -> Result<TypeMap> {
        let mut summary = Summary::default();
        let mut builder = LayoutBuilder::default();
        for part in parts {
            let part = part?;
            summary = summary.joined(&part.summary)?;
            builder.push(&part.layout);
        }
        Ok(TypeMap { summary, layout: builder.finish() })
    }

    /// Blocks of copies that are `stride` bytes apart.
    pub fn in_blocks(&self, stride: isize, blocks: impl Iterator<Item = Result<Block>>) -> Result<TypeMap> {
        let mut builder = LayoutBuilder::with_room(blocks.size_hint().0);
        let mut copies = 0;
        let mut lowest = isize::MAX;
        let mut highest = isize::MIN;
        for block in blocks {
            let Block { count, displacement: first } = block?;
            if count == 0 {
                continue;
            }
            let last = sum(first, product(count - 1, stride)?)?;
            lowest = lowest.min(first).min(last);
            highest = highest.max(first).max(last);
            // Copies without data need no counting, and their number has no limit.
            copies = if self.summary.size > 0 { sum(copies, count)? } else { 1 };
            product(copies, self.summary.size as isize)?;
            builder.push_repeated(&self.layout, count as usize, stride, first);
        }
        let summary = self.summary.repeated(copies, 0)?.moved(lowest, highest)?;
        Ok(TypeMap { summary, layout: builder.finish() })
    }

    pub fn resized(self, lower_bound: isize, extent: isize) -> Result<TypeMap> {
        Ok(TypeMap { summary: self.summary.resized(lower_bound, extent)?, layout: self.layout })
    }

    pub fn padded(self) -> Result<TypeMap> {
        Ok(TypeMap { summary: self.summary.padded()?, layout: self.layout })
    }
}
