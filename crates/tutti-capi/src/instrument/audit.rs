//! Watches pending sends and receives for mistakes that a normal run lets through.

use std::ops::Range;
use std::sync::Arc;

use tutti_boot::stack::Backtrace;
use tutti_core::{Outcome, Releases, Request, Runtime};
use tutti_datatype::{Buffer, Datatype};
use tutti_mem::Region;
use tutti_sys::Lock;

use super::findings::{report, report_once};
use super::signature;

/// The contiguous buffers of pending operations.
static CLAIMS: Lock<Vec<Claim>> = Lock::new(Vec::new());

#[derive(Clone, PartialEq)]
struct Claim {
    addresses: Range<usize>,
    is_written: bool,
}

impl Claim {
    fn of(buffer: &Buffer, is_written: bool) -> Option<Claim> {
        let region = buffer.contiguous().filter(|region| !region.is_empty())?;
        let start = region.view().as_ptr().addr();
        Some(Claim { addresses: start..start + region.len(), is_written })
    }

    fn conflicts_with(&self, other: &Claim) -> bool {
        let overlaps = self.addresses.start < other.addresses.end && other.addresses.start < self.addresses.end;
        overlaps && (self.is_written || other.is_written)
    }
}

/// What is known of one pending send or receive.
pub struct Audit {
    buffer: Buffer,
    role: Role,
    claim: Option<Claim>,
    /// Where it was started.
    frames: Backtrace,
}

enum Role {
    Receive(Datatype),
    Send { snapshot: Region, release: Option<Release> },
    Finished,
}

/// Under `--check`, a standard send waits for its receive. If that stops the job, the launcher releases such sends.
pub struct Release {
    runtime: Arc<Runtime>,
    /// How often it had done so when the send started.
    at_start: Releases,
}

impl Release {
    pub fn new(runtime: &Arc<Runtime>) -> Release {
        Release { runtime: runtime.clone(), at_start: runtime.releases() }
    }

    fn has_come(&self) -> bool {
        self.runtime.releases() != self.at_start
    }

    /// Otherwise a thread might still have posted the receive.
    fn was_needed(&self) -> bool {
        self.runtime.releases().proven != self.at_start.proven
    }
}

impl Audit {
    #[cold]
    pub fn of_receive(buffer: &Buffer, datatype: &Datatype) -> Box<Audit> {
        Audit::new(buffer, Role::Receive(datatype.clone()))
    }

    /// `snapshot` is the data as it was when the send started.
    pub fn of_send(buffer: &Buffer, snapshot: Region, release: Option<Release>) -> Box<Audit> {
        Audit::new(buffer, Role::Send { snapshot, release })
    }

    fn new(buffer: &Buffer, role: Role) -> Box<Audit> {
        let frames = Backtrace::of_call();
        let claim = Claim::of(buffer, matches!(role, Role::Receive(_)));
        if let Some(claim) = &claim {
            if CLAIMS.lock().iter().any(|other| claim.conflicts_with(other)) {
                report_once(
                    "the buffer overlaps that of a pending operation, and one of the two is a receive",
                    &frames,
                );
            }
            CLAIMS.lock().push(claim.clone());
        }
        Box::new(Audit { buffer: buffer.clone(), role, claim, frames })
    }

    /// As [`Request::test`].
    #[cold]
    pub fn test(&mut self, request: &mut Request) -> Option<Outcome> {
        if let Role::Send { release: Some(release), .. } = &self.role
            && release.has_come()
            && request.test().is_none()
        {
            let send = std::mem::replace(request, Request::done(Outcome::default()));
            let what = send.describe().unwrap_or_default();
            let message = format!("the program goes on only if the send {what} is buffered; post the receive earlier");
            if release.was_needed() {
                report(&message, Some(&self.frames));
            }
            send.detach();
        }
        let outcome = request.test()?;
        match std::mem::replace(&mut self.role, Role::Finished) {
            Role::Send { snapshot, .. } => self.check_unchanged(&snapshot),
            Role::Receive(datatype) => self.check_signature(&datatype, &outcome),
            Role::Finished => {}
        }
        Some(outcome)
    }

    fn check_unchanged(&self, snapshot: &Region) {
        if snapshot.view().to_vec() != self.buffer.packed().view().to_vec() {
            report_once("the send buffer changed before the send was complete", &self.frames);
        }
    }

    fn check_signature(&self, datatype: &Datatype, outcome: &Outcome) {
        let sent = outcome.immediate;
        if outcome.error.is_some() || sent == signature::ANY {
            return;
        }
        let received = signature::of(datatype, outcome.len);
        if received != signature::ANY && received != sent {
            report_once("the type signature of the receive differs from that of the send", &self.frames);
        }
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        let mut claims = CLAIMS.lock();
        if let Some(place) = claims.iter().rposition(|claim| Some(claim) == self.claim.as_ref()) {
            claims.swap_remove(place);
        }
    }
}
