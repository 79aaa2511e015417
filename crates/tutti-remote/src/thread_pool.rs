//! The threads of one place.
//!
//! One thread at a time listens, and then runs what it has received itself, so a short call wakes nobody. Another stands
//! by, and listens in its place if it stays away. There is one thread more than may run tasks, so orders are always received.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope};
use std::time::Duration;

use tutti::{Any, Result};

use crate::error::{failure, is_death};
use crate::mutex::lock;
use crate::node::{Node, State};
use crate::order::Order;
use crate::store::{Store, Task};

/// How long orders may wait to be received while a task runs.
const STANDBY_TIMEOUT: Duration = Duration::from_micros(500);

/// Serves until all places have stopped, and joins all threads. No function runs on the calling thread.
pub fn serve(node: &Node) {
    let pool = ThreadPool { node, shared: Mutex::default(), wake_up: Condvar::new() };
    thread::scope(|scope| pool.add_thread(scope, &mut lock(&pool.shared)));
}

struct ThreadPool<'a> {
    node: &'a Node,
    shared: Mutex<Shared>,
    wake_up: Condvar,
}

#[derive(Default)]
struct Shared {
    state: State,
    running_tasks: usize,
    idle_threads: usize,
    messages_received: u64,
    has_listener: bool,
    has_standby: bool,
}

type Guard<'a> = MutexGuard<'a, Shared>;

struct Message {
    orders: Vec<Order>,
    sender: usize,
}

impl ThreadPool<'_> {
    /// If no thread can be had, those that there are do the work.
    fn add_thread<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, shared: &mut Shared) {
        if thread::Builder::new().spawn_scoped(scope, || self.work(scope)).is_ok() {
            shared.idle_threads += 1;
        }
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut messages_at_last_standby = None;
        let mut shared = lock(&self.shared);
        shared.idle_threads -= 1;
        loop {
            if shared.state.is_stopping {
                self.wind_down(&mut shared);
            }
            if shared.running_tasks < self.node.task_limit
                && let Some(task) = shared.state.store.ready.pop_front()
            {
                shared = self.run_task(scope, shared, task);
            } else if shared.state.silent_places.len() == self.node.places() {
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

    /// Discards what has not begun, and says goodbye when the rest has ended.
    fn wind_down(&self, shared: &mut Shared) {
        shared.state.store = Store::default();
        if shared.running_tasks == 0 && !shared.state.has_said_bye {
            shared.state.has_said_bye = true;
            self.node.tell_all(Order::Bye);
        }
    }

    fn run_task<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        mut shared: Guard<'scope>,
        task: Task,
    ) -> Guard<'scope> {
        shared.running_tasks += 1;
        let has_more_tasks = !shared.state.store.ready.is_empty();
        let may_run_more = shared.running_tasks < self.node.task_limit;
        if shared.idle_threads == 0 && (!shared.has_listener || has_more_tasks) {
            self.add_thread(scope, &mut shared);
        } else if !shared.has_standby || (has_more_tasks && may_run_more) {
            self.wake_up.notify_one();
        }
        drop(shared);

        let output = self.node.run_task(task);

        let mut shared = lock(&self.shared);
        shared.running_tasks -= 1;
        if let Some(output) = output {
            self.node.store_output(&mut shared.state, output);
        }
        shared
    }

    /// Waits for one message, and carries out its orders.
    fn listen<'a>(&'a self, mut shared: Guard<'a>) -> Guard<'a> {
        shared.has_listener = true;
        drop(shared);

        let message = self.receive();

        let mut shared = lock(&self.shared);
        shared.has_listener = false;
        shared.messages_received += 1;
        match message {
            Ok(Message { orders, sender }) => {
                for order in orders {
                    self.node.execute(&mut shared.state, order, sender);
                }
            }
            Err(error) if is_death(&error) => self.node.note_failures(&mut shared.state),
            Err(error) => self.node.orders.abort(1, &format!("{} cannot go on: {error}", self.node.name())),
        }
        shared
    }

    fn receive(&self) -> Result<Message> {
        let (bytes, status) = self.node.orders.recv_vec::<u8>(Any)?;
        Ok(Message { orders: postcard::from_bytes(&bytes).map_err(failure)?, sender: status.source })
    }

    fn sleep<'a>(&self, mut shared: Guard<'a>, timeout: Duration) -> Guard<'a> {
        shared.idle_threads += 1;
        let (mut shared, _) = self.wake_up.wait_timeout(shared, timeout).unwrap_or_else(PoisonError::into_inner);
        shared.idle_threads -= 1;
        shared
    }
}
