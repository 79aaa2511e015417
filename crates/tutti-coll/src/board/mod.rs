//! The component `sm`: ranks of one host post their data on a shared board, and read what they need of it.

mod patterns;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

pub(crate) use patterns::run;
use patterns::{Scheme, scheme};
use tutti_error::Result;
use tutti_os::{Board, Region, Shared, Span, Station, View};

use crate::call::{Form, Operands};
use crate::collective::{Collective, Root};
use crate::port::{Port, until};
use crate::signature::Signature;
use crate::site::Site;
use crate::team::Team;

/// Each member reads every other's posts, so larger teams are divided first.
pub(crate) const MAX_MEMBERS: u32 = 32;
/// Bounds the memory of a program that keeps many communicators. The others use messages.
const MAX_BOARDS: u32 = 128;
/// How many steps a member that both posts and reads may post ahead.
const LEAD: usize = 2;

pub(crate) struct SharedBoard {
    board: Board,
    stations: Vec<Shared<Station>>,
    /// Holds partial results. Calls take turns, so one is enough.
    scratch: Region,
    /// The first step that no call has reserved.
    reserved: AtomicU64,
    /// The first step of the call whose turn it is.
    current: AtomicU64,
    /// The signature of the last call. A root reads nothing, so its mistake shows only in the next one.
    previous: AtomicU32,
    site: Arc<Site>,
}

/// The steps that one call has to itself.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    form: Form,
    first: u64,
    scheme: Scheme,
}

impl SharedBoard {
    /// The first rank allocates a board for blocking calls and one for nonblocking ones, and all keep them if all can.
    /// Persistent calls may start in any order, so they use messages.
    pub(crate) async fn negotiate(team: &Team) -> Result<Option<Box<[SharedBoard; 2]>>> {
        let (site, me, size) = (team.site(), team.rank(), team.size());
        if !(2..=MAX_MEMBERS).contains(&size) {
            return Ok(None);
        }
        let made = (me == 0).then(|| site.segment.allocate(2 * Board::bytes(size), size).ok()).flatten();
        let word = Region::copy_of(&made.as_ref().map_or(0, |block| block.offset()).to_ne_bytes()[..]);
        team.perform(Collective::Bcast { data: word.clone().into(), root: Root::Rank(0) }).await?;
        let mut offset = [0; 8];
        word.view().read(0, &mut offset);
        let offset = Some(u64::from_ne_bytes(offset)).filter(|offset| *offset != 0);
        let block = made.or_else(|| site.segment.block(offset?, 2 * Board::bytes(size)).ok());
        let is_agreed = team.vote(block.is_some() && site.boards.load(Relaxed) < MAX_BOARDS).await?;
        Ok(block.filter(|_| is_agreed).map(|block| {
            site.boards.fetch_add(2, Relaxed);
            let (block, half) = (block.into_region(), Board::bytes(size));
            let station = |process: tutti_os::ProcessId| site.segment.station(site.map.local_index(process.rank()));
            Box::new([0, half].map(|start| SharedBoard {
                board: Board::new(block.slice(start, half), size, me),
                stations: team.group().processes().map(station).collect(),
                scratch: Region::scratch(2 * Board::CELL_BYTES),
                reserved: 0.into(),
                current: 0.into(),
                previous: 0.into(),
                site: site.clone(),
            }))
        }))
    }

    /// Gives the call its place on the board, unless messages serve it better.
    #[inline(always)]
    pub(crate) fn reserve(&self, operands: &Operands, form: Form) -> Option<Turn> {
        let (scheme, first) = (scheme(operands, self.stations.len())?, self.reserved.load(Relaxed));
        self.reserved.store(first + scheme.steps as u64, Relaxed);
        Some(Turn { form, first, scheme })
    }

    #[inline(always)]
    fn wake_all(&self) {
        self.stations.iter().for_each(|station| station.bell.ring());
    }
}

impl Drop for SharedBoard {
    fn drop(&mut self) {
        self.site.boards.fetch_sub(1, Relaxed);
    }
}

/// What one member does in each step of a call.
trait Role {
    fn posts(&self) -> bool;
    /// The members whose posts it needs. Its own is left out.
    fn sources(&self) -> Range<u32>;
    fn fill(&self, step: usize, post: Span);
    fn take<'a>(&self, step: usize, post_of: impl Fn(u32) -> View<'a>);
}

/// Plays a role through all steps of a turn.
#[inline(always)]
async fn play(port: Port<'_>, shared: &SharedBoard, Turn { first, scheme, .. }: Turn, role: impl Role) -> Result {
    let (board, me, steps, len) = (&shared.board, port.team.rank(), scheme.steps, scheme.post_len);
    until(|| (shared.current.load(Acquire) == first).then_some(())).await;
    let note = u64::from(shared.previous.load(Relaxed)) << 32 | u64::from(port.signature.0);
    let sources = role.sources();
    let (mut posted, mut taken) = (if role.posts() { 0 } else { steps }, if sources.is_empty() { steps } else { 0 });
    let mut awaited = sources.start;
    let result = until(
        #[inline(always)]
        || loop {
            while posted < steps.min(taken + LEAD)
                && let Some(post) = board.draft(first + posted as u64, len)
            {
                role.fill(posted, post);
                board.post(first + posted as u64, note);
                shared.wake_all();
                posted += 1;
                if sources.is_empty() {
                    board.finish_before(first + posted as u64);
                    port.team.site().engine.note_progress(port.team.context().lane());
                }
            }
            if taken == steps || taken == posted {
                return (posted == steps).then_some(Ok(()));
            }
            let step = first + taken as u64;
            while awaited < sources.end {
                if awaited != me
                    && let (theirs, _) = board.read(awaited, step, len)?
                    && theirs != note
                    && let Err(error) = compare(port, note, theirs, awaited)
                {
                    return Some(Err(error));
                }
                awaited += 1;
            }
            role.take(taken, |member| board.read(member, step, len).expect("it was there a moment ago").1);
            (taken, awaited) = (taken + 1, sources.start);
            board.finish_before(step + 1);
            if steps > 1 || !role.posts() {
                shared.wake_all();
                port.team.site().engine.note_progress(port.team.context().lane());
            }
        },
    )
    .await;
    shared.previous.store(port.signature.0, Relaxed);
    shared.current.store(first + steps as u64, Release); // pairs with the acquire above, in the next call
    result
}

#[cold]
fn compare(port: Port, ours: u64, theirs: u64, peer: u32) -> Result {
    let check =
        |shift: u32| Signature((ours >> shift) as u32).check(Signature((theirs >> shift) as u32), peer, port.team);
    check(32).and_then(|()| check(0))
}
