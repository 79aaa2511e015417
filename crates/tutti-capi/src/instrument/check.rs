//! Looks for mistakes that a normal run lets through.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use tutti_boot::{Launch, backtrace};
use tutti_core::{Comm, Delivery, Outcome, Request, Runtime};
use tutti_datatype::{Basic, Buffer};
use tutti_mem::Region;
use tutti_sys::Lock;

use crate::chapters::send::Outgoing;
use crate::prelude::*;

/// Where each object was made, by its kind and its number.
static ORIGINS: Lock<BTreeMap<(&str, u32), Vec<usize>>> = Lock::new(BTreeMap::new());
/// The contiguous buffers of pending operations, and whether each is written.
static PENDING: Lock<Vec<(Range<usize>, bool)>> = Lock::new(Vec::new());

fn find(message: &str, frames: &[usize]) {
    Launch::get().ok().and_then(Launch::native).inspect(|launcher| launcher.report_finding(message, frames));
}

/// For a mistake that a loop may repeat millions of times.
fn find_once(message: &'static str, frames: &[usize]) {
    static FOUND: Lock<BTreeSet<(&str, Vec<usize>)>> = Lock::new(BTreeSet::new());
    if FOUND.lock().insert((message, frames.into())) {
        find(message, frames);
    }
}

#[cold]
pub fn made(kind: &'static str, id: u32) {
    ORIGINS.lock().insert((kind, id), backtrace());
}

/// A hash of the type signature of the first `len` bytes, or 0 if they may match anything.
#[cold]
pub fn signature(datatype: &Datatype, len: usize) -> u32 {
    let (mut hash, mut left, mut run, mut is_packed) = (0u32, len, (0, 0), false);
    let mut mix = |(basic, bytes): (u32, usize)| {
        hash = (hash ^ basic).wrapping_mul(0x0100_0193).wrapping_add(bytes as u32).rotate_left(13)
    };
    let mut visit = |basic: Basic, count: usize| {
        let bytes = left.min(count * basic.size());
        is_packed |= basic == Basic::Packed;
        if bytes > 0 && run.0 != basic as u32 {
            mix(std::mem::replace(&mut run, (basic as u32, 0)));
        }
        (run.1, left) = (run.1 + bytes, left - bytes);
        if left == 0 { std::ops::ControlFlow::Break(()) } else { std::ops::ControlFlow::Continue(()) }
    };
    let _ = datatype.for_each_run(len.div_ceil(datatype.size().max(1)), &mut visit);
    mix(run);
    if is_packed || len == 0 { 0 } else { hash | 1 }
}

/// What is known of one pending send or receive.
pub struct Audit {
    buffer: Buffer,
    role: Role,
    claim: Option<(Range<usize>, bool)>,
    frames: Vec<usize>,
}

enum Role {
    Receive(Datatype),
    /// With the data as it was. A standard send has the number of times that the launcher had let such sends go.
    Send(Region, Option<(Arc<Runtime>, u64)>),
    Over,
}

impl Audit {
    fn new(buffer: &Buffer, role: Role) -> Box<Audit> {
        let (frames, writes) = (backtrace(), matches!(role, Role::Receive(_)));
        let range = |it: &Region| it.view().as_ptr().addr()..it.view().as_ptr().addr() + it.len();
        let claim = buffer.contiguous().filter(|it| !it.is_empty()).map(|it| (range(it), writes));
        if let Some((ours, _)) = &claim {
            let overlaps = |(theirs, written): &(Range<usize>, bool)| {
                (writes || *written) && ours.start < theirs.end && theirs.start < ours.end
            };
            if PENDING.lock().iter().any(overlaps) {
                find_once("the buffer overlaps that of a pending operation, and one of the two is a receive", &frames);
            }
        }
        PENDING.lock().extend(claim.clone());
        Box::new(Audit { buffer: buffer.clone(), role, claim, frames })
    }

    /// As [`Request::test`].
    #[cold]
    pub fn test(&mut self, request: &mut Request) -> Option<Outcome> {
        if matches!(&self.role, Role::Send(_, Some((runtime, releases))) if runtime.releases() != *releases)
            && request.test().is_none()
        {
            let send = std::mem::replace(request, Request::done(Outcome::default()));
            let what = send.describe().unwrap_or_default();
            find(
                &format!("the program goes on only if the send {what} is buffered; post the receive earlier"),
                &self.frames,
            );
            send.detach();
        }
        let outcome = request.test()?;
        match std::mem::replace(&mut self.role, Role::Over) {
            Role::Send(sent, _) if sent.view().to_vec() != self.buffer.packed().view().to_vec() => {
                find_once("the send buffer changed before the send was complete", &self.frames);
            }
            Role::Receive(datatype)
                if outcome.error.is_none()
                    && outcome.note != 0
                    && ![0, outcome.note].contains(&signature(&datatype, outcome.len)) =>
            {
                find_once("the type signature of the receive differs from that of the send", &self.frames);
            }
            _ => {}
        }
        Some(outcome)
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        let mut pending = PENDING.lock();
        pending.iter().rposition(|claim| Some(claim) == self.claim.as_ref()).map(|place| pending.swap_remove(place));
    }
}

#[cold]
pub fn receive(into: &Buffer, datatype: &Datatype) -> Box<Audit> {
    Audit::new(into, Role::Receive(datatype.clone()))
}

/// Every send waits for its receive. If that stops the job, the launcher lets the standard ones go.
#[cold]
pub fn start_send(comm: &Arc<Comm>, send: &Outgoing, to: u32, delivery: Delivery) -> Result<Active> {
    let (copy, runtime) = (send.data.snapshot(), comm.runtime());
    let request = comm.start_send(&copy.clone().into(), to, send.tag, send.note, Delivery::Synchronous)?;
    let role = Role::Send(copy, (delivery == Delivery::Standard).then(|| (runtime.clone(), runtime.releases())));
    Ok(Active(request.unwrap_or_else(|| Request::done(Outcome::default())), Some(Audit::new(&send.data, role))))
}

/// Reports the messages that have come for a communicator, which is about to end.
#[cold]
pub fn unreceived(comm: &Comm) {
    while let Ok(Some(message)) = comm.try_take(tutti_core::ReceiveFilter { rank: None, tag: None }) {
        let Outcome { source, tag, len, .. } = message.describe();
        find(&format!("a message of {len} bytes from rank {source} with tag {tag} was never received"), &[]);
        comm.runtime().discard(message);
    }
}

fn leaks<T: Object>(is_leak: impl Fn(Handle<T::Kind>, &T) -> bool) {
    for handle in T::table()
        .handles()
        .into_iter()
        .filter(|it| !it.is_predefined() && it.object().is_ok_and(|object| is_leak(*it, object)))
    {
        let frames = ORIGINS.lock().remove(&(T::Kind::NAME, handle.id())).unwrap_or_default();
        find(
            &format!(
                "this {} was never {}",
                T::Kind::NAME,
                if T::Kind::CLASS == Class::Request { "completed or freed" } else { "freed" }
            ),
            &frames,
        );
    }
}

pub(super) fn finish(_: &Runtime) {
    let parent = *crate::chapters::lifecycle::PARENT.lock();
    leaks::<RequestObject>(|_, _| true);
    leaks::<CommObject>(|handle, _| handle != parent);
    leaks::<DatatypeObject>(|_, datatype| !datatype.is_fortran_kind());
    leaks::<WinObject>(|_, _| true);
    leaks::<FileObject>(|_, _| true);
    ORIGINS.lock().clear();
}
