//! Sends and receives under `--check`.

use std::sync::Arc;

use tutti_base::{Class, Result};
use tutti_check::findings::{Mistake, report_once};
use tutti_check::{Claims, Role, Signature, Site, Snapshot, Stamp, ordering, place_of};
use tutti_datatype::Buffer;
use tutti_engine::{Delivery, Message, Outcome, Pending, ROOMY_EAGER_FACTOR};
use tutti_replay::journal;

use crate::check_state::{Hold, Release, ReleasedSend};
use crate::comm::p2p::ReceiveFilter;
use crate::comm::request::{CustomOperation, Request};
use crate::comm::state::{Comm, Concern};
use crate::tasks::TaskKind;

impl Comm {
    /// A standard send waits for its receive. If a plain run might buffer it, it sends a copy, and so can be released.
    pub(super) fn start_checked_send(
        self: &Arc<Self>,
        data: &Buffer,
        (to, tag): (u32, u32),
        immediate: u32,
        mut delivery: Delivery,
        is_blocking: bool,
    ) -> Result<Option<Request>> {
        let mut claims = claims_here(is_blocking);
        let is_watched = claims.add(data, Role::Send) && !is_blocking;
        let mut snapshot = is_watched.then(|| Snapshot::new(data, Role::Send));
        let mut sent = snapshot.as_mut().map(Snapshot::stand_in);
        let mut hold = None;
        if delivery == Delivery::Standard && self.may_hold_send(&claims.site, data.len()) {
            hold = Some(Hold::new(claims.site.clone()));
            delivery = Delivery::Synchronous;
            if sent.is_none() {
                sent = Some(data.try_snapshot()?.into());
            }
        }
        ordering::note_release();
        let stamp = stamp(data, immediate, &claims.site);
        let request = self.start_plain_send(sent.as_ref().unwrap_or(data), to, tag, stamp, delivery)?;
        if is_blocking && request.is_none() {
            return Ok(None);
        }
        let request = request.unwrap_or_else(|| Request::done(Outcome::default()));
        Ok(Some(Request::custom(self, CheckedSend { request, comm: self.clone(), claims, snapshot, hold })))
    }

    /// A replay forces matches that may have needed buffers.
    fn may_hold_send(&self, site: &Site, len: usize) -> bool {
        let settings = self.runtime.process.settings();
        let may_be_buffered = len <= ROOMY_EAGER_FACTOR * settings.btl_tcp_eager_limit.max(settings.btl_sm_eager_limit);
        may_be_buffered && site.takes_hold() && self.runtime.launch.native().is_some() && !journal::is_replaying()
    }

    /// For a send that copies its data at once. It gives the immediate data.
    #[cold]
    pub(crate) fn check_buffered_send(&self, data: &Buffer) -> u32 {
        let mut claims = Claims::new(Site::here());
        claims.add(data, Role::Send);
        ordering::note_release();
        stamp(data, 0, &claims.site)
    }

    pub(super) fn start_checked_receive(
        self: &Arc<Self>,
        into: Buffer,
        source: ReceiveFilter,
        is_blocking: bool,
    ) -> Request {
        // Until a blocking receive has ended, only another thread can tell a sender that it has begun.
        let is_early =
            is_blocking && ordering::is_alone() || self.runtime.engine().probe(self.pattern(source)).is_some();
        self.watch_receive(into, is_blocking, is_early, |into| self.start_plain_receive(into, source))
    }

    #[cold]
    pub(crate) fn start_checked_matched_receive(self: &Arc<Self>, message: Message, into: Buffer) -> Request {
        self.watch_receive(into, false, true, |into| self.start_plain_receive_message(message, into))
    }

    fn watch_receive(
        self: &Arc<Self>,
        buffer: Buffer,
        is_blocking: bool,
        is_early: bool,
        start: impl FnOnce(Buffer) -> Request,
    ) -> Request {
        let mut claims = claims_here(is_blocking);
        let is_watched = claims.add(&buffer, Role::Receive) && !is_blocking;
        let mut snapshot = is_watched.then(|| Snapshot::new(&buffer, Role::Receive));
        ordering::note_release();
        let request = start(snapshot.as_mut().map_or_else(|| buffer.clone(), Snapshot::stand_in));
        Request::custom(self, CheckedReceive { request, comm: self.clone(), buffer, claims, snapshot, is_early })
    }

    /// Follows the end of an operation, from which the program may conclude that others have ended.
    pub(super) fn poll_check(&self) {
        self.runtime.check.poll_released_sends(self.runtime.engine());
        self.runtime.tasks.advance(self.runtime.engine(), false);
    }

    /// One request for two, whose outcome is the first's.
    #[cold]
    pub(crate) fn join_requests(self: &Arc<Self>, receive: Request, send: Option<Request>) -> Request {
        match send {
            Some(send) => Request::custom(self, Exchange { receive, send }),
            None => receive,
        }
    }
}

fn claims_here(is_blocking: bool) -> Claims {
    if is_blocking { Claims::of_blocking(Site::here()) } else { Claims::new(Site::here()) }
}

fn stamp(data: &Buffer, immediate: u32, site: &Site) -> u32 {
    Stamp { signature: Signature::of(data, data.len()), site: site.number, ..Stamp::from_bits(immediate) }.to_bits()
}

struct CheckedSend {
    request: Request,
    comm: Arc<Comm>,
    claims: Claims,
    snapshot: Option<Snapshot>,
    hold: Option<Hold>,
}

impl CheckedSend {
    /// Ends the send as if it had been buffered, if it is time for that.
    fn release(&mut self) -> Option<Outcome> {
        let runtime = self.comm.runtime();
        let release = self.hold.as_mut()?.poll(&runtime.check, &runtime.watch)?;
        let description = self.request.describe().unwrap_or_default();
        let handle = self.request.take_transfer()?;
        match release {
            Release::Harmless => runtime.engine().detach(handle),
            Release::Standstill => {
                runtime.check.add_released_send(ReleasedSend { handle, site: self.claims.site.clone(), description })
            }
        }
        Some(Outcome::default())
    }
}

impl CustomOperation for CheckedSend {
    fn test(&mut self) -> Option<Outcome> {
        let outcome = self.request.test().or_else(|| self.release())?;
        if let Some(snapshot) = &self.snapshot {
            snapshot.compare(&self.claims.site);
        }
        ordering::note_acquisition();
        self.comm.poll_check();
        Some(outcome)
    }

    fn describe(&self) -> Option<String> {
        self.request.describe()
    }

    fn cancel(&self) {
        self.request.cancel();
    }

    fn detach(self: Box<Self>) {
        self.request.detach();
    }

    fn is_idle_poll(&self) -> bool {
        self.request.is_idle_poll()
    }
}

struct CheckedReceive {
    request: Request,
    comm: Arc<Comm>,
    buffer: Buffer,
    claims: Claims,
    snapshot: Option<Snapshot>,
    /// Its sender cannot have known that it was posted.
    is_early: bool,
}

impl CheckedReceive {
    fn check_message(&self, outcome: &Outcome) {
        let stamp = Stamp::from_bits(outcome.immediate);
        let site = &self.claims.site;
        let message = || {
            let place = place_of(self.comm.peers().process(outcome.source), stamp.site);
            format!("{}{place} with tag {}", self.comm.name_of(outcome.source), outcome.tag)
        };
        let expected = Signature::of(&self.buffer, outcome.len);
        if !stamp.signature.matches(expected) {
            let sent = stamp.signature;
            let text =
                || format!("the message from {} has the type signature {sent}, but this receive {expected}", message());
            report_once(site, Mistake::Types, text);
        }
        if stamp.is_ready_send && self.is_early {
            let text = || format!("the ready send from {} does not wait until this receive has been posted", message());
            report_once(site, Mistake::EarlyReadySend, text);
        }
    }
}

impl CustomOperation for CheckedReceive {
    fn test(&mut self) -> Option<Outcome> {
        let outcome = self.request.test()?;
        if outcome.error.as_ref().is_some_and(|error| error.class() == Class::ProcFailedPending) {
            return Some(outcome);
        }
        if let Some(snapshot) = &self.snapshot {
            snapshot.compare(&self.claims.site);
            snapshot.deliver(outcome.len);
        }
        if outcome.error.is_none() && !outcome.cancelled {
            self.check_message(&outcome);
        }
        ordering::note_acquisition();
        self.comm.poll_check();
        Some(outcome)
    }

    fn describe(&self) -> Option<String> {
        self.request.describe()
    }

    fn cancel(&self) {
        self.request.cancel();
    }

    /// The program may learn of its end by other messages, so a task delivers the data.
    fn detach(mut self: Box<Self>) {
        let Some(snapshot) = self.snapshot else { return self.request.detach() };
        let handle = self.request.take_transfer();
        let process = self.comm.runtime().process.clone();
        let task = Request::task(&self.comm, Concern::Nobody, TaskKind::Service, async move {
            snapshot.deliver(Pending::new(&process.engine, handle).await.len);
            Ok(Outcome::default())
        });
        task.detach();
    }

    fn is_idle_poll(&self) -> bool {
        self.request.is_idle_poll()
    }
}

struct Exchange {
    receive: Request,
    send: Request,
}

impl CustomOperation for Exchange {
    fn test(&mut self) -> Option<Outcome> {
        let received = self.receive.test();
        let sent = self.send.test()?;
        received.map(|received| if sent.error.is_some() { sent } else { received })
    }

    fn describe(&self) -> Option<String> {
        self.receive.describe().or_else(|| self.send.describe())
    }

    fn cancel(&self) {}

    fn detach(self: Box<Self>) {
        self.receive.detach();
        self.send.detach();
    }
}
