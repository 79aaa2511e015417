//! The threads of one place.
//!
//! One thread at a time listens, and then runs what it has received itself, so a short call wakes nobody. Another stands
//! by, and listens in its place if it stays away. There is one thread more than are in functions, so orders are always received.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use tutti::Result;

use crate::blocking::{self, Pool};
use crate::error::{failure, is_death};
use crate::mutex::lock;
use crate::node::{Node, State};
use crate::order::Order;
use crate::task::Task;

/// How long orders may wait to be received while a function runs.
const STANDBY_TIMEOUT: Duration = Duration::from_micros(500);
/// The bounds of a thread's stack. The upper one stands for `ulimit -s unlimited`.
const SMALLEST_STACK: u64 = 8 << 20;
const LARGEST_STACK: u64 = 1 << 30;

pub struct ThreadPool {
    pub node: Node,
    /// The most functions that may run at once.
    limit: usize,
    shared: Mutex<Shared>,
    wake_up: Condvar,
}

#[derive(Default)]
struct Shared {
    state: State,
    threads: Vec<JoinHandle<()>>,
    has_started: bool,
    /// The tasks that have begun and not ended.
    open_tasks: usize,
    /// Those of them that are in a function, and do not wait for another call.
    running_calls: usize,
    idle_threads: usize,
    messages_received: u64,
    has_listener: bool,
    has_standby: bool,
    has_said_bye: bool,
}

type Guard<'a> = MutexGuard<'a, Shared>;

impl ThreadPool {
    pub fn new(node: Node) -> Arc<ThreadPool> {
        let caller = &node.context.caller;
        let limit = caller.thread_limits[caller.place];
        Arc::new(ThreadPool { node, limit, shared: Mutex::default(), wake_up: Condvar::new() })
    }

    /// Starts the first thread, unless that has been done.
    pub fn start(self: &Arc<Self>) -> Result {
        let mut shared = lock(&self.shared);
        if !shared.has_started {
            self.add_thread(&mut shared).map_err(|cause| failure(format!("cannot start a thread: {cause}")))?;
            shared.has_started = true;
        }
        Ok(())
    }

    /// Serves until all places have stopped, and joins all threads. No function runs on the calling thread.
    pub fn serve(self: Arc<Self>) {
        if let Err(error) = self.start() {
            self.abort(&error);
        }
        loop {
            let Some(thread) = lock(&self.shared).threads.pop() else { break };
            let _ = thread.join(); // the panics of functions are caught
        }
        self.node.links.flush();
    }

    fn abort(&self, error: &tutti::Error) -> ! {
        self.node.links.orders.abort(1, &format!("{} cannot go on: {error}", self.node.name()))
    }

    fn add_thread(self: &Arc<Self>, shared: &mut Shared) -> std::io::Result<()> {
        let pool = self.clone();
        shared.threads.push(thread::Builder::new().stack_size(stack_size()).spawn(move || pool.work())?);
        shared.idle_threads += 1;
        Ok(())
    }

    fn work(self: &Arc<Self>) {
        let mut messages_at_last_standby = None;
        let mut shared = lock(&self.shared);
        shared.idle_threads -= 1;
        loop {
            let is_stopping = self.node.is_stopping.load(Relaxed);
            if let Some(task) = shared.state.store.transfers.pop_front() {
                shared = self.run_task(shared, task);
            } else if shared.running_calls < self.limit
                && let Some(task) = shared.state.store.calls.pop_front()
            {
                shared.running_calls += 1;
                self.find_help(&mut shared, false);
                shared = blocking::within(self.clone(), || self.run_task(shared, task));
                shared.running_calls -= 1;
            } else if is_stopping && shared.open_tasks == 0 && !shared.has_said_bye {
                shared.has_said_bye = true;
                self.node.links.post_to_all(&Order::Bye);
            } else if shared.state.silent_places.len() == self.node.context.caller.places() {
                self.wake_up.notify_all();
                return;
            } else if !shared.has_listener {
                shared = self.listen(shared);
            } else if !shared.has_standby && messages_at_last_standby != Some(shared.messages_received) {
                // Once a whole timeout passes without a message, the place is idle and this thread sleeps too.
                messages_at_last_standby = Some(shared.messages_received);
                shared.has_standby = true;
                shared = self.sleep(shared, STANDBY_TIMEOUT);
                shared.has_standby = false;
            } else {
                shared = self.sleep(shared, Duration::MAX);
            }
        }
    }

    /// Sees to it that another thread does what this one leaves. Unless `is_urgent`, orders can wait for the standby.
    fn find_help(self: &Arc<Self>, shared: &mut Shared, is_urgent: bool) {
        let can_call = !shared.state.store.calls.is_empty() && shared.running_calls < self.limit;
        if shared.idle_threads == 0 && (can_call || !shared.has_listener) {
            // If no thread can be had, those that there are do the work. But the last must not wait for it to be done.
            if let Err(cause) = self.add_thread(shared)
                && is_urgent
            {
                self.abort(&failure(format!("cannot start a thread for a further call: {cause}")));
            }
        } else if can_call || !shared.has_standby || (is_urgent && !shared.has_listener) {
            self.wake_up.notify_one();
        }
    }

    fn run_task<'a>(&'a self, mut shared: Guard<'a>, task: Task) -> Guard<'a> {
        shared.open_tasks += 1;
        drop(shared);

        let output = self.node.run_task(task);

        let mut shared = lock(&self.shared);
        shared.open_tasks -= 1;
        if let Some(output) = output {
            shared.state.store.put(output.id, output.value);
        }
        shared
    }

    /// Waits for one message, and carries out its orders.
    fn listen<'a>(&'a self, mut shared: Guard<'a>) -> Guard<'a> {
        shared.has_listener = true;
        drop(shared);

        let message = self.node.links.receive();

        let mut shared = lock(&self.shared);
        shared.has_listener = false;
        shared.messages_received += 1;
        match message {
            Ok(message) => self.node.execute_all(&mut shared.state, message),
            Err(error) if is_death(&error) => self.node.note_failures(&mut shared.state),
            Err(error) => self.abort(&error),
        }
        shared
    }

    fn sleep<'a>(&self, mut shared: Guard<'a>, timeout: Duration) -> Guard<'a> {
        shared.idle_threads += 1;
        let (mut shared, _) = self.wake_up.wait_timeout(shared, timeout).unwrap_or_else(PoisonError::into_inner);
        shared.idle_threads -= 1;
        shared
    }
}

impl Pool for ThreadPool {
    fn begin_waiting(self: Arc<Self>) {
        let mut shared = lock(&self.shared);
        shared.running_calls -= 1;
        self.find_help(&mut shared, true);
    }

    fn end_waiting(&self) {
        lock(&self.shared).running_calls += 1;
    }
}

/// As large as the main thread's may grow, or as `RUST_MIN_STACK` asks.
fn stack_size() -> usize {
    let main = getrlimit(Resource::Stack).current.unwrap_or(LARGEST_STACK).clamp(SMALLEST_STACK, LARGEST_STACK);
    let asked = std::env::var("RUST_MIN_STACK").ok().and_then(|text| text.parse().ok());
    asked.unwrap_or(0).max(main as usize)
}
