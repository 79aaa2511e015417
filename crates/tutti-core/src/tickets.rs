//! What the journal calls the receives from a given rank. Timing decides the end of one only if it is cancelled, so it
//! runs as a plain receive, and its ticket waits here for that case.

use tutti_base::Class;
use tutti_engine::{OperationHandle, Outcome};
use tutti_replay::{Ending, Ticket, journal};
use tutti_sys::Lock;

/// By the slots of their operations, so each is overwritten by a later one.
#[derive(Default)]
pub(crate) struct Tickets(Lock<Vec<Option<(OperationHandle, Ticket)>>>);

impl Tickets {
    pub(crate) fn keep(&self, handle: OperationHandle, ticket: Ticket) {
        let mut tickets = self.0.lock();
        let len = tickets.len().max(handle.slot() + 1);
        tickets.resize(len, None);
        tickets[handle.slot()] = Some((handle, ticket));
    }

    /// `outcome` is what is known of an operation right after it was cancelled, which for a receive is its end.
    pub(crate) fn note_cancel(&self, handle: OperationHandle, outcome: &Outcome) {
        let kept = self.0.lock().get_mut(handle.slot()).and_then(|kept| kept.take_if(|(owner, _)| *owner == handle));
        if let Some((_, ticket)) = kept.filter(|_| is_decided(outcome)) {
            note_ending(ticket, outcome);
        }
    }
}

/// Whether a receive has got a message or has been cancelled, and has not just failed.
pub(crate) fn is_decided(outcome: &Outcome) -> bool {
    outcome.error.as_ref().is_none_or(|error| error.class() == Class::Truncate)
}

pub(crate) fn note_ending(ticket: Ticket, &Outcome { source, tag, cancelled, .. }: &Outcome) {
    journal::note_ending(ticket, if cancelled { Ending::Cancelled } else { Ending::Matched { source, tag } });
}
