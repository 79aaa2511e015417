//! Blocking collectives that move data. Those with a root work within one group.

use tutti_base::{Result, ensure, error};
use tutti_core::{Blocks, Collective, Root, internal_messages};
use tutti_mem::Region;

use crate::borrow::with_receive_buffer;
use crate::buffer::{Buffer, BufferMut};
use crate::comm::Comm;
use crate::element::{Element, items_of, region_for, region_of, zero, zeros};

impl Comm {
    #[inline]
    pub(crate) fn run_collective(&self, collective: Collective) -> Result {
        self.lock_for_collective()?.collective(collective)
    }

    pub(crate) fn ensure_one_group(&self) -> Result {
        ensure!(!self.core()?.is_inter(), Comm, "this call works within one group; merge the two first");
        Ok(())
    }

    pub(crate) fn root(&self, root: usize) -> Result<Root> {
        self.ensure_one_group()?;
        self.peer(root).map(Root::Rank).map_err(|error| error!(Root, "{}", error.message()))
    }

    /// The length of one of the blocks that `len` items are divided into.
    pub(crate) fn block_len(&self, len: usize) -> Result<usize> {
        ensure!(len.is_multiple_of(self.peers()), Count, "{len} items cannot be divided among {} ranks", self.peers());
        Ok(len / self.peers())
    }

    /// Waits until all ranks have come.
    #[inline]
    pub fn barrier(&self) -> Result {
        self.run_collective(Collective::Barrier)
    }

    /// Replaces each rank's data with the root's, which is as long.
    pub fn broadcast(&self, data: &mut (impl BufferMut + ?Sized), root: usize) -> Result {
        let root = self.root(root)?;
        with_receive_buffer(data, |data| self.run_collective(Collective::Bcast { data, root }))
    }

    /// Replaces each rank's items with the root's, however many those are.
    pub fn broadcast_vec<T: Element>(&self, items: &mut Vec<T>, root: usize) -> Result {
        let mut len = items.len();
        self.broadcast(&mut len, root)?;
        items.resize(len, zero());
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
    pub fn gather<D: Buffer + ?Sized>(&self, data: &D, root: usize) -> Result<Option<Vec<D::Element>>> {
        let is_root = self.rank() == root;
        let mut all = zeros(if is_root { data.item_count() * self.size() } else { 0 });
        self.gather_into(data, &mut all, root)?;
        Ok(is_root.then_some(all))
    }

    /// Deals the root's items out, `each` to a rank. What the others pass is ignored.
    pub fn scatter<T: Element>(&self, all: Option<&[T]>, each: usize, root: usize) -> Result<Vec<T>> {
        let mut mine = zeros(each);
        self.scatter_into(all.unwrap_or_default(), &mut mine, root)?;
        Ok(mine)
    }

    /// As [`Comm::gather`], for every rank.
    pub fn allgather<D: Buffer + ?Sized>(&self, data: &D) -> Result<Vec<D::Element>> {
        let mut all = zeros(data.item_count() * self.peers());
        self.allgather_into(data, &mut all)?;
        Ok(all)
    }

    /// Divides the items evenly among the ranks, and gives what all have sent to this one.
    pub fn alltoall<T: Element>(&self, items: &[T]) -> Result<Vec<T>> {
        let mut all = zeros(items.len());
        self.alltoall_into(items, &mut all)?;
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
    pub fn alltoall_lists<T: Element>(&self, lists: &[impl AsRef<[T]>]) -> Result<Vec<Vec<T>>> {
        ensure!(lists.len() == self.peers(), Count, "there are {} lists for {} ranks", lists.len(), self.peers());
        self.alltoall_regions(lists.iter().map(|list| region_of(list.as_ref())).collect())
    }

    /// As [`Comm::allgather`], for lists of any lengths.
    pub fn allgather_lists<T: Element>(&self, list: &[T]) -> Result<Vec<Vec<T>>> {
        let lens = self.allgather(&list.len())?;
        let regions = lens.into_iter().map(region_for::<T>).collect::<Result<Vec<_>>>()?;
        let all = Blocks::Listed(regions.iter().cloned().map(Into::into).collect());
        self.run_collective(Collective::Allgather { mine: Some(region_of(list).into()), all })?;
        regions.iter().map(items_of).collect()
    }

    /// As [`Comm::gather`], for lists of any lengths.
    pub fn gather_lists<T: Element>(&self, list: &[T], root: usize) -> Result<Option<Vec<Vec<T>>>> {
        self.root(root)?;
        let mut outgoing = vec![Region::EMPTY; self.size()];
        outgoing[root] = region_of(list);
        let lists = self.alltoall_regions(outgoing)?;
        Ok((self.rank() == root).then_some(lists))
    }

    /// As [`Comm::scatter`], for lists of any lengths.
    pub fn scatter_lists<T: Element>(&self, lists: Option<&[Vec<T>]>, root: usize) -> Result<Vec<T>> {
        self.root(root)?;
        let nothing = vec![Vec::new(); self.size()];
        let outgoing = if self.rank() == root { lists.unwrap_or_default() } else { &nothing };
        let mut incoming = self.alltoall_lists(outgoing)?;
        Ok(incoming.swap_remove(root))
    }

    fn alltoall_regions<T: Element>(&self, outgoing: Vec<Region>) -> Result<Vec<Vec<T>>> {
        let core = self.lock_for_collective()?;
        let incoming = core.block_on(internal_messages::alltoall(core.collectives(), outgoing))?;
        incoming.iter().map(items_of).collect()
    }
}
