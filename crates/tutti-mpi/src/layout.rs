//! Which items of an array take part in a message or in a file.

use std::marker::PhantomData;
use std::ops::Range;

use tutti_base::{Result, ensure, error};
use tutti_datatype::{Buffer as CoreBuffer, Datatype};
use tutti_mem::Region;

use crate::element::Element;

/// Some of the items of an array. It is MPI's derived datatype: make it once, and use it on any number of arrays.
///
/// ```
/// use tutti::Layout;
///
/// # tutti::run(2, |world| {
/// let mut matrix = vec![world.rank(); 3 * 4];
/// let last_column = Layout::subarray(&[3, 4], &[0..3, 3..4])?;
/// world.broadcast(&mut last_column.of_mut(&mut matrix)?, 1)?;
/// assert_eq!(matrix[2..4], [world.rank(), 1]);
/// # Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Layout<T> {
    /// The index of the first item.
    first: usize,
    /// The items in each run.
    run_len: usize,
    /// How the runs repeat, with the slowest axis first.
    axes: Vec<Axis>,
    /// The items of the whole array.
    array_len: usize,
    datatype: Datatype,
    items: PhantomData<T>,
}

#[derive(Clone, Copy)]
struct Axis {
    count: usize,
    stride: usize,
}

impl<T: Element> Layout<T> {
    /// `count` blocks of `len` items, which begin at `first` and are `stride` apart.
    pub fn strided(first: usize, count: usize, len: usize, stride: usize) -> Result<Layout<T>> {
        ensure!(count <= 1 || stride >= len, Arg, "blocks of {len} items overlap if they are {stride} apart");
        let end = count.saturating_sub(1).saturating_mul(stride).saturating_add(len).saturating_add(first);
        Layout::new(first, len, vec![Axis { count, stride }], if count == 0 { 0 } else { end })
    }

    /// A range along each dimension of an array of this shape. The last index varies fastest, as in C.
    pub fn subarray(shape: &[usize], ranges: &[Range<usize>]) -> Result<Layout<T>> {
        let fits = |(len, range): (&usize, &Range<usize>)| range.start <= range.end && range.end <= *len;
        let all_fit = shape.len() == ranges.len() && shape.iter().zip(ranges).all(fits);
        ensure!(all_fit, Arg, "an array of the shape {shape:?} does not have the ranges {ranges:?}");
        let mut first = 0usize;
        let mut stride = 1usize;
        let mut axes = Vec::new();
        for (len, range) in shape.iter().zip(ranges).rev() {
            first = first.saturating_add(range.start.saturating_mul(stride));
            axes.insert(0, Axis { count: range.len(), stride });
            stride = stride.saturating_mul(*len);
        }
        let run_len = axes.pop().map_or(1, |fastest| fastest.count);
        Layout::new(first, run_len, axes, stride)
    }

    fn new(first: usize, run_len: usize, axes: Vec<Axis>, array_len: usize) -> Result<Layout<T>> {
        let bytes = |count: usize| {
            let bytes = count.checked_mul(T::PACKED_SIZE).and_then(|bytes| isize::try_from(bytes).ok());
            bytes.ok_or_else(|| error!(Count, "the array is too large to be addressed"))
        };
        let extent = bytes(array_len)?;
        let mut datatype = Datatype::BYTE.contiguous(bytes(run_len)? as usize)?;
        for axis in axes.iter().rev() {
            datatype = datatype.hvector(axis.count, 1, bytes(axis.stride)?)?;
        }
        let datatype = datatype.hindexed(&[(1, bytes(first)?)])?.resized(0, extent)?;
        Ok(Layout { first, run_len, axes, array_len, datatype, items: PhantomData })
    }

    /// How many items it selects.
    pub fn count(&self) -> usize {
        self.axes.iter().fold(self.run_len, |count, axis| count.saturating_mul(axis.count))
    }

    /// It is in packed bytes, and its extent is the whole array.
    pub(crate) fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    #[inline]
    pub(crate) fn check_fits(&self, len: usize) -> Result {
        ensure!(len >= self.array_len, Buffer, "the layout is for {} items, but the array has {len}", self.array_len);
        Ok(())
    }

    /// The selected items of a packed array.
    #[inline]
    pub(crate) fn within(&self, array: &Region) -> Result<CoreBuffer> {
        CoreBuffer::within(array, 0, 1, &self.datatype)
    }

    pub(crate) fn for_each_run(&self, visit: &mut dyn FnMut(Range<usize>)) {
        if self.count() > 0 {
            self.visit_runs(self.first, &self.axes, visit);
        }
    }

    fn visit_runs(&self, first: usize, axes: &[Axis], visit: &mut dyn FnMut(Range<usize>)) {
        let Some((axis, faster)) = axes.split_first() else { return visit(first..first + self.run_len) };
        for index in 0..axis.count {
            self.visit_runs(first + index * axis.stride, faster, visit);
        }
    }
}
