//! Spreads many calls of one function over the workers.

use std::collections::{HashMap, VecDeque};

use serde::de::DeserializeOwned;
use tutti::__private::Decoder;
use tutti::{Class, Error, RequestSet, Result, Status};

use crate::argument::{Argument, Pieces};
use crate::blob::misread;
use crate::blocking::while_waiting;
use crate::caller::Question;
use crate::context::Context;
use crate::error::{death_of, prefixed};
use crate::function::Function;
use crate::order::{Call, Mode, Order};
use crate::place::LOCAL;
use crate::signature::Signature;

/// Past these sizes, a batch saves no more time.
const BATCH_ITEMS: usize = 512;
const BATCH_BYTES: usize = 64 << 10;
/// An item that has been at so many workers when they died is taken to be the cause.
const DEATHS_PER_ITEM: u32 = 3;

impl Context {
    /// Calls a function on each item, at whichever worker is free, and gives the results in order.
    ///
    /// Short calls travel in batches, of which a worker hands back what it has not begun within a millisecond. If a worker
    /// dies, the others take its items, so a call may be made twice. The map fails if a call does, if no worker is left, or
    /// if three workers have died with the same item.
    pub fn map<A, R: DeserializeOwned>(
        &self,
        function: Function<A, R>,
        items: impl IntoIterator<Item: Argument<A>>,
    ) -> Result<Vec<R>> {
        self.map_with_progress(function, items, |_| ())
    }

    /// As [`Context::map`]. Whenever results have come, `progress` is told how many there are so far.
    pub fn map_with_progress<A, R: DeserializeOwned>(
        &self,
        function: Function<A, R>,
        items: impl IntoIterator<Item: Argument<A>>,
        mut progress: impl FnMut(usize),
    ) -> Result<Vec<R>> {
        let mut items = items.into_iter().map(Pieces::of).fuse();
        let mut map = Map::new(self, function.signature());
        loop {
            map.hand_out(&mut items)?;
            let Some(batch) = map.next_finished() else { break };
            let earlier = map.done;
            map.take_results(batch)?;
            if map.done > earlier {
                progress(map.done);
            }
        }
        if !map.waiting.is_empty() {
            return Err(Error::new(Class::ProcFailed, "all workers have died"));
        }
        Ok(map.results.drain(..).flatten().collect())
    }
}

struct Item {
    index: usize,
    argument: Pieces,
    deaths: u32,
}

/// One of the threads of a worker.
#[derive(Clone, Copy)]
struct Thread {
    place: usize,
    /// How many items its next batch may have.
    batch_len: usize,
}

struct Batch {
    thread: Thread,
    items: Vec<Item>,
    question: Result<Question>,
}

struct Map<'a, R> {
    context: &'a Context,
    function: Signature,
    free_threads: VecDeque<Thread>,
    /// Items that have been taken from the iterator, and that no worker has.
    waiting: VecDeque<Item>,
    /// Each ends when its batch has, or its worker has died.
    announcements: RequestSet<'static, (Vec<u8>, Status)>,
    /// By the numbers of their announcements.
    running: HashMap<usize, Batch>,
    finished: VecDeque<Batch>,
    results: Vec<Option<R>>,
    done: usize,
}

impl<'a, R: DeserializeOwned> Map<'a, R> {
    fn new(context: &'a Context, function: Signature) -> Self {
        let places = if context.workers().is_empty() { vec![LOCAL] } else { context.living_workers() };
        let mut threads = Vec::new();
        for place in places {
            threads.extend((0..context.caller.thread_limits[place]).map(|number| (number, place)));
        }
        // Every worker gets a first batch before any gets a second.
        threads.sort_unstable();
        Map {
            context,
            function,
            free_threads: threads.into_iter().map(|(_, place)| Thread { place, batch_len: 1 }).collect(),
            waiting: VecDeque::new(),
            announcements: RequestSet::new(),
            running: HashMap::new(),
            finished: VecDeque::new(),
            results: Vec::new(),
            done: 0,
        }
    }

    /// Gives each free thread a batch, for as long as there are items.
    fn hand_out(&mut self, source: &mut impl Iterator<Item = Result<Pieces>>) -> Result {
        while self.fill(source)?
            && let Some(thread) = self.free_threads.pop_front()
        {
            let mut items = Vec::from_iter(self.waiting.pop_front());
            let mut bytes = items[0].argument.size();
            while items.len() < thread.batch_len && items[0].deaths == 0 && bytes < BATCH_BYTES && self.fill(source)? {
                // A suspect runs alone, and no value is sent to a worker that may hand its item back.
                let next = &self.waiting[0];
                if next.deaths > 0 || !next.argument.values().all(|value| value.is_at(thread.place)) {
                    break;
                }
                bytes += next.argument.size();
                items.extend(self.waiting.pop_front());
            }
            match self.start(thread.place, &items) {
                Ok((number, question)) => {
                    drop(self.running.insert(number, Batch { thread, items, question: Ok(question) }))
                }
                Err(error) => self.finished.push_back(Batch { thread, items, question: Err(error) }),
            }
        }
        Ok(())
    }

    /// Gives whether an item is waiting.
    fn fill(&mut self, source: &mut impl Iterator<Item = Result<Pieces>>) -> Result<bool> {
        if self.waiting.is_empty()
            && let Some(argument) = source.next()
        {
            self.waiting.push_back(Item { index: self.results.len(), argument: argument?, deaths: 0 });
            self.results.push(None);
        }
        Ok(!self.waiting.is_empty())
    }

    fn start(&mut self, place: usize, items: &[Item]) -> Result<(usize, Question)> {
        let caller = &self.context.caller;
        let mut inputs = Vec::new();
        for item in items {
            inputs.append(&mut item.argument.inputs_at(caller, place)?);
        }
        let id = caller.new_ids(1);
        let tag = caller.new_tag();
        let announcement = caller.new_tag();
        let run = Order::Run(Call::new(Some(self.function.clone()), inputs, id, Mode::Batch(items.len())));
        let mut orders = [run, Order::Announce { id, tag: announcement }, Order::Reply { id, tag }, Order::Free(id)];
        let question = caller.ask(place, tag, &mut orders)?;
        Ok((self.announcements.push(question.start_receiving(announcement)?), question))
    }

    fn take_results(&mut self, Batch { thread, items, question }: Batch) -> Result {
        let has_been_sent = question.is_ok();
        let answer = match question.and_then(Question::answer) {
            Ok(answer) => answer,
            Err(_) if self.context.caller.dead_places().contains(&thread.place) => {
                return self.retry(thread.place, items, has_been_sent);
            }
            Err(error) => return Err(error),
        };
        let chunks = [answer.bytes()?];
        let mut decoder = Decoder::new(&chunks);
        let mut items = VecDeque::from(items);
        let sent = items.len();
        while let Some(result) = decoder.decode::<Option<R>>().map_err(misread::<R>)?
            && let Some(item) = items.pop_front()
        {
            self.results[item.index] = Some(result);
            self.done += 1;
        }
        let batch_len = if items.is_empty() { thread.batch_len.max(2 * sent) } else { sent - items.len() };
        self.free_threads.push_back(Thread { batch_len: batch_len.min(BATCH_ITEMS), ..thread });
        self.put_back(items.into());
        Ok(())
    }

    fn retry(&mut self, place: usize, mut items: Vec<Item>, have_been_sent: bool) -> Result {
        let dead = self.context.caller.dead_places();
        self.free_threads.retain(|thread| !dead.contains(&thread.place));
        for item in &mut items {
            item.deaths += u32::from(have_been_sent);
            if item.deaths == DEATHS_PER_ITEM {
                let words = format!("item {} has been at {DEATHS_PER_ITEM} workers when they died; last, ", item.index);
                return Err(prefixed(words, &death_of(place)));
            }
        }
        self.put_back(items);
        Ok(())
    }

    fn put_back(&mut self, items: Vec<Item>) {
        for item in items.into_iter().rev() {
            self.waiting.push_front(item);
        }
    }
}

impl<R> Map<'_, R> {
    fn next_finished(&mut self) -> Option<Batch> {
        if self.finished.is_empty() && !self.running.is_empty() {
            // The failure of an announcement shows again in its answer.
            for (number, _) in while_waiting(|| self.announcements.wait_some()) {
                self.finished.extend(self.running.remove(&number));
            }
        }
        self.finished.pop_front()
    }
}

impl<R> Drop for Map<'_, R> {
    /// After an error or a panic, the answers that are on their way must still be taken.
    fn drop(&mut self) {
        while let Some(batch) = self.next_finished() {
            let _ = batch.question.and_then(Question::answer);
        }
    }
}
