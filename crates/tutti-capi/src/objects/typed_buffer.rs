//! Arguments that together describe one buffer.

use tutti_base::Result;
use tutti_datatype::{Buffer, Datatype};

use super::datatype::Committed;
use crate::argument::{Count, Lazy, Rank, UntypedBuffer};

/// A buffer, a count and a datatype that are significant on every process.
#[derive(Clone, Copy)]
pub struct TypedBuffer<'a> {
    start: UntypedBuffer,
    count: Count,
    datatype: Committed<'a>,
}

impl<'a> TypedBuffer<'a> {
    /// # Safety
    /// The contract of [`UntypedBuffer`], for `count` items of the datatype.
    #[inline(always)]
    pub unsafe fn new(start: UntypedBuffer, count: Count, datatype: Committed<'a>) -> TypedBuffer<'a> {
        TypedBuffer { start, count, datatype }
    }

    pub fn address(self) -> usize {
        self.start.address()
    }

    pub fn count(self) -> Count {
        self.count
    }

    pub fn datatype(self) -> Committed<'a> {
        self.datatype
    }

    #[inline(always)]
    pub fn get(self) -> Result<Buffer> {
        // SAFETY: the promise of `new`.
        unsafe { self.start.typed(self.count, &self.datatype) }
    }

    /// See [`UntypedBuffer::plain`].
    #[inline(always)]
    pub fn plain(self) -> Option<Buffer> {
        // SAFETY: the promise of `new`.
        unsafe { self.start.plain(self.count, &self.datatype) }
    }
}

/// A buffer, a count and a datatype that some processes ignore.
pub struct LazyBuffer<'a> {
    pub start: UntypedBuffer,
    pub count: Lazy<'a, Count>,
    pub datatype: Lazy<'a, &'a Datatype>,
}

impl<'a> LazyBuffer<'a> {
    #[inline(always)]
    pub fn new(start: UntypedBuffer, count: Lazy<'a, Count>, datatype: Lazy<'a, &'a Datatype>) -> LazyBuffer<'a> {
        LazyBuffer { start, count, datatype }
    }

    /// # Safety
    /// The contract of [`UntypedBuffer`]. The count and the datatype are then significant too.
    #[inline(always)]
    pub unsafe fn get(&self) -> Result<Buffer> {
        // SAFETY: the caller's promise.
        unsafe { self.start.typed(self.count.get()?, self.datatype.get()?) }
    }
}

/// The place in a window that a one-sided call accesses.
#[derive(Clone, Copy)]
pub struct TargetBuffer<'a> {
    pub rank: Rank,
    pub displacement: isize,
    pub count: Count,
    pub datatype: &'a Datatype,
}

impl<'a> TargetBuffer<'a> {
    pub fn new(rank: Rank, displacement: isize, count: Count, datatype: &'a Datatype) -> TargetBuffer<'a> {
        TargetBuffer { rank, displacement, count, datatype }
    }
}
