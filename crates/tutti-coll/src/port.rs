//! All that an algorithm may do. The engine implements this, and so does the simulator.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;

use tutti_base::Result;
use tutti_datatype::{Buffer, Reducer};
use tutti_mem::Region;

use crate::layout::Layout;
use crate::operands::Operands;

/// Boxed, so that its code exists once, and the future of its caller stays small.
pub(crate) type Task<'a> = Pin<Box<dyn Future<Output = Result> + Send + 'a>>;

/// How many streams a call has.
pub(crate) const STREAMS: u32 = 8;

/// One rank's end of one call on one group. Messages between two ranks on one stream match in order.
pub(crate) trait Port: Copy + Send + Sync {
    /// A send or a receive that is under way.
    type Transfer: Future<Output = Result> + Send + Unpin;

    fn rank(self) -> u32;

    fn size(self) -> u32;

    /// `None` if it is complete already.
    fn start_send(self, to: u32, data: &Buffer) -> Result<Option<Self::Transfer>>;

    fn start_receive(self, from: u32, into: Buffer) -> Self::Transfer;

    fn scratch(self, len: usize) -> Region;

    /// Copies to the start of `to`, unless the bytes are there already.
    fn copy(self, from: &Region, to: &Region);

    /// `out` may be one of the operands.
    fn reduce(self, reducer: &Reducer, left: &Region, right: &Region, out: &Region);

    /// One of `count` streams into which this one is divided, for parts of a call that run side by side.
    fn substream(self, index: u32, count: u32) -> Self;

    /// The length of a segment in the pipelines of the component `adapt`.
    fn segment_len(self) -> usize;

    /// Runs a part of the call, in whichever way is selected for that.
    fn run<'a>(self, operands: Operands<'a>) -> Task<'a>
    where
        Self: 'a;
}

/// A rank's view of a group that is divided into nodes.
#[derive(Clone, Copy)]
pub(crate) struct Levels<'a, P> {
    pub(crate) layout: &'a Layout,
    pub(crate) whole: P,
    /// Among the ranks of this rank's node.
    pub(crate) inner: P,
    /// Among the first ranks of all nodes. Only those have it.
    pub(crate) leaders: Option<P>,
    /// Whether the leaders can run several parts of a call at once.
    pub(crate) may_overlap: bool,
}

pub(crate) async fn finish(transfer: Option<impl Future<Output = Result>>) -> Result {
    match transfer {
        Some(transfer) => transfer.await,
        None => Ok(()),
    }
}

pub(crate) async fn send<P: Port>(port: P, to: u32, data: &Region) -> Result {
    finish(port.start_send(to, &data.clone().into())?).await
}

pub(crate) fn receive<P: Port>(port: P, from: u32, into: &Region) -> P::Transfer {
    port.start_receive(from, into.clone().into())
}

/// Sends and receives at once.
pub(crate) async fn send_receive<P: Port>(port: P, to: u32, data: &Region, from: u32, into: &Region) -> Result {
    let sent = port.start_send(to, &data.clone().into())?;
    receive(port, from, into).await?;
    finish(sent).await
}

/// Runs two futures side by side, until both have ended or one has failed.
pub(crate) async fn join(first: impl Future<Output = Result>, second: impl Future<Output = Result>) -> Result {
    let mut first = pin!(first);
    let mut second = pin!(second);
    let mut has_ended = [false; 2];
    poll_fn(|context| {
        has_ended[0] = has_ended[0] || first.as_mut().poll(context)?.is_ready();
        has_ended[1] = has_ended[1] || second.as_mut().poll(context)?.is_ready();
        if has_ended == [true; 2] { Poll::Ready(Ok(())) } else { Poll::Pending }
    })
    .await
}
