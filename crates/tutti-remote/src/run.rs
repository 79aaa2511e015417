//! What a place does with each task that is ready.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tutti::__private::Decoder;
use tutti::{Comm, Result};

use crate::blob::{Blob, BlobWriter};
use crate::error::failure;
use crate::mutex::lock;
use crate::node::Node;
use crate::order::{Call, Id, Input, Mode, Order};
use crate::registry::Entry;
use crate::resident::{Stored, offer};
use crate::task::{Action, Cell, Task};
use crate::worker::Worker;

/// A batch begins no call after this long. That is far more than its messages take, and too little to unbalance a map.
const BATCH_TIME: Duration = Duration::from_millis(1);

/// The result of a call, which is to be stored.
pub struct Output {
    pub id: Id,
    pub value: Blob,
}

impl Node {
    /// It may take long, and so runs without the state.
    pub fn run_task(&self, task: Task) -> Option<Output> {
        let mut values = task.needs.iter().filter_map(|cell| cell.get());
        match task.action {
            Action::Run(call, output) => return Some(self.run_call(&call, &output, values)),
            Action::Send { id, to } => self.post(to, Order::Put { id, value: values.next()?.encoded() }),
            Action::Reply { to, tag } => self.links.answer(to, tag, values.next()?.encoded()),
            Action::Announce { to, tag } => self.links.answer(to, tag, Blob::unit()),
            Action::Watch { id, to } => self.post(to, Order::Ready(id)),
            Action::Drain { to, tag } => {
                let first_error = lock(&self.first_error).take();
                self.links.answer(to, tag, first_error.as_ref().map_or_else(Blob::unit, Blob::of_error));
            }
            Action::Ready(id) => self.context.caller.set_signal(id),
            Action::Lost(places) => self.context.caller.set_signals_of(|home| places.contains(&home)),
            Action::Close => self.context.caller.close(),
        }
        None
    }

    fn run_call<'a>(&self, call: &Call, output: &Cell, values: impl Iterator<Item = &'a Stored>) -> Output {
        let result = match call.mode {
            Mode::Together { must_shrink } => self.team(must_shrink).and_then(|team| {
                // The others may be waiting for this worker. It fails only if MPI has ended.
                self.evaluate(call, output, values, Some(&team)).inspect_err(|_| drop(team.revoke()))
            }),
            _ => self.evaluate(call, output, values, None),
        };
        let value = result.unwrap_or_else(|error| {
            if !call.is_nested && output.get().is_none() {
                lock(&self.first_error).get_or_insert_with(|| error.clone());
            }
            Blob::of_error(&error)
        });
        Output { id: call.output, value }
    }

    fn team(&self, must_shrink: bool) -> Result<Arc<Comm>> {
        let mut team = lock(&self.team).clone();
        if must_shrink {
            team = Arc::new(team.shrink()?);
            *lock(&self.team) = team.clone();
        }
        Ok(team)
    }

    /// The error of an input is passed on as it is.
    fn evaluate<'a>(
        &self,
        call: &Call,
        output: &Cell,
        mut values: impl Iterator<Item = &'a Stored>,
        comm: Option<&Comm>,
    ) -> Result<Blob> {
        let is_cancelled = || output.get().is_some();
        if is_cancelled() {
            return Err(failure("the call has been cancelled"));
        }
        let mut blobs = Vec::new();
        let mut residents = VecDeque::new();
        for input in &call.inputs {
            let mut value = || values.next().expect("each value has its cell");
            match input {
                Input::Bytes(blob) => blobs.push(blob.clone()),
                Input::Value(_) => blobs.push(value().encoded()),
                Input::Resident(_) => residents.push_back(value().clone()),
            }
        }
        let Some(signature) = &call.function else {
            return if residents.is_empty() { Blob::join(&blobs) } else { Err(failure("a graph takes no `Resident`")) };
        };
        residents.iter().try_for_each(Stored::check)?;
        let chunks = blobs.iter().map(Blob::bytes).collect::<Result<Vec<_>>>()?;
        let worker =
            Worker { context: &self.context, states: &self.registry.states, comm, is_cancelled: &is_cancelled };
        offer(residents);
        let result = self.registry.find(signature).and_then(|entry| apply(entry, &worker, &chunks, call.mode));
        offer(VecDeque::new());
        result.map_err(|error| self.with_own_name(&error))
    }
}

fn apply(function: &Entry, worker: &Worker, chunks: &[&[u8]], mode: Mode) -> Result<Blob> {
    let mut arguments = Decoder::new(chunks);
    let mut results = BlobWriter::new();
    let Mode::Batch(len) = mode else {
        function.run(worker, &mut arguments, true, &mut results)?;
        return Ok(results.finish());
    };
    let start = Instant::now();
    for number in 1..=len {
        // With the result after it, that is the encoding of a `Some`.
        results.write(&Some(()))?;
        function.run(worker, &mut arguments, number == len, &mut results)?;
        if start.elapsed() > BATCH_TIME {
            break;
        }
    }
    results.write(&None::<()>)?;
    Ok(results.finish())
}
