//! A place's means of giving orders and taking answers, which its context shares with handles and programs.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use tutti::{Request, Result, Status};

use crate::blob::Blob;
use crate::blocking::while_waiting;
use crate::error::{failure, has_stopped, naming_the_dead};
use crate::links::{Links, Sends};
use crate::mutex::lock;
use crate::order::{Id, Order, first_id_of};
use crate::place::LOCAL;
use crate::signal::Signal;

type StartListener = Box<dyn Fn() -> Result + Send>;

pub struct Caller {
    pub place: usize,
    /// For each place, how many functions it runs at once.
    pub thread_limits: Vec<usize>,
    /// `None` once it has been closed.
    links: RwLock<Option<Arc<Links>>>,
    next_id: AtomicU64,
    /// The values whose `Ready` is awaited, with their homes.
    watched: Mutex<HashMap<Id, (usize, Arc<Signal>)>>,
    /// The driver has no thread that listens until it needs one.
    start_listener: Mutex<Option<StartListener>>,
}

/// An order that has been given, and whose answer must be taken.
#[must_use]
pub struct Question {
    links: Arc<Links>,
    place: usize,
    tag: u32,
}

impl Question {
    pub fn answer(self) -> Result<Blob> {
        while_waiting(|| self.links.receive_answer(self.place, self.tag))
    }

    /// Starts to receive the answer to an `Announce` that has gone with this question.
    pub fn start_receiving(&self, tag: u32) -> Result<Request<'static, (Vec<u8>, Status)>> {
        self.links.answers.start_recv(1, (self.place, tag))
    }
}

impl Caller {
    pub fn new(links: Arc<Links>, thread_limits: Vec<usize>) -> Caller {
        let place = links.orders.rank();
        Caller {
            place,
            thread_limits,
            links: RwLock::new(Some(links)),
            next_id: AtomicU64::new(first_id_of(place)),
            watched: Mutex::default(),
            start_listener: Mutex::default(),
        }
    }

    pub fn listen_on_demand(&self, start: StartListener) {
        *lock(&self.start_listener) = Some(start);
    }

    fn ensure_listener(&self) -> Result {
        lock(&self.start_listener).as_ref().map_or(Ok(()), |start| start())
    }

    pub fn places(&self) -> usize {
        self.thread_limits.len()
    }

    /// The first of `count` new ids.
    pub fn new_ids(&self, count: usize) -> Id {
        self.next_id.fetch_add(count as u64, Relaxed)
    }

    pub fn new_tag(&self) -> u32 {
        self.new_ids(1) as u32 & i32::MAX as u32
    }

    pub fn dead_places(&self) -> Vec<usize> {
        let links = self.links.read().unwrap_or_else(PoisonError::into_inner);
        links.as_ref().map(|links| links.dead_places()).unwrap_or_default()
    }

    pub fn tell(&self, place: usize, orders: &mut [Order]) -> Result {
        self.send(place, orders).map(drop)
    }

    /// One of the orders must have the tag.
    pub fn ask(&self, place: usize, tag: u32, orders: &mut [Order]) -> Result<Question> {
        Ok(Question { links: self.send(place, orders)?, place, tag })
    }

    fn send(&self, place: usize, orders: &mut [Order]) -> Result<Arc<Links>> {
        let mut sends = Sends::new();
        let links = {
            // It cannot be closed meanwhile, so no order follows this place's `Bye`.
            let links = self.links.read().unwrap_or_else(PoisonError::into_inner);
            let links = links.as_ref().ok_or_else(has_stopped)?;
            if place == LOCAL && self.place != LOCAL {
                return Err(failure("a function on a worker cannot use the driver's place"));
            } else if place == LOCAL {
                self.ensure_listener()?;
            }
            links.start_sending(place, orders, &mut sends).map_err(|error| naming_the_dead(error, place))?;
            links.clone()
        };
        // Waiting keeps a fast caller from piling up its arguments.
        sends.wait_all().map_err(|error| naming_the_dead(error, place))?;
        Ok(links)
    }

    /// Gives each place an order that it answers under `tag`. It takes every answer, and gives the first error.
    pub fn ask_all(&self, tag: u32, orders: impl Iterator<Item = (usize, Order)>) -> Result {
        let questions: Vec<_> = orders.map(|(place, order)| self.ask(place, tag, &mut [order])).collect();
        let mut outcome = Ok(());
        for question in questions {
            outcome = outcome.and(question.and_then(|question| question.answer()?.decode()));
        }
        outcome
    }

    /// Has the signal set once a value has been made, or never will be.
    pub fn watch(&self, id: Id, home: usize, signal: Arc<Signal>) {
        lock(&self.watched).insert(id, (home, signal));
        let asked = self.ensure_listener().and_then(|()| self.tell(home, &mut [Order::Watch(id)]));
        // The listener may have heard of the death before this value was in the table.
        if asked.is_err() || self.dead_places().contains(&home) {
            self.set_signal(id);
        }
    }

    pub fn set_signal(&self, id: Id) {
        let watched = lock(&self.watched).remove(&id);
        if let Some((_, signal)) = watched {
            signal.set();
        }
    }

    /// Sets those whose home is one of these.
    pub fn set_signals_of(&self, is_lost: impl Fn(usize) -> bool) {
        let lost: Vec<_> = lock(&self.watched).extract_if(|_, (home, _)| is_lost(*home)).collect();
        for (_, (_, signal)) in lost {
            signal.set();
        }
    }

    /// From now on, it gives no orders.
    pub fn close(&self) {
        *self.links.write().unwrap_or_else(PoisonError::into_inner) = None;
        *lock(&self.start_listener) = None;
        self.set_signals_of(|_| true);
    }
}
