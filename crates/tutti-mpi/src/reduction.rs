//! Blocking collectives that combine data.

use tutti_base::{Result, ensure};
use tutti_core::{Collective, Reduction};

use crate::borrow::{with_buffers, with_receive_buffer};
use crate::buffer::{Buffer, BufferMut};
use crate::comm::Comm;
use crate::element::{Element, zeros};
use crate::reduce::Reduce;

impl Comm {
    #[inline]
    fn run_reduction<D: Buffer + ?Sized>(
        &self,
        input: &D,
        output: &mut (impl BufferMut<Element = D::Element> + ?Sized),
        op: impl Reduce<D::Element>,
        collective: impl FnOnce(Reduction) -> Collective,
    ) -> Result {
        let reducer = op.reducer()?;
        with_buffers(input, output, |send, receive| {
            self.run_collective(collective(Reduction { send: Some(send), receive, reducer }))
        })
    }

    /// Combines all ranks' data item by item, and gives every rank the result.
    #[inline]
    pub fn allreduce<D: Buffer + ?Sized>(&self, data: &D, op: impl Reduce<D::Element>) -> Result<D::Output> {
        let mut result = data.blank();
        self.run_reduction(data, &mut result, op, Collective::Allreduce)?;
        Ok(result)
    }

    /// As [`Comm::allreduce`], into a buffer of as many items.
    #[inline]
    pub fn allreduce_into<D: Buffer + ?Sized>(
        &self,
        data: &D,
        into: &mut (impl BufferMut<Element = D::Element> + ?Sized),
        op: impl Reduce<D::Element>,
    ) -> Result {
        let count = data.item_count();
        ensure!(into.item_count() == count, Count, "the result has {count} items, not {}", into.item_count());
        self.run_reduction(data, into, op, Collective::Allreduce)
    }

    /// As [`Comm::allreduce`], with the result in place of the data.
    #[inline]
    pub fn allreduce_in_place<D: BufferMut + ?Sized>(&self, data: &mut D, op: impl Reduce<D::Element>) -> Result {
        let reducer = op.reducer()?;
        self.ensure_one_group()?;
        with_receive_buffer(data, |receive| {
            self.run_collective(Collective::Allreduce(Reduction { send: None, receive, reducer }))
        })
    }

    /// As [`Comm::allreduce`], for the root alone.
    pub fn reduce<D: Buffer + ?Sized>(
        &self,
        data: &D,
        op: impl Reduce<D::Element>,
        root: usize,
    ) -> Result<Option<D::Output>> {
        let mut result = if self.rank() == root { Some(data.blank()) } else { None };
        let root = self.root(root)?;
        let collective = |reduction| Collective::Reduce(reduction, root);
        match &mut result {
            Some(output) => self.run_reduction(data, output, op, collective)?,
            None => self.run_reduction(data, &mut Vec::new(), op, collective)?,
        }
        Ok(result)
    }

    /// Combines the data of the ranks up to this one.
    pub fn scan<D: Buffer + ?Sized>(&self, data: &D, op: impl Reduce<D::Element>) -> Result<D::Output> {
        let mut result = data.blank();
        self.ensure_one_group()?;
        self.run_reduction(data, &mut result, op, Collective::Scan)?;
        Ok(result)
    }

    /// Combines the data of the ranks before this one, of which rank 0 has none.
    pub fn exclusive_scan<D: Buffer + ?Sized>(
        &self,
        data: &D,
        op: impl Reduce<D::Element>,
    ) -> Result<Option<D::Output>> {
        let mut result = data.blank();
        self.ensure_one_group()?;
        self.run_reduction(data, &mut result, op, Collective::Exscan)?;
        Ok(if self.rank() > 0 { Some(result) } else { None })
    }

    /// Combines all ranks' items, and gives each rank an equal share of the result.
    pub fn reduce_scatter<T: Element>(&self, items: &[T], op: impl Reduce<T>) -> Result<Vec<T>> {
        self.ensure_one_group()?;
        let mut mine = zeros(self.block_len(items.len())?);
        let lens = vec![mine.len() * T::PACKED_SIZE; self.size()];
        self.run_reduction(items, &mut mine, op, |reduction| Collective::ReduceScatter(reduction, lens))?;
        Ok(mine)
    }
}
