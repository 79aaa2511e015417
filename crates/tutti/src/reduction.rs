//! Blocking collectives that combine data.

use tutti_base::Result;
use tutti_core::{Collective, Reduction};

use crate::borrow::{with_receive_buffer, with_regions};
use crate::comm::Comm;
use crate::data::Data;
use crate::plain::{Plain, zeros};
use crate::reduce::Reduce;

impl Comm {
    #[inline]
    fn run_reduction<T: Plain>(
        &self,
        input: &[T],
        output: &mut [T],
        op: impl Reduce<T>,
        collective: impl FnOnce(Reduction) -> Collective,
    ) -> Result {
        let reducer = op.reducer()?;
        with_regions(input, output, |send, receive| {
            self.run_collective(collective(Reduction { send: Some(send.into()), receive: receive.into(), reducer }))
        })
    }

    /// Combines all ranks' data item by item, and gives every rank the result.
    #[inline]
    pub fn allreduce<D: Data + ?Sized>(&self, data: &D, op: impl Reduce<D::Item>) -> Result<D::Owned> {
        let mut result = data.blank();
        self.run_reduction(data.items(), result.items_mut(), op, Collective::Allreduce)?;
        Ok(result)
    }

    /// As [`Comm::allreduce`], with the result in place of the data.
    #[inline]
    pub fn allreduce_in_place<D: Data + ?Sized>(&self, data: &mut D, op: impl Reduce<D::Item>) -> Result {
        let reducer = op.reducer()?;
        self.ensure_one_group()?;
        with_receive_buffer(data.items_mut(), |receive| {
            self.run_collective(Collective::Allreduce(Reduction { send: None, receive, reducer }))
        })
    }

    /// As [`Comm::allreduce`], for the root alone.
    pub fn reduce<D: Data + ?Sized>(
        &self,
        data: &D,
        op: impl Reduce<D::Item>,
        root: usize,
    ) -> Result<Option<D::Owned>> {
        let mut result = if self.rank() == root { Some(data.blank()) } else { None };
        let root = self.root(root)?;
        let output = result.as_mut().map(Data::items_mut).unwrap_or_default();
        self.run_reduction(data.items(), output, op, |reduction| Collective::Reduce(reduction, root))?;
        Ok(result)
    }

    /// Combines the data of the ranks up to this one.
    pub fn scan<D: Data + ?Sized>(&self, data: &D, op: impl Reduce<D::Item>) -> Result<D::Owned> {
        let mut result = data.blank();
        self.ensure_one_group()?;
        self.run_reduction(data.items(), result.items_mut(), op, Collective::Scan)?;
        Ok(result)
    }

    /// Combines the data of the ranks before this one, of which rank 0 has none.
    pub fn exclusive_scan<D: Data + ?Sized>(&self, data: &D, op: impl Reduce<D::Item>) -> Result<Option<D::Owned>> {
        let mut result = data.blank();
        self.ensure_one_group()?;
        self.run_reduction(data.items(), result.items_mut(), op, Collective::Exscan)?;
        Ok(if self.rank() > 0 { Some(result) } else { None })
    }

    /// Combines all ranks' items, and gives each rank an equal share of the result.
    pub fn reduce_scatter<T: Plain>(&self, items: &[T], op: impl Reduce<T>) -> Result<Vec<T>> {
        self.ensure_one_group()?;
        let mut mine = zeros(self.block_len(items.len())?);
        let lens = vec![size_of_val(&mine[..]); self.size()];
        self.run_reduction(items, &mut mine, op, |reduction| Collective::ReduceScatter(reduction, lens))?;
        Ok(mine)
    }
}
