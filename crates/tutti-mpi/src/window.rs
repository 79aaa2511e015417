//! One-sided communication.

use std::marker::PhantomData;
use std::sync::Arc;

use tutti_base::{Result, ensure, error};
use tutti_core::profile::ProfiledCall;
use tutti_core::{Collective, Reduction};
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_mem::Region;
use tutti_rma::{Access, Action, LockKind, Memory, Target};

use crate::borrow::Owning;
use crate::comm::{Comm, ensure_running};
use crate::detached;
use crate::element::{Element, items_of, region_for, region_of};
use crate::reduce::{BitAnd, Reduce};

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
/// let first = window.lock(0)?;
/// let second = window.lock(0)?;
/// first.put(0, &second.get(0, 1)?)
/// # }
/// ```
pub struct Window<T> {
    core: Arc<tutti_rma::Window>,
    has_left: bool,
    items: PhantomData<T>,
}

/// Access to one rank's items. Each call is complete when it returns, and dropping this releases the lock.
pub struct Epoch<'a, T> {
    window: &'a Window<T>,
    rank: u32,
}

impl Comm {
    /// Gives each rank `len` items whose bytes are zero. It is collective.
    pub fn window<T: Element>(&self, len: usize) -> Result<Window<T>> {
        let core = self.lock_for_collective()?;
        detached::drop_ended();
        let memory = Memory::Allocated { len: len.saturating_mul(T::PACKED_SIZE) };
        let window = tutti_rma::Window::new(&core, memory, T::PACKED_SIZE.max(1))?;
        Ok(Window { core: Arc::new(window), has_left: false, items: PhantomData })
    }
}

impl<T: Element> Window<T> {
    fn begin_epoch(&mut self, rank: usize, kind: LockKind) -> Result<Epoch<'_, T>> {
        let _call = ProfiledCall::begin(None);
        let size = self.core.comm().size() as usize;
        ensure!(rank < size, Rank, "there is no rank {rank} among {size}");
        let rank = rank as u32;
        self.core.lock(rank, Some(kind))?;
        let epoch = Epoch { window: self, rank };
        epoch.window.core.flush(Some(rank))?; // which waits for the lock
        Ok(epoch)
    }

    /// Access to a rank's items, which no other rank has meanwhile.
    pub fn lock(&mut self, rank: usize) -> Result<Epoch<'_, T>> {
        self.begin_epoch(rank, LockKind::Exclusive)
    }

    /// Access that other ranks may have too. Only the combining calls are atomic among them.
    pub fn lock_shared(&mut self, rank: usize) -> Result<Epoch<'_, T>> {
        self.begin_epoch(rank, LockKind::Shared)
    }

    /// Waits until all ranks have closed or dropped the window. Dropping does not wait: the rank's items stay in reach
    /// of the others for as long as those need them.
    pub fn close(mut self) -> Result {
        let _call = ProfiledCall::begin(None);
        let (mut request, do_all_close) = self.start_leaving(true)?;
        if let Some(error) = request.wait().error {
            return Err(error);
        }
        if items_of::<bool>(&do_all_close)? == [true] { self.core.close() } else { Ok(()) }
    }
}

impl<T> Window<T> {
    /// The request ends once all ranks have left. The region then says whether all are closing the window.
    fn start_leaving(&mut self, is_closing: bool) -> Result<(tutti_core::Request, Region)> {
        self.has_left = true;
        ensure_running()?;
        let flag = region_of(&[is_closing]);
        let reduction =
            Reduction { send: None, receive: flag.clone().into(), reducer: Reduce::<bool>::reducer(BitAnd)? };
        Ok((self.core.comm().start_collective(Collective::Allreduce(reduction))?, flag))
    }
}

impl<T> Drop for Window<T> {
    fn drop(&mut self) {
        // It fails only if MPI has ended or a rank has died.
        if !self.has_left
            && let Ok((request, _)) = self.start_leaving(false)
        {
            detached::add(Owning::new(request, Some(self.core.clone())));
        }
    }
}

/// One access to `count` items from `index` on, which the target sees as elements of the type `element`.
struct Operation<'a, T> {
    action: Action,
    element: Basic,
    index: usize,
    count: usize,
    operands: &'a [T],
}

impl<'a, T> Operation<'a, T> {
    fn on_bytes(action: Action, index: usize, count: usize, operands: &'a [T]) -> Self {
        Operation { action, element: Basic::Byte, index, count, operands }
    }

    fn accumulate(index: usize, operands: &'a [T], op: impl Reduce<T>) -> Result<Self> {
        let Some((op, element)) = op.reducer()?.names() else {
            return Err(error!(Op, "a window takes only the named reductions"));
        };
        Ok(Operation { action: Action::Accumulate(op), element, index, count: operands.len(), operands })
    }
}

impl<T: Element> Epoch<'_, T> {
    /// Stores items from an index on.
    pub fn put(&self, index: usize, items: &[T]) -> Result {
        self.complete(Operation::on_bytes(Action::Put, index, items.len(), items), Buffer::EMPTY)
    }

    /// So many items from an index on.
    pub fn get(&self, index: usize, count: usize) -> Result<Vec<T>> {
        self.fetch(Operation::on_bytes(Action::Get, index, count, &[]))
    }

    /// Combines items into those from an index on.
    pub fn combine(&self, index: usize, items: &[T], op: impl Reduce<T>) -> Result {
        self.complete(Operation::accumulate(index, items, op)?, Buffer::EMPTY)
    }

    /// As [`Epoch::combine`], and gives the items as they were.
    pub fn fetch_and_combine(&self, index: usize, items: &[T], op: impl Reduce<T>) -> Result<Vec<T>> {
        self.fetch(Operation::accumulate(index, items, op)?)
    }

    /// Stores `new` if the item has the bytes of `expected`, and gives the item as it was.
    pub fn compare_and_swap(&self, index: usize, expected: T, new: T) -> Result<T> {
        let mut fetched = self.fetch(Operation::on_bytes(Action::CompareAndSwap, index, 1, &[new, expected]))?;
        // Items of no bytes cannot be counted, and are all alike.
        Ok(fetched.pop().unwrap_or(expected))
    }

    /// Gives the items as they were before the operation.
    fn fetch(&self, operation: Operation<T>) -> Result<Vec<T>> {
        let result = region_for::<T>(operation.count)?;
        self.complete(operation, result.clone().into())?;
        items_of(&result)
    }

    fn complete(&self, operation: Operation<T>, result: Buffer) -> Result {
        let _call = ProfiledCall::begin(None);
        let access = Access { action: operation.action, origin: region_of(operation.operands).into(), result };
        let target = Target {
            rank: self.rank,
            displacement: operation.index.try_into().unwrap_or(isize::MAX),
            count: operation.count * T::PACKED_SIZE / operation.element.size(),
            datatype: &Datatype::from(operation.element),
        };
        self.window.core.access(&access, target)?;
        self.window.core.flush(Some(self.rank))
    }
}

impl<T> Drop for Epoch<'_, T> {
    fn drop(&mut self) {
        // Every access has been flushed, so only a dead target can make this fail, and it needs no unlocking.
        let _ = self.window.core.unlock(self.rank);
    }
}
