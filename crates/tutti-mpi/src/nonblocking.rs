//! Nonblocking operations that own their memory.

use tutti_base::Result;
use tutti_core::profile::ProfiledCall;
use tutti_core::{Blocks, Collective, Delivery, Reduction};
use tutti_mem::Region;

use crate::borrow::{Owning, start_on_owned};
use crate::buffer::Buffer;
use crate::comm::Comm;
use crate::element::{Element, items_of, region_for, region_of};
use crate::envelope::{Source, Status, Tagged};
use crate::reduce::Reduce;
use crate::request::{OnDrop, Request};

impl Comm {
    /// Starts a send that owns its message. An `Arc` lets several sends share one.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// let other = 1 - world.rank();
    /// let sent = world.start_send(vec![7u8; 100_000], other)?;
    /// let received = world.start_recv::<u8>(100_000, other)?;
    /// assert_eq!(received.wait()?.0, [7; 100_000]);
    /// sent.wait()
    /// # }).unwrap();
    /// ```
    pub fn start_send(&self, data: impl Buffer + 'static, to: impl Into<Tagged>) -> Result<Request<'static, ()>> {
        let _call = ProfiledCall::begin(None);
        let to = self.destination(to)?;
        let core = self.core()?;
        let started = match to {
            Some(to) => start_on_owned(data, |data| core.start_send(data, to.rank, to.tag, 0, Delivery::Standard))?,
            None => None,
        };
        Ok(Request::owned(core, started, OnDrop::GoOn, |_| Ok(())))
    }

    /// Starts a receive of at most `capacity` items.
    pub fn start_recv<T: Element>(
        &self,
        capacity: usize,
        from: impl Into<Source>,
    ) -> Result<Request<'static, (Vec<T>, Status)>> {
        let _call = ProfiledCall::begin(None);
        let core = self.core()?;
        let Some(filter) = self.filter(from)? else {
            return Ok(Request::owned(core, None, OnDrop::Cancel, |_| Ok((Vec::new(), Status::MISSING))));
        };
        let received = region_for::<T>(capacity)?;
        let started = Owning::new(core.start_receive(received.clone().into(), filter), None);
        Ok(Request::owned(core, Some(started), OnDrop::Cancel, move |outcome| {
            let items = items_of(&received.slice(0, outcome.len))?;
            Ok((items, Status::of(outcome)?))
        }))
    }

    /// Starts a barrier.
    pub fn start_barrier(&self) -> Result<Request<'static, ()>> {
        let core = self.lock_for_collective()?;
        let started = core.start_collective(Collective::Barrier)?;
        Ok(Request::owned(&core, Some(Owning::new(started, None)), OnDrop::GoOn, |_| Ok(())))
    }

    /// Starts a broadcast of a copy of the items, which are equally many on all ranks.
    pub fn start_broadcast<T: Element>(&self, items: &[T], root: usize) -> Result<Request<'static, Vec<T>>> {
        let data = region_of(items);
        self.start_collective(Collective::Bcast { data: data.clone().into(), root: self.root(root)? }, data)
    }

    /// Starts an allreduce of a copy of the items.
    pub fn start_allreduce<T: Element>(&self, items: &[T], op: impl Reduce<T>) -> Result<Request<'static, Vec<T>>> {
        let result = region_for::<T>(items.len())?;
        let send = Some(region_of(items).into());
        let reduction = Reduction { send, receive: result.clone().into(), reducer: op.reducer()? };
        self.start_collective(Collective::Allreduce(reduction), result)
    }

    /// Starts an allgather of a copy of the items.
    pub fn start_allgather<T: Element>(&self, items: &[T]) -> Result<Request<'static, Vec<T>>> {
        let result = region_for::<T>(items.len() * self.peers())?;
        let mine = Some(region_of(items).into());
        let all = Blocks::Even(result.clone().into());
        self.start_collective(Collective::Allgather { mine, all }, result)
    }

    /// Starts an alltoall of a copy of the items.
    pub fn start_alltoall<T: Element>(&self, items: &[T]) -> Result<Request<'static, Vec<T>>> {
        self.block_len(items.len())?;
        let result = region_for::<T>(items.len())?;
        let send = Some(Blocks::Even(region_of(items).into()));
        let receive = Blocks::Even(result.clone().into());
        self.start_collective(Collective::Alltoall { send, receive }, result)
    }

    /// Starts a collective whose buffers own their memory, and whose result will be in `result`.
    fn start_collective<T: Element>(&self, collective: Collective, result: Region) -> Result<Request<'static, Vec<T>>> {
        let core = self.lock_for_collective()?;
        let started = core.start_collective(collective)?;
        Ok(Request::owned(&core, Some(Owning::new(started, None)), OnDrop::GoOn, move |_| items_of(&result)))
    }
}
