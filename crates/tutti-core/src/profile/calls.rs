//! The call that the present thread is in.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

use tutti_base::{Instrument, ProcessId};
use tutti_boot::stack::Backtrace;
use tutti_coll::{Blocks, Collective, CollectiveGroup, Root};
use tutti_engine::{ContextId, take_idle_time};
use tutti_sys::Lock;

use super::arrivals::{Arrivals, Entry, Wait};
use super::totals::{Totals, now};

pub(super) static PROFILE: Lock<Option<Box<Profile>>> = Lock::new(None);

thread_local! {
    static CURRENT: Cell<Option<Current>> = const { Cell::new(None) };
    static BYTES: Cell<u64> = const { Cell::new(0) };
}

pub(super) struct Profile {
    pub totals: Totals,
    /// `None` unless all ranks will end together.
    pub arrivals: Option<Arrivals>,
}

#[derive(Clone, Copy)]
struct Current {
    site: usize,
    began: u64,
    waiting: u64,
    finding: Finding,
}

/// What a call has seen of the operations that it has tested.
#[derive(Clone, Copy)]
enum Finding {
    Nothing,
    /// All were pending, the last one for this process.
    Pending(Option<ProcessId>),
    Completion,
}

/// What an operation has needed.
pub(crate) enum Awaited {
    Process(ProcessId),
    /// The members of a nonblocking collective with this number.
    Collective(ContextId, u32),
    Unknown,
}

/// Times a call of the program's until it is dropped. One within another counts as a part of that.
#[must_use]
pub struct ProfiledCall {
    is_timed: bool,
    _on_one_thread: PhantomData<*const ()>,
}

impl ProfiledCall {
    /// Without a name, the call is known by its stack.
    #[inline(always)]
    pub fn begin(name: Option<&'static str>) -> ProfiledCall {
        ProfiledCall { is_timed: Instrument::Profile.is_on() && begin_call(name), _on_one_thread: PhantomData }
    }
}

impl Drop for ProfiledCall {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_timed {
            end_call();
        }
    }
}

fn with_profile<T>(work: impl FnOnce(&mut Profile) -> T) -> Option<T> {
    PROFILE.lock().as_deref_mut().map(work)
}

#[cold]
#[inline(never)]
fn begin_call(name: Option<&'static str>) -> bool {
    if CURRENT.get().is_some() {
        return false;
    }
    let origin = (name, Some(Backtrace::of_call()));
    let Some(site) = with_profile(|profile| profile.totals.site_of(origin)) else { return false };
    take_idle_time();
    CURRENT.set(Some(Current { site, began: now(), waiting: 0, finding: Finding::Nothing }));
    true
}

#[cold]
#[inline(never)]
pub(super) fn end_call() {
    let Some(Current { site, began, waiting, finding }) = CURRENT.take() else { return };
    let time = now().saturating_sub(began);
    with_profile(|Profile { totals, .. }| {
        let mut waiting = time.min(waiting + take_idle_time().as_nanos() as u64);
        // A test that finds nothing is a part of a wait.
        if let Finding::Pending(peer) = finding {
            waiting = time;
            if let Some(peer) = peer {
                totals.add_delay(site, peer, time);
            }
        }
        // Another thread may have ended MPI and started it again.
        let Some(sums) = totals.sites.get_mut(site) else { return };
        sums.calls += 1;
        sums.time += time;
        sums.waiting += waiting;
        sums.bytes += BYTES.take();
        totals.add_event(site, began, time);
    });
}

/// Adds to the size of the buffers that the present call has been given.
#[inline(always)]
pub fn count_bytes(len: usize) {
    #[cold]
    fn add(len: usize) {
        BYTES.set(BYTES.get() + len as u64);
    }
    if Instrument::Profile.is_on() {
        add(len);
    }
}

pub(crate) fn note_send(to: ProcessId, len: usize) {
    with_profile(|profile| profile.totals.add_message(to, len));
}

/// An operation has been tested in vain.
pub(crate) fn note_pending(peer: Option<ProcessId>) {
    if let Some(current @ Current { finding: Finding::Nothing | Finding::Pending(_), .. }) = CURRENT.get() {
        CURRENT.set(Some(Current { finding: Finding::Pending(peer), ..current }));
    }
}

/// An operation has ended, so it is what the call has waited for since the last one did.
pub(crate) fn note_completion(awaited: Awaited) {
    let Some(wait) = take_wait() else { return };
    with_profile(|profile| match (awaited, &mut profile.arrivals) {
        (Awaited::Process(peer), _) => profile.totals.add_delay(wait.site, peer, wait.idle),
        (Awaited::Collective(context, number), Some(arrivals)) => arrivals.add_wait(context, number, wait),
        _ => {}
    });
}

/// `None` if the present call has not been idle.
fn take_wait() -> Option<Wait> {
    let current = CURRENT.get()?;
    let idle = take_idle_time().as_nanos() as u64;
    CURRENT.set(Some(Current { waiting: current.waiting + idle, finding: Finding::Completion, ..current }));
    (idle > 0).then(|| Wait { site: current.site, began: current.began, ended: now(), idle })
}

/// This process's coming to a collective. Each member must note each call, in the same order.
pub(crate) struct Arrival {
    time: u64,
    is_source: bool,
}

impl Arrival {
    #[inline(always)]
    pub fn at(group: &CollectiveGroup, collective: &Collective) -> Option<Arrival> {
        Instrument::Profile.is_on().then(|| Arrival::now(group, collective))
    }

    #[cold]
    fn now(group: &CollectiveGroup, collective: &Collective) -> Arrival {
        let spreads = matches!(collective, Collective::Bcast { .. } | Collective::Scatter { .. });
        let is_source = spreads && collective.root() == Some(Root::Rank(group.rank()));
        with_profile(|profile| add_traffic(&mut profile.totals, group, collective));
        Arrival { time: now(), is_source }
    }

    /// A blocking call has returned.
    #[cold]
    pub fn note_return(self, group: &Arc<CollectiveGroup>) {
        let wait = take_wait().map(|wait| Wait { began: self.time, ..wait });
        self.note(group, None, wait);
    }

    /// A nonblocking call has started.
    #[cold]
    pub fn note_start(self, group: &Arc<CollectiveGroup>, number: u32) {
        self.note(group, Some(number), None);
    }

    fn note(self, group: &Arc<CollectiveGroup>, number: Option<u32>, wait: Option<Wait>) {
        let entry = Entry { arrival: self.time, is_source: self.is_source, number, wait };
        with_profile(|Profile { totals, arrivals }| {
            arrivals.as_mut().map(|arrivals| arrivals.add(group, entry, totals))
        });
    }
}

/// In these collectives the program says what goes to whom.
fn add_traffic(totals: &mut Totals, group: &CollectiveGroup, collective: &Collective) {
    let peers = group.peers();
    let mut add = |rank, len| {
        if len > 0 {
            totals.add_message(peers.process(rank), len);
        }
    };
    match collective {
        Collective::Alltoall { send, receive } => {
            for rank in 0..peers.size() {
                match send.as_ref().unwrap_or(receive) {
                    Blocks::Even(all) => add(rank, all.len() / peers.size() as usize),
                    Blocks::Listed(blocks) => add(rank, blocks.get(rank as usize).map_or(0, |block| block.len())),
                }
            }
        }
        Collective::Neighbors { sends, .. } => sends.iter().for_each(|(rank, data)| add(*rank, data.len())),
        _ => {}
    }
}
