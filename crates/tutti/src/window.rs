//! One-sided communication.

use std::marker::PhantomData;

use tutti_base::{Result, error};
use tutti_datatype::{Basic, Buffer, Datatype, Op};
use tutti_mem::Region;
use tutti_rma::{Access, Action, LockKind, Memory, Target};

use crate::collective::room_for;
use crate::data::{bytes_of, items_of};
use crate::{Comm, Plain, Reduce};

/// Items on every rank that the others can read and write.
///
/// No reference ever points into a window: data is only copied in and out. So a race can give stale or mixed values,
/// and nothing worse.
///
/// ```
/// # tutti::run(4, |world| {
/// let mut window = world.window::<u64>(1)?;
/// let ticket = window.lock_shared(0)?.fetch_and_combine(0, &[1], tutti::Sum)?[0];
/// assert_eq!(world.allreduce(&ticket, tutti::Sum)?, 6);
/// window.close()
/// # }).unwrap();
/// ```
///
/// Memory is reached only through an [`Epoch`], of which there is one at a time:
///
/// ```compile_fail,E0499
/// # fn misuse(mut window: tutti::Window<u64>) -> tutti::Result {
/// let (first, second) = (window.lock(0)?, window.lock(0)?);
/// first.put(0, &second.get(0, 1)?)
/// # }
/// ```
pub struct Window<T> {
    core: tutti_rma::Window,
    items: PhantomData<T>,
}

/// Access to one rank's items. Each call is complete when it returns, and dropping this releases the lock.
pub struct Epoch<'a, T> {
    window: &'a Window<T>,
    rank: u32,
}

impl Comm {
    /// Gives each rank `len` items whose bytes are zero. It is collective.
    pub fn window<T: Plain>(&self, len: usize) -> Result<Window<T>> {
        let (core, _turn) = self.together()?;
        let window = tutti_rma::Window::new(
            core,
            Memory::Allocated { len: len.saturating_mul(size_of::<T>()) },
            size_of::<T>().max(1),
        )?;
        if let Some(own) = window.memory_of(core.rank()) {
            own.span().copy_from(room_for::<T>(len)?.view());
        }
        core.barrier().map(|()| Window { core: window, items: PhantomData })
    }
}

impl<T: Plain> Window<T> {
    fn begin(&mut self, rank: usize, kind: LockKind) -> Result<Epoch<'_, T>> {
        let size = self.core.comm().size();
        let rank = u32::try_from(rank)
            .ok()
            .filter(|rank| *rank < size)
            .ok_or_else(|| error!(Rank, "there is no rank {rank} among {size}"))?;
        self.core.lock(rank, Some(kind)).map(|()| Epoch { window: self, rank })
    }

    /// Access to a rank's items, which no other rank has meanwhile.
    pub fn lock(&mut self, rank: usize) -> Result<Epoch<'_, T>> {
        self.begin(rank, LockKind::Exclusive)
    }

    /// Access that other ranks may have too. Only the combining calls are atomic among them.
    pub fn lock_shared(&mut self, rank: usize) -> Result<Epoch<'_, T>> {
        self.begin(rank, LockKind::Shared)
    }

    /// Waits until no rank needs the window. It is collective, which dropping is not.
    pub fn close(self) -> Result {
        self.core.close()
    }
}

impl<T: Plain> Epoch<'_, T> {
    fn access(
        &self,
        action: Action,
        basic: Basic,
        index: usize,
        count: usize,
        origin: &[T],
        fetches: bool,
    ) -> Result<Vec<T>> {
        let (result, datatype) = (room_for::<T>(if fetches { count } else { 0 })?, Datatype::from(basic));
        let access =
            Access { action, origin: Buffer::from(Region::copy_of(bytes_of(origin))), result: result.clone().into() };
        let (displacement, count) = (index.try_into().unwrap_or(isize::MAX), count * size_of::<T>() / basic.size());
        self.window.core.access(
            &access,
            Target { rank: self.rank, displacement, count, datatype: &datatype },
            false,
        )?;
        self.window.core.flush(Some(self.rank))?;
        items_of(&result)
    }

    fn combining(&self, index: usize, items: &[T], op: impl Reduce<T>, fetches: bool) -> Result<Vec<T>> {
        let (op, basic): (Op, _) =
            op.reducer()?.names().ok_or_else(|| error!(Op, "a window takes only the named reductions"))?;
        self.access(Action::Accumulate(op), basic, index, items.len(), items, fetches)
    }

    /// Stores items from an index on.
    pub fn put(&self, index: usize, items: &[T]) -> Result {
        self.access(Action::Put, Basic::Byte, index, items.len(), items, false).map(drop)
    }

    /// So many items from an index on.
    pub fn get(&self, index: usize, count: usize) -> Result<Vec<T>> {
        self.access(Action::Get, Basic::Byte, index, count, &[], true)
    }

    /// Combines items into those from an index on.
    pub fn combine(&self, index: usize, items: &[T], op: impl Reduce<T>) -> Result {
        self.combining(index, items, op, false).map(drop)
    }

    /// As [`Epoch::combine`], and gives the items as they were.
    pub fn fetch_and_combine(&self, index: usize, items: &[T], op: impl Reduce<T>) -> Result<Vec<T>> {
        self.combining(index, items, op, true)
    }

    /// Stores `new` if the item has the bytes of `expected`, and gives the item as it was.
    pub fn compare_and_swap(&self, index: usize, expected: T, new: T) -> Result<T> {
        Ok(self
            .access(Action::CompareAndSwap, Basic::Byte, index, 1, &[new, expected], true)?
            .pop()
            .unwrap_or(expected))
    }
}

impl<T> Drop for Epoch<'_, T> {
    fn drop(&mut self) {
        // Every access has been flushed, so only a dead target can make this fail, and it needs no unlocking.
        let _ = self.window.core.unlock(self.rank);
    }
}
