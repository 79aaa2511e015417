//! What an algorithm may do: send to and receive from the ranks of its team.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use tutti_base::Result;
use tutti_datatype::Buffer;
use tutti_engine::{Delivery, Envelope, Pattern, Pending};
use tutti_mem::Region;

use crate::signature::Signature;
use crate::team::CollectiveGroup;

#[derive(Clone, Copy)]
pub(crate) struct Port<'a> {
    pub(crate) team: &'a CollectiveGroup,
    pub(crate) label: Label,
}

/// What tells the messages of one call from those of others.
#[derive(Clone, Copy)]
pub(crate) struct Label {
    pub(crate) tag: u32,
    pub(crate) signature: Signature,
}

/// Boxed, so that its code exists once, and the future of its caller stays small.
pub type Task<'a> = Pin<Box<dyn Future<Output = Result> + Send + 'a>>;

/// A send or a receive that is under way.
pub(crate) struct Transfer<'a> {
    pending: Pending<'a>,
    source: Option<u32>,
}

impl<'a> Port<'a> {
    #[inline(always)]
    pub(crate) fn new(team: &'a CollectiveGroup, label: Label) -> Port<'a> {
        Port { team, label }
    }

    /// This process's rank, and the number of ranks.
    #[inline(always)]
    pub(crate) fn place(self) -> (u32, u32) {
        (self.team.rank(), self.team.size())
    }

    pub(crate) fn start_send(self, to: u32, data: &Buffer) -> Result<Transfer<'a>> {
        let Port { team, label: Label { tag, signature } } = self;
        let (engine, envelope) = (&team.process().engine, Envelope::new(team.collective_context(), team.rank(), tag));
        let ticket = engine.send(team.peers().process(to), envelope, signature.0, data, Delivery::Standard)?;
        Ok(Transfer { pending: Pending::new(engine, ticket), source: None })
    }

    pub(crate) fn start_receive(self, from: u32, into: Buffer) -> Transfer<'a> {
        let engine = &self.team.process().engine;
        let ticket =
            engine.receive(Pattern::new(self.team.collective_context(), Some(from), Some(self.label.tag)), into);
        Transfer { pending: Pending::new(engine, Some(ticket)), source: Some(from) }
    }

    pub(crate) async fn finish(self, transfer: Transfer<'a>) -> Result {
        let outcome = transfer.pending.await;
        if let Some(source) = transfer.source {
            self.label.signature.check(Signature(outcome.note), source, self.team)?;
        }
        outcome.error.map_or(Ok(()), Err)
    }

    pub(crate) async fn finish_all(self, transfers: impl IntoIterator<Item = Transfer<'a>>) -> Result {
        for transfer in transfers {
            self.finish(transfer).await?;
        }
        Ok(())
    }

    pub(crate) async fn send(self, to: u32, data: &Region) -> Result {
        self.finish(self.start_send(to, &data.clone().into())?).await
    }

    pub(crate) async fn receive(self, from: u32, into: &Region) -> Result {
        self.finish(self.start_receive(from, into.clone().into())).await
    }

    /// Sends and receives at once.
    pub(crate) async fn swap(self, to: u32, data: &Region, from: u32, into: &Region) -> Result {
        let send = self.start_send(to, &data.clone().into())?;
        self.receive(from, into).await?;
        self.finish(send).await
    }
}

/// A future that asks `ready` at each poll.
#[inline(always)]
pub fn until<T>(mut ready: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    poll_fn(
        #[inline(always)]
        move |_| ready().map_or(Poll::Pending, Poll::Ready),
    )
}

#[inline(always)]
pub fn poll_once<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Option<T> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// Copies to the start of `to`, unless the bytes are there already.
#[inline(always)]
pub(crate) fn place(from: &Region, to: &Region) {
    if from.view().as_ptr() != to.view().as_ptr() {
        to.span().copy_from(from.view());
    }
}
