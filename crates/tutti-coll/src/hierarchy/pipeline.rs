//! Passes a long vector through the levels in segments, so that the nodes and their leaders work at the same time.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Context, Poll};

use tutti_base::Result;

use crate::operands::{Operands, Parts, segment, segment_count};
use crate::port::{Levels, Port, Task};

const SHORTEST_SEGMENT: usize = 256 << 10;
const LONGEST_SEGMENT: usize = 1 << 20;
const WANTED_SEGMENTS: usize = 8;
/// How many segments the leaders work on at once, which hides the latency of their rounds.
const OVERLAP: usize = 4;

/// Three calls on one vector, each of which needs the result of the one before.
pub(super) struct Stages<'a> {
    /// Within the node.
    pub(super) before: Option<Operands<'a>>,
    /// Among the leaders.
    pub(super) between: Operands<'a>,
    /// Within the node.
    pub(super) after: Option<Operands<'a>>,
}

/// `call` is the whole collective.
pub(super) async fn run<P: Port>(levels: Levels<'_, P>, call: Operands<'_>, stages: Stages<'_>) -> Result {
    let len = call.parts.len(0);
    let segment_len = (len / WANTED_SEGMENTS).clamp(SHORTEST_SEGMENT, LONGEST_SEGMENT).next_multiple_of(call.unit());
    let count = segment_count(len, segment_len);
    let overlap = if levels.may_overlap { OVERLAP.min(count) } else { 1 };
    let mut running = Running(VecDeque::new());
    // All members of a node make their calls in this one order, as an area needs it.
    for step in 0..count + overlap {
        if let Some(before) = stages.before.filter(|_| step < count) {
            running.beside(start_segment(levels.inner, before, step, segment_len)).await?;
        }
        if step >= overlap {
            running.finish_oldest().await?;
        }
        if let Some(leaders) = levels.leaders.filter(|_| step < count) {
            let port = leaders.substream((step % overlap) as u32, overlap as u32);
            running.0.push_back(Some(start_segment(port, stages.between, step, segment_len)));
        }
        if let Some(after) = stages.after.filter(|_| step >= overlap) {
            running.beside(start_segment(levels.inner, after, step - overlap, segment_len)).await?;
        }
    }
    Ok(())
}

fn start_segment<'a, P: Port + 'a>(port: P, whole: Operands<'a>, index: usize, segment_len: usize) -> Task<'a> {
    if whole.send.len() <= segment_len {
        return port.run(whole);
    }
    Box::pin(async move {
        let send = segment(whole.send, index, segment_len);
        let receive = segment(whole.receive, index, segment_len);
        port.run(Operands { send: &send, receive: &receive, parts: Parts::Even(send.len()), ..whole }).await
    })
}

/// The leaders' calls, oldest first. One that has ended is `None`.
struct Running<'a>(VecDeque<Option<Task<'a>>>);

impl Running<'_> {
    async fn beside(&mut self, mut task: Task<'_>) -> Result {
        poll_fn(|context| {
            self.advance(context)?;
            task.as_mut().poll(context)
        })
        .await
    }

    async fn finish_oldest(&mut self) -> Result {
        poll_fn(|context| {
            self.advance(context)?;
            if let Some(Some(_)) = self.0.front() {
                return Poll::Pending;
            }
            self.0.pop_front();
            Poll::Ready(Ok(()))
        })
        .await
    }

    fn advance(&mut self, context: &mut Context) -> Result {
        for slot in &mut self.0 {
            if let Some(task) = slot
                && task.as_mut().poll(context)?.is_ready()
            {
                *slot = None;
            }
        }
        Ok(())
    }
}
