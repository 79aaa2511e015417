//! Blocking collectives that move data into the caller's buffer.

use tutti_base::{Result, ensure};
use tutti_core::{Blocks, Collective};
use tutti_datatype::Buffer as CoreBuffer;

use crate::borrow::{with_buffers, with_receive_buffer, with_send_buffer};
use crate::buffer::{Buffer, BufferMut};
use crate::comm::Comm;
use crate::element::{Element, zero};

/// With blocks of one length. A buffer that only the root uses is ignored elsewhere, and may be empty there.
impl Comm {
    fn check_blocks(&self, all: usize, each: usize) -> Result {
        let ranks = self.peers();
        ensure!(Some(all) == each.checked_mul(ranks), Count, "{all} items are not {each} for each of {ranks} ranks");
        Ok(())
    }

    /// As [`Comm::gather`].
    pub fn gather_into<D: Buffer + ?Sized>(
        &self,
        data: &D,
        all: &mut (impl BufferMut<Element = D::Element> + ?Sized),
        root: usize,
    ) -> Result {
        let is_root = self.rank() == root;
        let root = self.root(root)?;
        let gather =
            |mine, all| self.run_collective(Collective::Gather { mine: Some(mine), all: Blocks::Even(all), root });
        if !is_root {
            return with_send_buffer(data, |mine| gather(mine, CoreBuffer::EMPTY));
        }
        self.check_blocks(all.item_count(), data.item_count())?;
        with_buffers(data, all, gather)
    }

    /// As [`Comm::scatter`].
    pub fn scatter_into<D: Buffer + ?Sized>(
        &self,
        all: &D,
        mine: &mut (impl BufferMut<Element = D::Element> + ?Sized),
        root: usize,
    ) -> Result {
        let is_root = self.rank() == root;
        let root = self.root(root)?;
        let scatter =
            |all, mine| self.run_collective(Collective::Scatter { all: Blocks::Even(all), mine: Some(mine), root });
        if !is_root {
            return with_receive_buffer(mine, |mine| scatter(CoreBuffer::EMPTY, mine));
        }
        self.check_blocks(all.item_count(), mine.item_count())?;
        with_buffers(all, mine, scatter)
    }

    /// As [`Comm::allgather`].
    pub fn allgather_into<D: Buffer + ?Sized>(
        &self,
        data: &D,
        all: &mut (impl BufferMut<Element = D::Element> + ?Sized),
    ) -> Result {
        self.check_blocks(all.item_count(), data.item_count())?;
        with_buffers(data, all, |mine, all| {
            self.run_collective(Collective::Allgather { mine: Some(mine), all: Blocks::Even(all) })
        })
    }

    /// As [`Comm::alltoall`].
    pub fn alltoall_into<D: Buffer + ?Sized>(
        &self,
        data: &D,
        into: &mut (impl BufferMut<Element = D::Element> + ?Sized),
    ) -> Result {
        self.check_blocks(into.item_count(), self.block_len(data.item_count())?)?;
        with_buffers(data, into, |send, receive| {
            self.run_collective(Collective::Alltoall { send: Some(Blocks::Even(send)), receive: Blocks::Even(receive) })
        })
    }
}

/// With lists of any lengths, which lie side by side. The ranks tell each other the lengths, and the `Vec` is resized.
impl Comm {
    fn check_lens(&self, lens: &[usize], count: usize) -> Result {
        ensure!(lens.len() == self.peers(), Count, "there are {} lengths for {} ranks", lens.len(), self.peers());
        ensure!(total(lens) == count, Count, "the lengths add up to {}, but there are {count} items", total(lens));
        Ok(())
    }

    /// As [`Comm::gather_lists`]. It gives the root each rank's length, and the others none.
    pub fn gather_lists_into<T: Element>(&self, list: &[T], all: &mut Vec<T>, root: usize) -> Result<Vec<usize>> {
        let lens = self.gather(&list.len(), root)?.unwrap_or_default();
        let is_root = self.rank() == root;
        let root = self.root(root)?;
        if is_root {
            all.resize(total(&lens), zero());
        }
        let all = if is_root { &mut all[..] } else { &mut [] };
        with_buffers(list, all, |mine, all| {
            self.run_collective(Collective::Gather { mine: Some(mine), all: lists_in::<T>(&all, &lens), root })
        })?;
        Ok(lens)
    }

    /// As [`Comm::scatter_lists`], given the length for each rank.
    pub fn scatter_lists_into<T: Element>(&self, all: &[T], lens: &[usize], mine: &mut Vec<T>, root: usize) -> Result {
        let is_root = self.rank() == root;
        if is_root {
            self.check_lens(lens, all.len())?;
        }
        let mut len = 0;
        self.scatter_into(lens, &mut len, root)?;
        mine.resize(len, zero());
        let root = self.root(root)?;
        let (all, lens) = if is_root { (all, lens) } else { Default::default() };
        with_buffers(all, mine, |all, mine| {
            self.run_collective(Collective::Scatter { all: lists_in::<T>(&all, lens), mine: Some(mine), root })
        })
    }

    /// As [`Comm::allgather_lists`]. It gives each rank's length.
    pub fn allgather_lists_into<T: Element>(&self, list: &[T], all: &mut Vec<T>) -> Result<Vec<usize>> {
        let lens = self.allgather(&list.len())?;
        all.resize(total(&lens), zero());
        with_buffers(list, all, |mine, all| {
            self.run_collective(Collective::Allgather { mine: Some(mine), all: lists_in::<T>(&all, &lens) })
        })?;
        Ok(lens)
    }

    /// As [`Comm::alltoall_lists`], given the length for each rank. It gives the length that has come from each.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// let mut received = Vec::new();
    /// let lens = world.alltoall_lists_into(&[world.rank(); 3], &[1, 2], &mut received)?;
    /// assert_eq!((lens, received), [(vec![1, 1], vec![0, 1]), (vec![2, 2], vec![0, 0, 1, 1])][world.rank()]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn alltoall_lists_into<T: Element>(
        &self,
        items: &[T],
        lens: &[usize],
        into: &mut Vec<T>,
    ) -> Result<Vec<usize>> {
        self.check_lens(lens, items.len())?;
        let mut their_lens = vec![0; lens.len()];
        self.alltoall_into(lens, &mut their_lens)?;
        into.resize(total(&their_lens), zero());
        with_buffers(items, into, |send, receive| {
            let send = Some(lists_in::<T>(&send, lens));
            self.run_collective(Collective::Alltoall { send, receive: lists_in::<T>(&receive, &their_lens) })
        })?;
        Ok(their_lens)
    }
}

fn total(lens: &[usize]) -> usize {
    lens.iter().fold(0, |sum, len| sum.saturating_add(*len))
}

fn lists_in<T: Element>(all: &CoreBuffer, lens: &[usize]) -> Blocks {
    let all = all.contiguous().expect("a slice is contiguous");
    let mut offset = 0;
    let mut lists = Vec::with_capacity(lens.len());
    for len in lens {
        lists.push(all.slice(offset, len * T::PACKED_SIZE).into());
        offset += len * T::PACKED_SIZE;
    }
    Blocks::Listed(lists)
}
