//! The component `sm`: ranks of one host post their data on a shared board, and read what they need of it.

mod brief;
mod patterns;
mod play;
mod sketch;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

pub use brief::Brief;
use patterns::{LONGEST_CHUNK, Member, RESULTS_BYTES, Scheme, scheme};
pub(crate) use play::Play;
use sketch::Sketch;
use tutti_base::Result;
use tutti_mem::{CopyStrategy, Region, Shared};
use tutti_shm::{CollectiveArea, ControlBlock};

use crate::call::{Form, Operands};
use crate::collective::{Collective, Root};
use crate::signature::Signature;
use crate::site::ProcessContext;
use crate::team::CollectiveGroup;
use crate::tree::ReductionTree;

/// Each member reads every other's posts, so larger teams are divided first.
pub(crate) const MAX_MEMBERS: u32 = 32;
/// Bounds the memory of a program that keeps many communicators. The others use messages.
const MAX_BOARDS: u32 = 128;

/// Touching a board's pages for the first time costs about what it saves on so many bytes.
const YOUTH: usize = 16 << 20;

pub(crate) struct SharedBoard {
    board: CollectiveArea,
    stations: Vec<Shared<ControlBlock>>,
    /// Holds partial results. Calls take turns, so one is enough.
    scratch: Region,
    courier: CopyStrategy,
    /// Some member shares its cores, so each step of a call costs a turn of the scheduler.
    is_crowded: bool,
    /// The first step that no call has reserved.
    reserved: AtomicU64,
    /// The first step of the call whose turn it is.
    current: AtomicU64,
    /// The bytes of the calls that it has left to messages only because it is young.
    declined: AtomicUsize,
    /// The signature of the last call. A root reads nothing, so its mistake shows only in the next one.
    previous: AtomicU32,
    process: Arc<ProcessContext>,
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
    pub(crate) async fn negotiate(team: &CollectiveGroup) -> Result<Option<Box<[SharedBoard; 2]>>> {
        let (site, me, size) = (team.process(), team.rank(), team.size());
        if !(2..=MAX_MEMBERS).contains(&size) {
            return Ok(None);
        }
        let made = (me == 0).then(|| site.segment.allocate(2 * CollectiveArea::bytes(size), size).ok()).flatten();
        let word = Region::copy_of(&made.as_ref().map_or(0, |block| block.offset()).to_ne_bytes()[..]);
        team.perform(Collective::Bcast { data: word.clone().into(), root: Root::Rank(0) }).await?;
        let mut offset = [0; 8];
        word.view().read(0, &mut offset);
        let offset = Some(u64::from_ne_bytes(offset)).filter(|offset| *offset != 0);
        let block = made.or_else(|| site.segment.block(offset?, 2 * CollectiveArea::bytes(size)).ok());
        let is_agreed = team.vote(block.is_some() && site.boards.load(Relaxed) < MAX_BOARDS).await?;
        let is_crowded = !team.vote(!site.engine.config().crowded).await?;
        Ok(block.filter(|_| is_agreed).map(|block| {
            site.boards.fetch_add(2, Relaxed);
            let (block, half) = (block.into_region(), CollectiveArea::bytes(size));
            let station = |process: tutti_base::ProcessId| site.segment.station(site.map.local_index(process.rank()));
            Box::new([0, half].map(|start| SharedBoard {
                board: CollectiveArea::new(block.slice(start, half), size, me),
                stations: team.group().processes().map(station).collect(),
                scratch: Region::scratch(RESULTS_BYTES + ReductionTree::partials(size) * LONGEST_CHUNK),
                courier: CopyStrategy::default(),
                is_crowded,
                reserved: 0.into(),
                current: 0.into(),
                declined: 0.into(),
                previous: 0.into(),
                process: site.clone(),
            }))
        }))
    }

    /// Gives the call its place on the board, unless messages serve it better.
    #[inline(always)]
    pub(crate) fn reserve(&self, operands: &Operands, form: Form) -> Option<Turn> {
        let members = self.stations.len();
        let (scheme, first) =
            (scheme(Sketch::of(operands, members as u32), members, self.is_crowded)?, self.reserved.load(Relaxed));
        if scheme.is_optional && self.declined.load(Relaxed) < YOUTH {
            self.declined.fetch_add(scheme.steps * scheme.post_len, Relaxed);
            return None;
        }
        self.reserved.store(first + scheme.span(scheme.steps), Relaxed);
        Some(Turn { form, first, scheme })
    }

    #[inline(always)]
    fn member<'a>(&'a self, it: Sketch<'a>, me: u32, size: u32, scheme: Scheme) -> Member<'a> {
        Member { it, me, size, scheme, scratch: &self.scratch, courier: &self.courier }
    }

    /// What the posts of a call say, the same for all members.
    #[inline(always)]
    fn note(&self, signature: Signature) -> u64 {
        u64::from(self.previous.load(Relaxed)) << 32 | u64::from(signature.0)
    }

    #[inline(always)]
    fn end_turn(&self, signature: Signature, end: u64) {
        self.previous.store(signature.0, Relaxed);
        self.current.store(end, Release); // pairs with the acquire in the next call's `Play::poll`
    }

    #[inline(always)]
    fn wake_all(&self) {
        for station in &self.stations {
            station.bell.ring();
        }
    }
}

/// Explains how a peer's note differs from this member's.
fn compare(ours: u64, theirs: u64, peer: u32, team: &CollectiveGroup) -> Result {
    let check = |shift: u32| Signature((ours >> shift) as u32).check(Signature((theirs >> shift) as u32), peer, team);
    check(32).and_then(|()| check(0))
}

impl Drop for SharedBoard {
    fn drop(&mut self) {
        self.process.boards.fetch_sub(1, Relaxed);
    }
}
