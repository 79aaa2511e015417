//! Sends, receives and probes under any instrument, with what `--record`, `--replay` and `--shuffle` do to them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Class, Instrument, Result};
use tutti_check::ordering;
use tutti_datatype::Buffer;
use tutti_engine::{Delivery, Engine, MAX_TAG, Outcome, Pattern};
use tutti_replay::journal::{self, Next};
use tutti_replay::{Call, Ending, Ticket, shuffle};

use crate::choices::AS_RECORDED;
use crate::comm::p2p::{Found, ReceiveFilter};
use crate::comm::request::{CustomOperation, Request};
use crate::comm::state::Comm;
use crate::tickets::{is_decided, note_ending};

/// No message has it.
const IMPOSSIBLE_TAG: u32 = MAX_TAG + 1;

impl Comm {
    #[cold]
    pub(crate) fn start_instrumented_send(
        self: &Arc<Self>,
        data: &Buffer,
        to: u32,
        tag: u32,
        immediate: u32,
        delivery: Delivery,
        is_blocking: bool,
    ) -> Result<Option<Request>> {
        if Instrument::Shuffle.is_on() {
            self.runtime.linger(shuffle::delay_of_send, || false);
        }
        if Instrument::Check.is_on() {
            return self.start_checked_send(data, (to, tag), immediate, delivery, is_blocking);
        }
        self.start_plain_send(data, to, tag, immediate, delivery)
    }

    #[cold]
    pub(crate) fn instrumented_receive(self: &Arc<Self>, into: Buffer, source: ReceiveFilter) -> Outcome {
        if !Instrument::Check.is_on() && !source.is_journaled() {
            return self.plain_receive(into, source);
        }
        let mut outcome = self.start_instrumented_receive(into, source, true).wait();
        if let Some(error) = outcome.error.as_mut().filter(|error| error.class() == Class::ProcFailedPending) {
            *error = tutti_base::Error::new(Class::ProcFailed, error.message());
        }
        outcome
    }

    #[cold]
    pub(crate) fn start_instrumented_receive(
        self: &Arc<Self>,
        into: Buffer,
        mut source: ReceiveFilter,
        is_blocking: bool,
    ) -> Request {
        let start = |source| match Instrument::Check.is_on() {
            true => self.start_checked_receive(into, source, is_blocking),
            false => self.start_plain_receive(into, source),
        };
        let is_wildcard = source.rank.is_none();
        // Otherwise it can be neither cancelled nor matched in two ways.
        if !Instrument::Journal.is_on() || is_blocking && !is_wildcard {
            return start(source);
        }
        if is_wildcard {
            self.runtime.next_outcome(Call::Receive, false);
            journal::note(Call::Receive, Vec::new());
            if Instrument::Shuffle.is_on() {
                if is_blocking {
                    let _ = self.seek(source, Engine::probe); // the receive meets the same error
                }
                source = self.shuffle_source(source);
            }
        }
        let Some((ticket, recorded)) = journal::post_receive(is_wildcard) else { return start(source) };
        let asked = source;
        match recorded {
            Some(Ending::Matched { source: rank, tag }) => source = self.narrow(source, rank, tag),
            Some(Ending::Cancelled) => source.tag = Some(IMPOSSIBLE_TAG),
            None => {}
        }
        let request = start(source);
        if let Some(handle) = request.transfer_handle().filter(|_| !is_wildcard && recorded.is_none()) {
            self.runtime.tickets.keep(handle, ticket);
            return request;
        }
        let comm = self.clone();
        Request::custom(self, JournaledReceive { request, comm, asked, ticket, recorded, is_noted: is_wildcard.into() })
    }

    /// A probe, or a matched one.
    #[cold]
    pub(in crate::comm) fn instrumented_seek<T: Found>(
        &self,
        mut source: ReceiveFilter,
        is_blocking: bool,
        look: impl Fn(&Engine, Pattern) -> Option<T>,
    ) -> Result<Option<T>> {
        if Instrument::Check.is_on() {
            ordering::note_acquisition();
            self.poll_check();
        }
        let look_once = |source| self.try_seek(source, |pattern| look(self.runtime.engine(), pattern));
        let seek = |source| if is_blocking { self.seek(source, &look).map(Some) } else { look_once(source) };
        if !Instrument::Journal.is_on() || is_blocking && source.rank.is_some() {
            return seek(source);
        }
        match self.runtime.next_outcome(Call::Probe, !is_blocking) {
            Next::Idle => {
                self.runtime.engine().progress();
                self.runtime.test_failed(|| self.describe_receive(source));
                return Ok(None);
            }
            Next::Outcome(values) => {
                let [rank, tag] = values[..] else { self.runtime.depart("a probe without a message", "one with") };
                let found = self.seek(self.narrow(source, rank, tag), &look)?;
                self.expect_tag(tag, &found.outcome());
                return Ok(Some(found));
            }
            _ => {}
        }
        if source.rank.is_none() && Instrument::Shuffle.is_on() {
            if is_blocking {
                self.seek(source, Engine::probe)?;
            }
            if self.runtime.engine().probe(self.pattern(source)).is_some() {
                source = self.shuffle_source(source);
            }
        }
        let found = seek(source)?;
        match found.as_ref().map(T::outcome) {
            Some(Outcome { source, tag, .. }) => journal::note(Call::Probe, vec![source, tag]),
            None => drop(journal::pass_idle_test()),
        }
        Ok(found)
    }

    /// The filter for a recorded message. Messages from one rank keep their order, so its rank is enough.
    fn narrow(&self, source: ReceiveFilter, rank: u32, tag: u32) -> ReceiveFilter {
        let is_possible = rank < self.peers().size() && source.rank.is_none_or(|asked| asked == rank);
        if !is_possible || source.tag.is_some_and(|asked| asked != tag) {
            let actual = format!("a call for one {}", self.describe_receive(source));
            self.runtime.depart(&format!("a message from rank {rank} with tag {tag}"), &actual);
        }
        ReceiveFilter { rank: Some(rank), ..source }
    }

    fn expect_tag(&self, recorded: u32, Outcome { source, tag, .. }: &Outcome) {
        if *tag != recorded {
            self.runtime
                .depart(&format!("a message from rank {source} with tag {recorded}"), &format!("one with tag {tag}"));
        }
    }

    /// Narrows a filter to one of the ranks whose messages have come, or come soon.
    fn shuffle_source(&self, source: ReceiveFilter) -> ReceiveFilter {
        let has_sent = |rank: &u32| {
            self.runtime.engine().probe(self.pattern(ReceiveFilter { rank: Some(*rank), ..source })).is_some()
        };
        let ranks = 0..self.peers().size();
        let others = ranks.clone().filter(|rank| self.is_inter() || *rank != self.rank());
        self.runtime.linger(shuffle::patience, || others.clone().all(|rank| has_sent(&rank)));
        let mut senders = Vec::from_iter(ranks.filter(has_sent));
        shuffle::pick(&mut senders, false);
        // Another thread might take the message, and leave this receive waiting for a second from its rank.
        ReceiveFilter { rank: senders.first().copied().filter(|_| !shuffle::has_several_receivers()), ..source }
    }
}

struct JournaledReceive {
    request: Request,
    comm: Arc<Comm>,
    /// As the program has given it.
    asked: ReceiveFilter,
    ticket: Ticket,
    recorded: Option<Ending>,
    /// Whether timing decides its end.
    is_noted: AtomicBool,
}

impl CustomOperation for JournaledReceive {
    fn test(&mut self) -> Option<Outcome> {
        let outcome = self.request.test()?;
        let has_message = is_decided(&outcome);
        if let Some(Ending::Matched { tag, .. }) = self.recorded.filter(|_| has_message) {
            self.comm.expect_tag(tag, &outcome);
        }
        if has_message && *self.is_noted.get_mut() {
            note_ending(self.ticket, &outcome);
        }
        Some(outcome)
    }

    fn describe(&self) -> Option<String> {
        let description = self.request.describe()?;
        Some(match self.recorded {
            Some(Ending::Cancelled) => self.comm.describe_receive(self.asked) + ", which its record has cancelled",
            Some(_) => description + AS_RECORDED,
            None => description,
        })
    }

    fn cancel(&self) {
        self.is_noted.store(true, Relaxed);
        if !matches!(self.recorded, Some(Ending::Matched { .. })) {
            self.request.cancel();
        }
    }

    fn detach(self: Box<Self>) {
        self.request.detach();
    }

    fn is_idle_poll(&self) -> bool {
        self.request.is_idle_poll() || self.request.is_idle_custom_poll()
    }
}
