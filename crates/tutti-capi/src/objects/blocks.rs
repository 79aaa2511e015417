//! Arguments of a collective that together describe a block for each of some ranks.

use tutti_base::Result;
use tutti_core::Blocks;
use tutti_datatype::{Buffer, Datatype};

use super::typed_buffer::LazyBuffer;
use crate::argument::{Count, Lazy, UnboundedArray, UntypedBuffer};

/// # Safety
/// The unsafe methods share one contract: that of [`UntypedBuffer`], with arguments that describe a block for `rank`,
/// or for each of `ranks`.
pub trait RankBlocks {
    fn start(&self) -> UntypedBuffer;

    unsafe fn block(&self, rank: usize) -> Result<Buffer>;

    unsafe fn list(&self, ranks: usize) -> Result<Vec<Buffer>> {
        // SAFETY: the same contract.
        list_of(ranks, |rank| unsafe { self.block(rank) })
    }

    unsafe fn blocks(&self, ranks: u32) -> Result<Blocks> {
        // SAFETY: the same contract.
        Ok(Blocks::Listed(unsafe { self.list(ranks as usize) }?))
    }

    /// What a process passes on where the arguments are ignored.
    fn ignored(&self) -> Blocks {
        Blocks::Listed(Vec::new())
    }
}

/// Blocks of one size, side by side.
impl RankBlocks for LazyBuffer<'_> {
    fn start(&self) -> UntypedBuffer {
        self.start
    }

    #[inline(always)]
    unsafe fn block(&self, rank: usize) -> Result<Buffer> {
        // SAFETY: the contract of the trait.
        unsafe {
            let count = self.count.get()?;
            items_at(self.start, count.times(rank)?.0 as isize, count, self.datatype.get()?)
        }
    }

    #[inline(always)]
    unsafe fn blocks(&self, ranks: u32) -> Result<Blocks> {
        // SAFETY: the contract of the trait.
        unsafe {
            let total = self.count.get()?.times(ranks as usize)?;
            Ok(Blocks::Even(self.start.typed(total, self.datatype.get()?)?))
        }
    }

    fn ignored(&self) -> Blocks {
        Blocks::Even(Buffer::EMPTY)
    }
}

/// The blocks of a function such as `MPI_Gatherv`.
pub struct VaryingBlocks<'a> {
    start: UntypedBuffer,
    counts: UnboundedArray<'a, Count>,
    /// In items.
    displacements: UnboundedArray<'a, isize>,
    datatype: Lazy<'a, &'a Datatype>,
}

impl<'a> VaryingBlocks<'a> {
    pub fn new(
        start: UntypedBuffer,
        counts: UnboundedArray<'a, Count>,
        displacements: UnboundedArray<'a, isize>,
        datatype: Lazy<'a, &'a Datatype>,
    ) -> VaryingBlocks<'a> {
        VaryingBlocks { start, counts, displacements, datatype }
    }
}

impl RankBlocks for VaryingBlocks<'_> {
    fn start(&self) -> UntypedBuffer {
        self.start
    }

    #[inline(always)]
    unsafe fn block(&self, rank: usize) -> Result<Buffer> {
        // SAFETY: the contract of the trait.
        unsafe { items_at(self.start, self.displacements.get(rank)?, self.counts.get(rank)?, self.datatype.get()?) }
    }

    /// It looks the datatype up only once.
    unsafe fn list(&self, ranks: usize) -> Result<Vec<Buffer>> {
        if ranks == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: the contract of the trait.
        unsafe {
            let datatype = self.datatype.get()?;
            list_of(ranks, |rank| items_at(self.start, self.displacements.get(rank)?, self.counts.get(rank)?, datatype))
        }
    }
}

/// The blocks of a function such as `MPI_Alltoallw`.
pub struct MixedBlocks<'a> {
    start: UntypedBuffer,
    counts: UnboundedArray<'a, Count>,
    /// In bytes.
    displacements: UnboundedArray<'a, isize>,
    datatypes: UnboundedArray<'a, &'a Datatype>,
}

impl<'a> MixedBlocks<'a> {
    pub fn new(
        start: UntypedBuffer,
        counts: UnboundedArray<'a, Count>,
        displacements: UnboundedArray<'a, isize>,
        datatypes: UnboundedArray<'a, &'a Datatype>,
    ) -> MixedBlocks<'a> {
        MixedBlocks { start, counts, displacements, datatypes }
    }
}

impl RankBlocks for MixedBlocks<'_> {
    fn start(&self) -> UntypedBuffer {
        self.start
    }

    /// An empty block may have any datatype.
    #[inline(always)]
    unsafe fn block(&self, rank: usize) -> Result<Buffer> {
        // SAFETY: the contract of the trait.
        unsafe {
            match self.counts.get(rank)? {
                Count(0) => Ok(Buffer::EMPTY),
                count => self.start.typed_at(self.displacements.get(rank)?, count, self.datatypes.get(rank)?),
            }
        }
    }
}

#[inline(always)]
fn list_of(ranks: usize, block: impl Fn(usize) -> Result<Buffer>) -> Result<Vec<Buffer>> {
    let mut blocks = Vec::with_capacity(ranks);
    for rank in 0..ranks {
        blocks.push(block(rank)?);
    }
    Ok(blocks)
}

/// # Safety
/// The contract of [`UntypedBuffer`], for `count` items from the one at `index` on.
#[inline(always)]
unsafe fn items_at(start: UntypedBuffer, index: isize, count: Count, datatype: &Datatype) -> Result<Buffer> {
    // SAFETY: the caller's promise.
    unsafe { start.typed_at(index.wrapping_mul(datatype.extent()), count, datatype) }
}
