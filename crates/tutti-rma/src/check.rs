//! A window under `--check`: it tells the log what the program does, and carries the log to the targets.

use std::sync::Arc;

use tutti_base::{Instrument, Result};
use tutti_check::findings::{Mistake, report_once};
use tutti_check::window::{Assertions, Effect, Log, Operation};
use tutti_check::{Claims, Footprint, Role, Signature, Site, Snapshot};
use tutti_core::{Comm, CustomOperation, Outcome, Request, internal_messages};
use tutti_datatype::{Basic, Op};
use tutti_mem::Region;
use tutti_sys::Lock;

use crate::op::{Access, Action, Target};

/// All ranks make these, or none.
const SHARED_ASSERTIONS: [&str; 2] = ["MPI_MODE_NOPRECEDE", "MPI_MODE_NOSUCCEED"];

pub(crate) struct Check {
    pub log: Lock<Log>,
    /// Those of the fence that is about to be made.
    pub assertions: Lock<Assertions>,
}

impl Check {
    /// It is collective, and follows the making of the window.
    pub fn new(parent: &Comm) -> Option<Arc<Check>> {
        let is_checked = Instrument::Check.is_on() && parent.can_compare_calls();
        let log = || Lock::new(Log::new(parent.group().processes().collect()));
        is_checked.then(|| Arc::new(Check { log: log(), assertions: Lock::default() }))
    }

    /// Logs an operation that has begun at `offset`. Its result can be watched only if that `has_come`.
    pub fn add(&self, site: Arc<Site>, access: &Access, target: Target, offset: isize, has_come: bool) -> Result {
        let effect = match access.action {
            Action::Put => Effect::Put,
            Action::Get => Effect::Get,
            Action::Accumulate(Op::NoOp) => Effect::AtomicRead,
            Action::Accumulate(_) | Action::CompareAndSwap => Effect::AtomicUpdate,
        };
        let fetches = !access.result.is_empty();
        let len = if fetches { target.datatype.size_of(target.count)? } else { access.origin.len() };
        let mut bytes: Option<Footprint> = None;
        if target.datatype.is_contiguous() || site.takes_watch(len) {
            let start_of = |start: isize| offset.wrapping_add(start) as usize;
            let runs = target.datatype.cursor(0, len)?;
            bytes = Some(runs.map(|(start, len)| start_of(start)..start_of(start).saturating_add(len)).collect());
        }
        if let Some(byte) = bytes.as_ref().and_then(|bytes| bytes.repeated).filter(|_| access.action.operands() > 0) {
            report_once(&site, Mistake::OverlapInCall, || {
                format!("the target's datatype names byte {byte} of the window twice")
            });
        }
        let mut claims = Claims::new(site);
        let mut snapshots = Vec::new();
        for (buffer, role) in [(&access.origin, Role::Origin), (&access.result, Role::Result)] {
            let len = len.min(buffer.len());
            let ours = Signature::of(buffer, len);
            let theirs = Signature::of_datatype(target.datatype, len);
            // Programs often see a window as bytes.
            if !ours.matches(theirs) && target.datatype.uniform() != Some(Basic::Byte) {
                let message = || format!("{role} has the type signature {ours}, but the target {theirs}");
                report_once(&claims.site, Mistake::Types, message);
            }
            // Those of a compare-and-swap are a copy, which is gone when the call returns.
            let is_copy = access.action == Action::CompareAndSwap && !role.is_written();
            if !is_copy && claims.add(buffer, role) && (has_come || !role.is_written()) {
                snapshots.push(Snapshot::new(buffer, role));
            }
        }
        self.log.lock().add(Operation { target: target.rank, effect, fetches, bytes, claims, snapshots });
        Ok(())
    }

    /// Adds to the request of the last operation.
    pub fn watch(self: &Arc<Self>, comm: &Arc<Comm>, rank: u32, request: Request) -> Request {
        Request::custom(comm, CheckedRequest { request, check: self.clone(), rank, step: self.log.lock().step() })
    }

    /// Comes before a fence, or before the end of the window.
    pub fn end_epoch(&self, site: &Site, is_fence: bool) {
        let mut log = self.log.lock();
        match log.unfenced() {
            Some(open) if !is_fence => report_once(site, Mistake::UnfinishedEpoch, || {
                format!(
                    "the window is freed while an operation is open ({}); end its epoch with a fence",
                    open.mention()
                )
            }),
            Some(open) if self.assertions.lock().no_precede => report_once(site, Mistake::FalseAssertion, || {
                format!("this fence asserts MPI_MODE_NOPRECEDE, but completes an operation ({})", open.mention())
            }),
            _ => {}
        }
        if is_fence {
            log.complete(None, true);
        }
    }

    /// Follows the barrier of a fence, or of the end of the window.
    pub fn exchange(&self, site: &Arc<Site>, comm: &Comm, memory: Option<&Region>) -> Result {
        // No rank can go on to the next epoch before this one has sent its letters.
        let memory = memory.filter(|memory| site.takes_watch(memory.len())).map(|memory| memory.view().to_vec());
        let assertions = std::mem::take(&mut *self.assertions.lock());
        let ours = [assertions.no_precede, assertions.no_succeed, self.log.lock().has_gaps].map(u8::from);
        let letters = self.log.lock().hand_over(comm.size());
        let letters = letters.iter().map(|letter| Region::copy_of(&[&ours, &letter[..]].concat()[..])).collect();
        let letters = comm.block_on(internal_messages::alltoall(comm.collectives(), letters))?;
        let letters = Vec::from_iter(letters.iter().map(|letter| letter.view().to_vec()));
        for (index, name) in SHARED_ASSERTIONS.iter().enumerate().filter(|(index, _)| ours[*index] != 0) {
            if let Some(rank) = letters.iter().position(|letter| letter.get(index) == Some(&0)) {
                let message =
                    || format!("this fence asserts {name}, but that of {} does not", comm.name_of(rank as u32));
                report_once(site, Mistake::FalseAssertion, message);
            }
        }
        let memory = memory.filter(|_| letters.iter().all(|letter| letter.get(SHARED_ASSERTIONS.len()) == Some(&0)));
        let logs = letters.iter().map(|letter| letter.get(ours.len()..).unwrap_or_default());
        self.log.lock().examine(site, assertions, memory, comm.group().processes().zip(logs));
        Ok(())
    }
}

struct CheckedRequest {
    request: Request,
    check: Arc<Check>,
    rank: u32,
    step: u64,
}

impl CustomOperation for CheckedRequest {
    fn test(&mut self) -> Option<Outcome> {
        self.request.test().inspect(|_| self.check.log.lock().complete_request(self.rank, self.step))
    }

    fn describe(&self) -> Option<String> {
        self.request.describe()
    }

    fn cancel(&self) {}

    fn detach(self: Box<Self>) {
        self.request.detach();
    }
}
