//! Type maps (MPI 5.0, section 5.1), and the few operations that every constructor is made of.

use tutti_base::{Error, Result, error};

use crate::basic::Basic;
use crate::layout::{Layout, List};

#[derive(Clone, Debug)]
pub(crate) struct TypeMap {
    pub summary: Summary,
    pub layout: Layout,
}

/// What is known of a type map without walking it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    pub size: usize,
    pub elements: usize,
    pub external32_size: usize,
    alignment: usize,
    /// Of the bytes of data.
    data: Bounds,
    /// Of all entries, with the padding of the types that they came from.
    entries: Bounds,
    /// Explicit bounds, which outrank the others and stick to every type made from this one.
    markers: Bounds,
}

#[derive(Clone, Copy, Debug, Default)]
struct Bounds {
    low: Option<isize>,
    high: Option<isize>,
}

#[cold]
pub(crate) fn too_large() -> Error {
    error!(Count, "the size or the extent of the data does not fit in 63 bits")
}

#[inline]
pub(crate) fn product(left: isize, right: isize) -> Result<isize> {
    left.checked_mul(right).ok_or_else(too_large)
}

#[inline]
fn sum(left: isize, right: isize) -> Result<isize> {
    left.checked_add(right).ok_or_else(too_large)
}

impl Bounds {
    fn new(low: isize, high: isize) -> Bounds {
        Bounds { low: Some(low), high: Some(high) }
    }

    fn moved(self, low: isize, high: isize) -> Result<Bounds> {
        let add = |bound: Option<isize>, by| bound.map(|bound| sum(bound, by)).transpose();
        Ok(Bounds { low: add(self.low, low)?, high: add(self.high, high)? })
    }

    fn union(self, other: Bounds) -> Bounds {
        Bounds { low: self.low.into_iter().chain(other.low).min(), high: self.high.max(other.high) }
    }

    fn or_zero(self) -> (isize, isize) {
        (self.low.unwrap_or(0), self.high.unwrap_or(0))
    }
}

impl Summary {
    pub fn of(basic: Basic) -> Summary {
        let (size, extent) = (basic.size(), basic.extent() as isize);
        let end = basic.members().map_or(size, |(value, index)| index_offset(value, index) + index.size());
        Summary {
            size,
            elements: if basic.members().is_some() { 2 } else { size.min(1) },
            external32_size: basic.external32_size(),
            alignment: basic.alignment(),
            data: if size == 0 { Bounds::default() } else { Bounds::new(0, end as isize) },
            entries: Bounds::new(0, extent),
            markers: Bounds { low: (basic == Basic::Lb).then_some(0), high: (basic == Basic::Ub).then_some(0) },
        }
    }

    /// The lower and the upper bound.
    pub fn bounds(&self) -> (isize, isize) {
        Bounds { low: self.markers.low.or(self.entries.low), high: self.markers.high.or(self.entries.high) }.or_zero()
    }

    pub fn true_bounds(&self) -> (isize, isize) {
        self.data.or_zero()
    }

    /// Moves the lower bounds by `low`, and the upper ones by `high`.
    fn moved(self, low: isize, high: isize) -> Result<Summary> {
        let moved = |bounds: Bounds| bounds.moved(low, high);
        Ok(Summary { data: moved(self.data)?, entries: moved(self.entries)?, markers: moved(self.markers)?, ..self })
    }

    fn repeated(self, count: isize, stride: isize) -> Result<Summary> {
        if count == 0 {
            return Ok(Summary::default());
        }
        let (last, times) = (product(count - 1, stride)?, count as usize);
        Ok(Summary {
            size: product(self.size as isize, count)? as usize,
            // These two never exceed the size.
            elements: self.elements * times,
            external32_size: self.external32_size * times,
            ..self.moved(last.min(0), last.max(0))?
        })
    }

    fn joined(self, next: &Summary) -> Result<Summary> {
        Ok(Summary {
            size: sum(self.size as isize, next.size as isize)? as usize,
            elements: self.elements + next.elements,
            external32_size: self.external32_size + next.external32_size,
            alignment: self.alignment.max(next.alignment),
            data: self.data.union(next.data),
            entries: self.entries.union(next.entries),
            markers: self.markers.union(next.markers),
        })
    }
}

fn index_offset(value: Basic, index: Basic) -> usize {
    value.size().next_multiple_of(index.alignment())
}

impl TypeMap {
    pub fn of(basic: Basic) -> TypeMap {
        let layout = match basic.members() {
            Some((value, index)) if index_offset(value, index) > value.size() => {
                let mut list = List::default();
                list.push(&Layout::dense(value.size()));
                list.push(&Layout::dense(index.size()).shifted(index_offset(value, index) as isize));
                list.finish()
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
        let (mut summary, mut list) = (Summary::default(), List::default());
        for part in parts {
            let part = part?;
            summary = summary.joined(&part.summary)?;
            list.push(&part.layout);
        }
        Ok(TypeMap { summary, layout: list.finish() })
    }

    /// Blocks of copies that are `stride` bytes apart. Each has a count that is not negative, and a displacement.
    pub fn in_blocks(&self, stride: isize, blocks: impl Iterator<Item = Result<(isize, isize)>>) -> Result<TypeMap> {
        let (mut list, mut total, mut low, mut high) = (List::default(), 0, isize::MAX, isize::MIN);
        for block in blocks {
            let (count @ 1.., first) = block? else { continue };
            let last = sum(first, product(count - 1, stride)?)?;
            // Copies without data need no counting, and their number has no limit.
            total = if self.summary.size > 0 { sum(total, count)? } else { 1 };
            product(total, self.summary.size as isize)?;
            (low, high) = (low.min(first).min(last), high.max(first).max(last));
            list.push_repeated(&self.layout, count as usize, stride, first);
        }
        Ok(TypeMap { summary: self.summary.repeated(total, 0)?.moved(low, high)?, layout: list.finish() })
    }

    pub fn resized(mut self, lower_bound: isize, extent: isize) -> Result<TypeMap> {
        self.summary.markers = Bounds::new(lower_bound, sum(lower_bound, extent)?);
        self.summary.entries = self.summary.markers;
        Ok(self)
    }

    /// Rounds the extent up to the alignment, unless the upper bound is explicit, and checks that both extents fit.
    pub fn padded(mut self) -> Result<TypeMap> {
        let extent = |(low, high): (isize, isize)| high.checked_sub(low).ok_or_else(too_large);
        let summary = &mut self.summary;
        if summary.markers.high.is_none() {
            let padding = extent(summary.bounds())?.wrapping_neg().rem_euclid(summary.alignment.max(1) as isize);
            summary.entries = summary.entries.moved(0, padding)?;
        }
        extent(summary.bounds()).and(extent(summary.true_bounds()))?;
        Ok(self)
    }
}
