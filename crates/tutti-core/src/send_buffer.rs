//! Buffered sends. The copies lie on the heap, and the program's buffer only says how much they may take.

use std::collections::VecDeque;
use std::sync::Arc;

use tutti_base::{Instrument, Result, ensure};
use tutti_datatype::Buffer;
use tutti_engine::{Delivery, Engine, OperationHandle, Outcome, until};
use tutti_sys::Lock;

use crate::comm::{Comm, Concern, Request};
use crate::runtime::Runtime;
use crate::tasks::TaskKind;

pub struct SendBuffer {
    /// `None` for no limit.
    capacity: Option<usize>,
    sends: Lock<Sends>,
}

#[derive(Default)]
struct Sends {
    /// Each with its number and its length, oldest first.
    pending: VecDeque<(u64, usize, OperationHandle)>,
    count: u64,
    used: usize,
}

impl Sends {
    /// Forgets the sends that are complete: all of them if `thorough`, and otherwise those at the front.
    fn reclaim(&mut self, engine: &Engine, thorough: bool) {
        let mut is_over = |(_, len, handle): &(u64, usize, OperationHandle)| {
            engine.poll(*handle).inspect(|_| self.used -= len).is_some()
        };
        while self.pending.front().is_some_and(&mut is_over) {
            self.pending.pop_front();
        }
        if thorough {
            self.pending.retain(|send| !is_over(send));
        }
    }
}

impl SendBuffer {
    pub fn new(capacity: Option<usize>) -> Arc<SendBuffer> {
        Arc::new(SendBuffer { capacity, sends: Lock::default() })
    }

    pub fn send(&self, comm: &Comm, data: &Buffer, to: u32, tag: u32) -> Result {
        let immediate = if Instrument::Check.is_on() { comm.check_buffered_send(data) } else { 0 };
        let mut sends = self.sends.lock();
        let capacity = self.capacity.unwrap_or(usize::MAX);
        let is_full = sends.used + data.len() > capacity;
        sends.reclaim(comm.runtime().engine(), is_full);
        let len = data.len();
        let free = capacity - sends.used;
        ensure!(len <= free, Buffer, "the message has {len} bytes, but only {free} of the attached buffer are free");
        if let Some(handle) = comm.post_send(&data.try_snapshot()?.into(), to, tag, immediate, Delivery::Standard)? {
            let number = sends.count;
            sends.pending.push_back((number, len, handle));
            sends.count += 1;
            sends.used += len;
        }
        Ok(())
    }

    /// Ends once the messages that are in the buffer now have left it.
    fn emptied(self: Arc<Self>, engine: &Engine) -> impl Future<Output = ()> {
        let end = self.sends.lock().count;
        until(move || {
            let mut sends = self.sends.lock();
            sends.reclaim(engine, false);
            sends.pending.front().is_none_or(|oldest| oldest.0 >= end).then_some(())
        })
    }

    pub fn flush(self: &Arc<Self>, runtime: &Runtime) {
        runtime.block_on("until its buffered messages are received", self.clone().emptied(runtime.engine()));
    }

    pub fn start_flush(self: &Arc<Self>, runtime: &Arc<Runtime>) -> Request {
        let buffer = self.clone();
        let process = runtime.process.clone();
        let alone = Comm::root(runtime, tutti_engine::ContextId::from_seed(3), runtime.own_group());
        Request::task(&alone, Concern::Nobody, TaskKind::Operation, async move {
            buffer.emptied(&process.engine).await;
            Ok(Outcome::default())
        })
    }
}
