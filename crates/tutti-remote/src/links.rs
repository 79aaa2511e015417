//! The messages between places. No send waits for its receiver.

use std::sync::{Arc, Mutex};

use tutti::{Any, Comm, Request, RequestSet, Result};

use crate::blob::Blob;
use crate::error::{failure, naming_the_dead};
use crate::mutex::lock;
use crate::order::Order;

// The tags of the communicator for orders.
const ORDERS: u32 = 0;
const ATTACHMENT: u32 = 1;

/// Room for the orders of a short call.
const USUAL_MESSAGE_BYTES: usize = 64;

/// The sends that have not ended at once.
pub type Sends = RequestSet<'static, ()>;

pub struct Links {
    /// Only the place's listener receives from it, and acknowledges its failures.
    pub orders: Comm,
    /// Every receive names its source.
    pub answers: Comm,
    /// It keeps the attachments of two messages apart.
    attaching: Mutex<()>,
    /// The sends that no thread waits for.
    unwatched: Mutex<Sends>,
}

pub struct Message {
    pub orders: Vec<Order>,
    pub sender: usize,
}

impl Links {
    /// It is collective.
    pub fn new(comm: &Comm) -> Result<Links> {
        let orders = comm.duplicate()?;
        Ok(Links { orders, answers: comm.duplicate()?, attaching: Mutex::default(), unwatched: Mutex::default() })
    }

    pub fn start_sending(&self, place: usize, orders: &mut [Order], sends: &mut Sends) -> Result {
        let message = postcard::to_extend(orders, Vec::with_capacity(USUAL_MESSAGE_BYTES)).map_err(failure)?;
        let mut attachments = Vec::new();
        for order in orders {
            order.list_attachments(&mut attachments);
        }
        let _attaching = (!attachments.is_empty()).then(|| lock(&self.attaching));
        keep_unless_done(self.orders.start_send(message, (place, ORDERS))?, sends)?;
        for attachment in attachments {
            keep_unless_done(self.orders.start_send(attachment.0.clone(), (place, ATTACHMENT))?, sends)?;
        }
        Ok(())
    }

    /// A place that cannot be told has died, which those who need it find out themselves.
    pub fn post(&self, place: usize, order: Order) {
        let _ = self.start_sending(place, &mut [order], &mut lock(&self.unwatched));
    }

    pub fn post_to_all(&self, order: &Order) {
        for place in 0..self.orders.size() {
            self.post(place, order.clone());
        }
    }

    /// It fails only if the place has died, which the listener learns.
    pub fn answer(&self, place: usize, tag: u32, answer: Blob) {
        if let Ok(send) = self.answers.start_send(answer.0, (place, tag)) {
            let _ = keep_unless_done(send, &mut lock(&self.unwatched));
        }
    }

    pub fn receive_answer(&self, place: usize, tag: u32) -> Result<Blob> {
        let (bytes, _) = self.answers.recv_vec((place, tag)).map_err(|error| naming_the_dead(error, place))?;
        Ok(Blob(Arc::new(bytes)))
    }

    /// Waits for the next orders. One thread at a time may call it.
    pub fn receive(&self) -> Result<Message> {
        lock(&self.unwatched).try_wait_some();
        let (bytes, status) = self.orders.recv_vec::<u8>((Any, ORDERS))?;
        let mut orders: Vec<Order> = postcard::from_bytes(&bytes).map_err(failure)?;
        let mut attachments = Vec::new();
        for order in &mut orders {
            order.list_attachments(&mut attachments);
        }
        for attachment in attachments {
            *attachment = Blob(Arc::new(self.orders.recv_vec((status.source, ATTACHMENT))?.0));
        }
        Ok(Message { orders, sender: status.source })
    }

    /// The places that are known to have died.
    pub fn dead_places(&self) -> Vec<usize> {
        self.answers.acknowledge_failures().unwrap_or_default()
    }

    /// Waits until all that has been posted has arrived, or its receiver has died.
    pub fn flush(&self) {
        let mut sends = std::mem::take(&mut *lock(&self.unwatched));
        while !sends.wait_some().is_empty() {}
    }
}

fn keep_unless_done(send: Request<'static, ()>, sends: &mut Sends) -> Result {
    if send.is_done() {
        return send.wait();
    }
    sends.push(send);
    Ok(())
}
