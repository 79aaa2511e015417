//! What is known of a type map without walking it: its sizes and its bounds.

use std::ops::Range;

use tutti_base::Result;

use crate::basic::Basic;
use crate::checked::{difference, product, sum};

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

impl Summary {
    pub fn of(basic: Basic) -> Summary {
        let size = basic.size();
        let mut summary = Summary {
            size,
            elements: 0,
            external32_size: basic.external32_size(),
            alignment: basic.alignment(),
            data: Bounds::default(),
            entries: Bounds::new(0, basic.extent() as isize),
            markers: Bounds::default(),
        };
        match (basic, basic.members()) {
            (Basic::Lb, _) => summary.markers.low = Some(0),
            (Basic::Ub, _) => summary.markers.high = Some(0),
            (_, Some((value, index))) => {
                summary.elements = 2;
                summary.data = Bounds::new(0, (index.offset_after(value) + index.size()) as isize);
            }
            (_, None) => {
                summary.elements = 1;
                summary.data = Bounds::new(0, size as isize);
            }
        }
        summary
    }

    /// From the lower to the upper bound, which may be the lesser.
    pub fn bounds(&self) -> Range<isize> {
        let low = self.markers.low.or(self.entries.low);
        let high = self.markers.high.or(self.entries.high);
        low.unwrap_or(0)..high.unwrap_or(0)
    }

    pub fn true_bounds(&self) -> Range<isize> {
        self.data.low.unwrap_or(0)..self.data.high.unwrap_or(0)
    }

    /// Moves the lower bounds by `low`, and the upper ones by `high`.
    pub fn moved(self, low: isize, high: isize) -> Result<Summary> {
        Ok(Summary {
            data: self.data.moved(low, high)?,
            entries: self.entries.moved(low, high)?,
            markers: self.markers.moved(low, high)?,
            ..self
        })
    }

    pub fn repeated(self, count: isize, stride: isize) -> Result<Summary> {
        if count == 0 {
            return Ok(Summary::default());
        }
        let last = product(count - 1, stride)?;
        Ok(Summary {
            size: product(self.size as isize, count)? as usize,
            // These two never exceed the size.
            elements: self.elements * count as usize,
            external32_size: self.external32_size * count as usize,
            ..self.moved(last.min(0), last.max(0))?
        })
    }

    pub fn joined(self, next: &Summary) -> Result<Summary> {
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

    pub fn resized(self, lower_bound: isize, extent: isize) -> Result<Summary> {
        let bounds = Bounds::new(lower_bound, sum(lower_bound, extent)?);
        Ok(Summary { entries: bounds, markers: bounds, ..self })
    }

    /// Rounds the extent up to the alignment, unless the upper bound is explicit, and checks that both extents fit.
    pub fn padded(mut self) -> Result<Summary> {
        if self.markers.high.is_none() {
            let padding = extent_of(self.bounds())?.wrapping_neg().rem_euclid(self.alignment.max(1) as isize);
            self.entries = self.entries.moved(0, padding)?;
        }
        extent_of(self.bounds())?;
        extent_of(self.true_bounds())?;
        Ok(self)
    }
}

fn extent_of(bounds: Range<isize>) -> Result<isize> {
    difference(bounds.end, bounds.start)
}

#[derive(Clone, Copy, Debug, Default)]
struct Bounds {
    low: Option<isize>,
    high: Option<isize>,
}

impl Bounds {
    fn new(low: isize, high: isize) -> Bounds {
        Bounds { low: Some(low), high: Some(high) }
    }

    fn moved(mut self, low_by: isize, high_by: isize) -> Result<Bounds> {
        if let Some(low) = &mut self.low {
            *low = sum(*low, low_by)?;
        }
        if let Some(high) = &mut self.high {
            *high = sum(*high, high_by)?;
        }
        Ok(self)
    }

    fn union(self, other: Bounds) -> Bounds {
        let low = match (self.low, other.low) {
            (Some(ours), Some(theirs)) => Some(ours.min(theirs)),
            (ours, theirs) => ours.or(theirs),
        };
        // `None` is less than any number, which is right for the upper bound only.
        Bounds { low, high: self.high.max(other.high) }
    }
}
