//! Collectives. Those with a root work within one group.

use tutti_base::{Result, ensure, error};
use tutti_core::{Blocks, Collective, Reduction, Root, internal_messages};
use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::data::{bytes_of, fill, items_of, lend, zeros};
use crate::{Comm, Data, Plain, Reduce, Request};

/// Zeroed, since a collective whose members disagree may leave some of it as it was.
pub(crate) fn room_for<T>(count: usize) -> Result<Region> {
    let len = count.checked_mul(size_of::<T>());
    let room = len.and_then(Region::try_scratch).ok_or_else(|| error!(NoMem, "no memory for {count} items"))?;
    (0..room.len()).step_by(4096).for_each(|at| room.span().write(at, &[0; 4096][..4096.min(room.len() - at)]));
    Ok(room)
}

fn copy_of<T: Plain>(items: &[T]) -> Region {
    Region::copy_of(bytes_of(items))
}

impl Comm {
    #[inline(always)]
    fn perform(&self, collective: Collective) -> Result {
        self.together()?.0.collective(collective)
    }

    fn within_group(&self) -> Result {
        ensure!(!self.core()?.is_inter(), Comm, "this call works within one group; merge the two first");
        Ok(())
    }

    fn root(&self, root: usize) -> Result<Root> {
        self.within_group()?;
        self.peer(root).map(Root::Rank).map_err(|error| error!(Root, "{}", error.message()))
    }

    /// The length of one of the blocks that `len` items are divided into.
    fn block_len(&self, len: usize) -> Result<usize> {
        ensure!(len.is_multiple_of(self.peers()), Count, "{len} items cannot be divided among {} ranks", self.peers());
        Ok(len / self.peers())
    }

    /// Waits until all ranks have come.
    #[inline]
    pub fn barrier(&self) -> Result {
        self.perform(Collective::Barrier)
    }

    /// Replaces each rank's data with the root's, which is as long.
    pub fn broadcast(&self, data: &mut (impl Data + ?Sized), root: usize) -> Result {
        fill(data.items_mut(), |data| self.perform(Collective::Bcast { data, root: self.root(root)? }))
    }

    /// Replaces each rank's items with the root's, however many those are.
    pub fn broadcast_vec<T: Plain>(&self, items: &mut Vec<T>, root: usize) -> Result {
        let mut len = items.len();
        self.broadcast(&mut len, root)?;
        items.resize(len, crate::data::zero());
        self.broadcast(items, root)
    }

    /// Gives the root all ranks' data, which is equally long, in rank order. The others get `None`.
    ///
    /// ```
    /// # tutti::run(3, |world| {
    /// let squares = world.gather(&world.rank().pow(2), 0)?;
    /// assert_eq!(world.scatter(squares.as_deref(), 1, 0)?, [world.rank().pow(2)]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn gather<D: Data + ?Sized>(&self, data: &D, root: usize) -> Result<Option<Vec<D::Item>>> {
        let (is_root, root) = (self.rank() == root, self.root(root)?);
        let mut all = zeros(if is_root { data.items().len() * self.size() } else { 0 });
        lend(data.items(), &mut all, |mine, all| {
            self.perform(Collective::Gather { mine: Some(mine.into()), all: Blocks::Even(all.into()), root })
        })?;
        Ok(is_root.then_some(all))
    }

    /// Deals the root's items out, `each` to a rank. What the others pass is ignored.
    pub fn scatter<T: Plain>(&self, all: Option<&[T]>, each: usize, root: usize) -> Result<Vec<T>> {
        let all = all.filter(|_| self.rank() == root).unwrap_or_default();
        ensure!(
            self.rank() != root || self.block_len(all.len())? == each,
            Count,
            "the root has {} items, not {each} for each rank",
            all.len()
        );
        let (mut mine, root) = (zeros(each), self.root(root)?);
        lend(all, &mut mine, |all, mine| {
            self.perform(Collective::Scatter { all: Blocks::Even(all.into()), mine: Some(mine.into()), root })
        })?;
        Ok(mine)
    }

    /// As [`Comm::gather`], for every rank.
    pub fn allgather<D: Data + ?Sized>(&self, data: &D) -> Result<Vec<D::Item>> {
        let mut all = zeros(data.items().len() * self.peers());
        lend(data.items(), &mut all, |mine, all| {
            self.perform(Collective::Allgather { mine: Some(mine.into()), all: Blocks::Even(all.into()) })
        })?;
        Ok(all)
    }

    /// Divides the items evenly among the ranks, and gives what all have sent to this one.
    pub fn alltoall<T: Plain>(&self, items: &[T]) -> Result<Vec<T>> {
        let mut all = zeros(self.block_len(items.len())? * self.peers());
        let blocks = |region: Region| Blocks::Even(region.into());
        lend(items, &mut all, |send, receive| {
            self.perform(Collective::Alltoall { send: Some(blocks(send)), receive: blocks(receive) })
        })?;
        Ok(all)
    }

    /// Sends each rank a list of any length, and gives the lists that they have sent to this one.
    ///
    /// ```
    /// # tutti::run(3, |world| {
    /// let lists: Vec<Vec<usize>> = (0..3).map(|to| vec![world.rank(); to]).collect();
    /// assert_eq!(world.alltoall_lists(&lists)?[2], vec![2; world.rank()]);
    /// assert_eq!(world.allgather_lists(&lists[world.rank()])?.concat(), [1, 2, 2]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn alltoall_lists<T: Plain>(&self, lists: &[impl AsRef<[T]>]) -> Result<Vec<Vec<T>>> {
        ensure!(lists.len() == self.peers(), Count, "there are {} lists for {} ranks", lists.len(), self.peers());
        self.trade(lists.iter().map(|list| copy_of(list.as_ref())).collect())
    }

    /// As [`Comm::allgather`], for lists of any lengths.
    pub fn allgather_lists<T: Plain>(&self, list: &[T]) -> Result<Vec<Vec<T>>> {
        let lens = self.allgather(&list.len())?;
        let rooms = lens.into_iter().map(room_for::<T>).collect::<Result<Vec<_>>>()?;
        let all = Blocks::Listed(rooms.iter().cloned().map(Buffer::from).collect());
        self.perform(Collective::Allgather { mine: Some(copy_of(list).into()), all })?;
        rooms.iter().map(items_of).collect()
    }

    /// As [`Comm::gather`], for lists of any lengths.
    pub fn gather_lists<T: Plain>(&self, list: &[T], root: usize) -> Result<Option<Vec<Vec<T>>>> {
        self.root(root)?;
        let lists = self.trade((0..self.size()).map(|to| copy_of(if to == root { list } else { &[] })).collect())?;
        Ok((self.rank() == root).then_some(lists))
    }

    /// As [`Comm::scatter`], for lists of any lengths.
    pub fn scatter_lists<T: Plain>(&self, lists: Option<&[Vec<T>]>, root: usize) -> Result<Vec<T>> {
        self.root(root)?;
        let nothing = vec![Vec::new(); self.size()];
        Ok(self
            .alltoall_lists(if self.rank() == root { lists.unwrap_or_default() } else { &nothing })?
            .swap_remove(root))
    }

    fn trade<T: Plain>(&self, outgoing: Vec<Region>) -> Result<Vec<Vec<T>>> {
        let (core, _turn) = self.together()?;
        core.block_on(internal_messages::alltoall(core.collectives(), outgoing))?.iter().map(items_of).collect()
    }

    #[inline(always)]
    fn combine<T: Plain>(
        &self,
        input: &[T],
        output: &mut [T],
        op: impl Reduce<T>,
        kind: impl FnOnce(Reduction) -> Collective,
    ) -> Result {
        let reducer = op.reducer()?;
        lend(input, output, |send, receive| {
            self.perform(kind(Reduction { send: Some(send.into()), receive: receive.into(), reducer }))
        })
    }

    /// Combines all ranks' data item by item, and gives every rank the result.
    #[inline]
    pub fn allreduce<D: Data + ?Sized>(&self, data: &D, op: impl Reduce<D::Item>) -> Result<D::Owned> {
        let mut result = data.blank();
        self.combine(data.items(), result.items_mut(), op, Collective::Allreduce).map(|()| result)
    }

    /// As [`Comm::allreduce`], with the result in place of the data.
    #[inline]
    pub fn allreduce_in_place<D: Data + ?Sized>(&self, data: &mut D, op: impl Reduce<D::Item>) -> Result {
        let reducer = op.reducer()?;
        self.within_group()?;
        fill(data.items_mut(), |receive| {
            self.perform(Collective::Allreduce(Reduction { send: None, receive, reducer }))
        })
    }

    /// As [`Comm::allreduce`], for the root alone.
    pub fn reduce<D: Data + ?Sized>(
        &self,
        data: &D,
        op: impl Reduce<D::Item>,
        root: usize,
    ) -> Result<Option<D::Owned>> {
        let (mut result, root) = ((self.rank() == root).then(|| data.blank()), self.root(root)?);
        let output = result.as_mut().map(Data::items_mut).unwrap_or_default();
        self.combine(data.items(), output, op, |it| Collective::Reduce(it, root)).map(|()| result)
    }

    /// Combines the data of the ranks up to this one.
    pub fn scan<D: Data + ?Sized>(&self, data: &D, op: impl Reduce<D::Item>) -> Result<D::Owned> {
        let mut result = data.blank();
        self.within_group()?;
        self.combine(data.items(), result.items_mut(), op, Collective::Scan).map(|()| result)
    }

    /// Combines the data of the ranks before this one, of which rank 0 has none.
    pub fn exclusive_scan<D: Data + ?Sized>(&self, data: &D, op: impl Reduce<D::Item>) -> Result<Option<D::Owned>> {
        let mut result = data.blank();
        self.within_group()?;
        self.combine(data.items(), result.items_mut(), op, Collective::Exscan)
            .map(|()| (self.rank() > 0).then_some(result))
    }

    /// Combines all ranks' items, and gives each rank an equal share of the result.
    pub fn reduce_scatter<T: Plain>(&self, items: &[T], op: impl Reduce<T>) -> Result<Vec<T>> {
        self.within_group()?;
        let mut mine = zeros(self.block_len(items.len())?);
        let lens = vec![size_of_val(&mine[..]); self.size()];
        self.combine(items, &mut mine, op, |it| Collective::ReduceScatter(it, lens)).map(|()| mine)
    }

    /// Starts a barrier.
    pub fn start_barrier(&self) -> Result<Request<'static, ()>> {
        let (core, _turn) = self.together()?;
        Ok(Request::new(core, Some(core.start_collective(Collective::Barrier)?), |_| Ok(())))
    }

    /// Starts a broadcast of a copy of the items, which are equally many on all ranks.
    pub fn start_broadcast<T: Plain>(&self, items: &[T], root: usize) -> Result<Request<'static, Vec<T>>> {
        let data = copy_of(items);
        self.start_collective(Collective::Bcast { data: data.clone().into(), root: self.root(root)? }, data)
    }

    /// Starts an allreduce of a copy of the items.
    pub fn start_allreduce<T: Plain>(&self, items: &[T], op: impl Reduce<T>) -> Result<Request<'static, Vec<T>>> {
        let (send, result) = (Some(copy_of(items).into()), room_for::<T>(items.len())?);
        self.start_collective(
            Collective::Allreduce(Reduction { send, receive: result.clone().into(), reducer: op.reducer()? }),
            result,
        )
    }

    /// Starts an allgather of a copy of the items.
    pub fn start_allgather<T: Plain>(&self, items: &[T]) -> Result<Request<'static, Vec<T>>> {
        let all = room_for::<T>(items.len() * self.peers())?;
        self.start_collective(
            Collective::Allgather { mine: Some(copy_of(items).into()), all: Blocks::Even(all.clone().into()) },
            all,
        )
    }

    /// Starts an alltoall of a copy of the items.
    pub fn start_alltoall<T: Plain>(&self, items: &[T]) -> Result<Request<'static, Vec<T>>> {
        let (send, all) =
            (Some(Blocks::Even(copy_of(items).into())), room_for::<T>(self.block_len(items.len())? * self.peers())?);
        self.start_collective(Collective::Alltoall { send, receive: Blocks::Even(all.clone().into()) }, all)
    }
}
