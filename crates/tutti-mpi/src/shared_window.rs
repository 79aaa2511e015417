//! Memory that the ranks of one host load from and store to.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use tutti_base::{Result, ensure};
use tutti_core::profile::ProfiledCall;
use tutti_rma::Memory;

use crate::comm::{Comm, ensure_running};
use crate::plain::Plain;

/// One array for all ranks of a host, of which each rank writes a part. It saves a copy of a large table for each rank.
///
/// All ranks read, or all write their own parts. So no item changes while it is borrowed.
///
/// ```
/// # tutti::run(3, |world| {
/// let host = world.split_by_host()?;
/// let mut table = host.shared_window::<usize>(2)?;
/// table.write(|mine| mine.fill(host.rank()))?;
/// assert_eq!(table.read()?, [0, 0, 1, 1, 2, 2]);
/// # Ok(()) }).unwrap();
/// ```
///
/// ```compile_fail,E0502
/// # fn misuse(mut table: tutti::SharedWindow<u8>) -> tutti::Result {
/// let all = table.read()?;
/// table.write(|mine| mine[0] = all[0])
/// # }
/// ```
pub struct SharedWindow<T> {
    /// It keeps the memory mapped.
    core: tutti_rma::Window,
    /// The address of the first item.
    address: usize,
    /// The index at which each rank's part begins, and then the number of all items.
    starts: Vec<usize>,
    /// A write has not ended well, so other ranks may still be in it.
    is_broken: bool,
    items: PhantomData<T>,
}

impl Comm {
    /// An array with `len` items from each rank, whose bytes are zero. All ranks must be on one host. It is collective.
    pub fn shared_window<T: Plain>(&self, len: usize) -> Result<SharedWindow<T>> {
        let size = size_of::<T>();
        ensure!(size > 0, Type, "the items of a shared window must have a size");
        let memory = Memory::Shared { len: len.saturating_mul(size), contiguous: true, alignment: align_of::<T>() };
        let core = tutti_rma::Window::new(&*self.lock_for_collective()?, memory, size)?;
        let mut starts = vec![0];
        let mut address = None;
        let mut is_one_array = true;
        for rank in 0..self.size() {
            let part = core.part(rank as u32);
            let is_alike = part.unit == size && part.len.is_multiple_of(size);
            ensure!(is_alike, Type, "the items have {size} bytes here, and {} on rank {rank}", part.unit);
            starts.push(starts[rank] + part.len / size);
            if part.len > 0 {
                let own = core.memory_of(rank as u32)?.map(|memory| memory.span().as_ptr().expose_provenance());
                address = address.or(own);
                is_one_array &= own.is_some() && own == address.map(|first| first + starts[rank] * size);
            }
        }
        let address = address.unwrap_or(align_of::<T>());
        let is_usable = is_one_array && address.is_multiple_of(align_of::<T>());
        ensure!(is_usable, RmaShared, "the ranks' parts are not one array of {}", std::any::type_name::<T>());
        Ok(SharedWindow { core, address, starts, is_broken: false, items: PhantomData })
    }
}

impl<T: Plain> SharedWindow<T> {
    /// Where a rank's part lies in the array, or `None` if there is no such rank.
    pub fn range_of(&self, rank: usize) -> Option<Range<usize>> {
        Some(*self.starts.get(rank)?..*self.starts.get(rank + 1)?)
    }

    /// All ranks' items. It fails only after a write has.
    pub fn read(&self) -> Result<&[T]> {
        self.ensure_unbroken()?;
        let len = self.starts[self.starts.len() - 1];
        // SAFETY: the parts lie side by side in memory that `core` keeps, and any bytes are a value. No rank writes until
        // this one has entered the first barrier of `write`, which it cannot while the result is borrowed.
        Ok(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), len) })
    }

    /// Waits until no rank reads, has each change its own part, and waits until all are done. It is collective.
    pub fn write<R>(&mut self, change: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        ensure_running()?;
        self.ensure_unbroken()?;
        let own = self.range_of(self.core.comm().rank() as usize).expect("this rank is a member");
        self.is_broken = true;
        self.synchronize()?;
        let first = std::ptr::with_exposed_provenance_mut::<T>(self.address).wrapping_add(own.start);
        // SAFETY: as in `read`. Every rank is in `write` now, and reads nothing until this one enters the second barrier.
        let result = change(unsafe { std::slice::from_raw_parts_mut(first, own.len()) });
        self.synchronize()?;
        self.is_broken = false;
        Ok(result)
    }

    fn synchronize(&self) -> Result {
        let _call = ProfiledCall::begin(None);
        fence(SeqCst);
        self.core.comm().barrier()?;
        fence(SeqCst);
        Ok(())
    }

    fn ensure_unbroken(&self) -> Result {
        ensure!(!self.is_broken, RmaSync, "a write to the shared window has failed, so it cannot be used any more");
        Ok(())
    }
}
