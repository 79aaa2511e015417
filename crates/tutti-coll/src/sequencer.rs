//! Lets nonblocking calls use an area one after another. Only the first in line costs anything.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use tutti_sys::Lock;

#[derive(Default)]
pub(crate) struct Sequencer(Lock<Line>);

#[derive(Default)]
struct Line {
    /// The number of the first entry.
    first: u64,
    /// `None` for a call that has left.
    entries: VecDeque<Option<Waker>>,
}

/// A place in the line, which is given up when this is dropped.
pub(crate) struct Turn<'a> {
    sequencer: &'a Sequencer,
    number: u64,
}

impl Sequencer {
    /// The place is taken at the first poll.
    pub(crate) async fn wait_for_turn(&self) -> Turn<'_> {
        let turn = self.join();
        poll_fn(|context| {
            let mut line = self.0.lock();
            let index = (turn.number - line.first) as usize;
            if index == 0 {
                return Poll::Ready(());
            }
            line.entries[index] = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
        turn
    }

    fn join(&self) -> Turn<'_> {
        let mut line = self.0.lock();
        let number = line.first + line.entries.len() as u64;
        line.entries.push_back(Some(Waker::noop().clone()));
        Turn { sequencer: self, number }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut line = self.sequencer.0.lock();
        let index = (self.number - line.first) as usize;
        line.entries[index] = None;
        while line.entries.front().is_some_and(Option::is_none) {
            line.entries.pop_front();
            line.first += 1;
        }
        if let Some(Some(next)) = line.entries.front().filter(|_| index == 0) {
            next.wake_by_ref();
        }
    }
}
