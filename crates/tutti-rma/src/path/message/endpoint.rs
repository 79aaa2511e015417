//! What an origin has under way with one target.

use std::collections::VecDeque;
use std::mem;

use tutti_base::{Error, Result};
use tutti_core::{CollectiveGroup, Delivery};
use tutti_datatype::Buffer;
use tutti_engine::{Engine, OperationHandle};
use tutti_mem::Region;

use super::wire::{DATA_TAG, Flags, LockRequest, REPLY_TAG, REQUEST_TAG};
use crate::batch::{Batch, Fetch, Refusal, deliver};

/// A reply is asked for after so many bytes of requests. With [`MOST_TRANSFERS`], that bounds what piles up at either
/// end, behind a slow target or a lock.
const BYTES_PER_REPLY: usize = 128 << 10;
const MOST_TRANSFERS: usize = 64;
/// What a request takes besides its batch, roughly.
const REQUEST_BYTES: usize = 256;

pub(super) struct Endpoint {
    rank: u32,
    /// The operations that have not been sent.
    pub batch: Batch,
    /// What the next request asks for.
    pub lock: LockRequest,
    /// The bytes of the requests since the last that asked for a reply.
    unconfirmed: usize,
    /// They end in this order.
    transfers: VecDeque<Transfer>,
    /// The first since the last flush.
    pub error: Option<Error>,
}

/// It orders the transfers of a window.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(u64);

struct Transfer {
    ticket: Ticket,
    handle: OperationHandle,
    kind: TransferKind,
}

enum TransferKind {
    /// The data of a put, from the program's buffer.
    Data,
    /// A reply with no results.
    Confirmation,
    /// A reply that goes straight into the program's buffer.
    ResultsInPlace,
    Results(Region, Vec<Fetch>),
}

impl Ticket {
    fn next(&mut self) -> Ticket {
        self.0 += 1;
        *self
    }
}

impl Endpoint {
    pub fn new(rank: u32, batch: Batch) -> Endpoint {
        Endpoint { rank, batch, lock: LockRequest::None, unconfirmed: 0, transfers: VecDeque::new(), error: None }
    }

    /// Whether only a new reply can prove all its work to be complete.
    pub fn needs_reply(&self) -> bool {
        !self.batch.is_empty() || self.lock != LockRequest::None || self.unconfirmed > 0
    }

    pub fn is_idle(&self) -> bool {
        !self.needs_reply() && self.transfers.is_empty() && self.error.is_none()
    }

    pub fn last_transfer(&self) -> Option<Ticket> {
        Some(self.transfers.back()?.ticket)
    }

    /// The last that uses a buffer of the program's.
    pub fn last_local_transfer(&self) -> Option<Ticket> {
        Some(self.transfers.iter().rfind(|transfer| !matches!(transfer.kind, TransferKind::Confirmation))?.ticket)
    }

    /// What to wait for before more is sent.
    pub fn excess_transfer(&self) -> Option<Ticket> {
        Some(self.transfers.iter().nth_back(MOST_TRANSFERS)?.ticket)
    }

    /// Sends the batch, even if it is empty, and after it `data` if its record says that operands follow.
    pub fn send(
        &mut self,
        group: &CollectiveGroup,
        tickets: &mut Ticket,
        flags: Flags,
        data: Option<&Buffer>,
    ) -> Result {
        let engine = &group.process().engine;
        let send = |tag: u32, immediate: u32, data: &Buffer| {
            let envelope = group.membership().envelope(tag);
            engine.send(group.group().process(self.rank), envelope, immediate, data, Delivery::Standard)
        };
        let mut batch = mem::take(&mut self.batch);
        self.unconfirmed += REQUEST_BYTES + batch.records().len();
        let wants_reply = flags.wants_reply || batch.results_len() > 0 || self.unconfirmed >= BYTES_PER_REPLY;
        let flags = Flags { lock: mem::take(&mut self.lock), wants_reply, ..flags };
        let request = send(REQUEST_TAG, flags.encode(), &batch.records_as_buffer())?;
        if let Some(request) = request {
            engine.detach(request);
        }
        if let Some(data) = data {
            match send(DATA_TAG, 0, data)? {
                Some(handle) => {
                    self.transfers.push_back(Transfer { ticket: tickets.next(), handle, kind: TransferKind::Data })
                }
                None => self.unconfirmed += data.len(),
            }
        }
        if wants_reply {
            let (into, kind) = reply_buffer(&mut batch);
            let handle = engine.receive(group.membership().pattern(Some(self.rank), Some(REPLY_TAG)), into);
            self.transfers.push_back(Transfer { ticket: tickets.next(), handle, kind });
            self.unconfirmed = 0;
        }
        // The engine may still be reading the batch's buffer.
        if request.is_none() {
            batch.clear();
            self.batch = batch;
        }
        Ok(())
    }

    /// Ends the transfers that are done, and says whether those up to `ticket` are.
    pub fn poll(&mut self, engine: &Engine, ticket: Ticket) -> bool {
        while let Some(transfer) = self.transfers.front().filter(|transfer| transfer.ticket <= ticket) {
            let Some(mut outcome) = engine.poll(transfer.handle) else { return false };
            if let TransferKind::Results(results, fetches) = &transfer.kind
                && outcome.len == results.len()
            {
                outcome.error = outcome.error.or(deliver(fetches, results.view()).err());
            }
            let is_reply = !matches!(transfer.kind, TransferKind::Data);
            let refusal = Refusal::decode(outcome.immediate).err().filter(|_| is_reply);
            let error = outcome.error.or(refusal.map(|refusal| refusal.explain(self.rank)));
            self.error = self.error.take().or(error);
            self.transfers.pop_front();
        }
        true
    }

    /// For a target that cannot be reached, and so will confirm nothing.
    pub fn fail(&mut self, error: Error) {
        self.unconfirmed = 0;
        self.error.get_or_insert(error);
    }

    /// The program's buffers are free on return.
    pub fn abort(self, engine: &Engine) {
        for transfer in self.transfers {
            engine.abort(transfer.handle);
        }
    }
}

fn reply_buffer(batch: &mut Batch) -> (Buffer, TransferKind) {
    let mut fetches = batch.take_fetches();
    match fetches[..] {
        [] => (Buffer::EMPTY, TransferKind::Confirmation),
        [Fetch { offset: 0, .. }] => (fetches.remove(0).into, TransferKind::ResultsInPlace),
        _ => {
            let results = Region::scratch(batch.results_len());
            (results.clone().into(), TransferKind::Results(results, fetches))
        }
    }
}
