//! One member's way through the steps of a call.
//!
//! A member whose data is in its heap lends it: it posts only the address, and stays until all have read from there.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::atomic::Ordering::Acquire;

use tutti_base::{Result, error};
use tutti_mem::Region;
use tutti_shm::CollectiveArea;

use super::patterns::{LEAD, Member, Role, SHORTEST_CHUNK, Sliced, Source, WORTH_A_TURN};
use super::sketch::Sketch;
use super::{SharedBoard, Turn, compare};
use crate::call::Operands;
use crate::collective::Kind;
use crate::port::Port;

pub(crate) struct Play<'a> {
    port: Port<'a>,
    shared: &'a SharedBoard,
    member: Member<'a>,
    first: u64,
    sources: Range<u32>,
    /// How many steps it has posted and read.
    posted: usize,
    taken: usize,
    /// The first source whose post it has not seen in this step.
    awaited: u32,
    lead: usize,
    lent: Option<NonZeroU64>,
    /// The send buffers that others have lent, by member. It is empty if none has.
    borrowed: Vec<Option<Region>>,
}

impl<'a> Play<'a> {
    #[inline(always)]
    pub(crate) fn new(port: Port<'a>, Turn { form, first, scheme }: Turn, it: &'a Operands) -> Play<'a> {
        let shared = &port.team.boards.get().expect("the turn is on one of them")[form as usize];
        let ((me, size), config) = (port.place(), shared.process.engine.config());
        let member = shared.member(Sketch::of(it, size), me, size, scheme);
        let (sources, posts) = (member.sources(), member.posts());
        // A lender waits for its readers, which takes long where they need its core.
        let is_worth_waiting = !shared.is_crowded || scheme.steps * scheme.post_len >= WORTH_A_TURN;
        let lent = (posts && is_worth_waiting && member.may_lend()).then(|| config.heap.lend(member.it.send)).flatten();
        let [posted, taken] = [!posts, sources.is_empty()].map(|is_spared| if is_spared { scheme.steps } else { 0 });
        // Where ranks share cores, each does all that it can before it gives up its own.
        let lead = if shared.is_crowded && !scheme.sliced { CollectiveArea::DEPTH as usize } else { LEAD };
        Play {
            lead,
            port,
            shared,
            member,
            first,
            awaited: sources.start,
            sources,
            posted,
            taken,
            lent,
            borrowed: Vec::new(),
        }
    }

    #[inline(never)]
    pub(crate) fn poll(&mut self) -> Option<Result> {
        let (shared, member) = (self.shared, self.member);
        (shared.current.load(Acquire) == self.first).then_some(())?;
        let result = if member.scheme.sliced { self.advance_sliced() } else { self.advance(&member) }?;
        let end = self.step(member.scheme.steps);
        if result.is_ok() && self.lent.is_some() {
            shared.board.all_finished_before(end).then_some(())?;
            self.lent = None;
        }
        shared.end_turn(self.port.label.signature, end);
        Some(result)
    }

    #[inline(never)]
    fn advance_sliced(&mut self) -> Option<Result> {
        self.advance(&Sliced(self.member))
    }

    #[inline(always)]
    fn advance(&mut self, role: &impl Role) -> Option<Result> {
        let (board, steps, len) = (&self.shared.board, self.member.scheme.steps, self.member.scheme.post_len);
        let note = self.shared.note(self.port.label.signature);
        loop {
            while self.posted < steps.min(self.taken + self.lead)
                && let Some(post) = board.draft(self.step(self.posted), len)
            {
                if self.lent.is_none() {
                    role.fill(self.posted, post);
                }
                board.post(self.step(self.posted), len, note, self.lent);
                self.posted += 1;
                if self.sources.is_empty() {
                    board.finish_before(self.step(self.posted));
                    self.note_progress();
                }
                self.shared.wake_all();
            }
            if self.taken == steps || self.taken == self.posted {
                return (self.posted == steps).then_some(Ok(()));
            }
            let step = self.step(self.taken);
            while self.awaited < self.sources.end {
                if self.awaited != self.member.me
                    && let (theirs, address) = board.read(self.awaited, step, len)?
                    && (theirs != note || address.is_some() && self.taken == 0)
                    && let Err(error) = self.examine(note, theirs, address)
                {
                    return Some(Err(error));
                }
                self.awaited += 1;
            }
            role.take(
                self.taken,
                #[inline(always)]
                |member| match self.borrowed.get(member as usize) {
                    Some(Some(buffer)) => Source::Buffer(buffer.view()),
                    _ => Source::Post(board.data(member, step, len)),
                },
            );
            self.awaited = self.sources.start;
            // A lender gives up only for a fault, which ends this call too once it is known here.
            (0..).zip(&self.borrowed).all(|(member, it)| it.is_none() || board.stands(member, step)).then_some(())?;
            self.taken += 1;
            board.finish_before(self.step(self.taken));
            if len >= SHORTEST_CHUNK || !self.member.posts() || self.member.it.kind == Kind::Barrier {
                self.shared.wake_all();
                self.note_progress();
            }
        }
    }

    /// The board's number for a step of this call.
    #[inline(always)]
    fn step(&self, index: usize) -> u64 {
        self.first + self.member.scheme.span(index)
    }

    #[inline(always)]
    fn note_progress(&self) {
        self.shared.process.engine.note_progress(self.port.team.context().lane());
    }

    /// Looks into a post that is not plainly the same as this member's.
    #[inline(never)]
    fn examine(&mut self, ours: u64, theirs: u64, address: Option<NonZeroU64>) -> Result {
        let peer = self.awaited;
        compare(ours, theirs, peer, self.port.team)?;
        let Some(address) = address else { return Ok(()) };
        let (heap, station) = (&self.shared.process.engine.config().heap, &self.shared.stations[peer as usize]);
        let buffer = heap.borrow(station, address, self.member.send_len(peer));
        let buffer =
            buffer.ok_or_else(|| error!(NoMem, "cannot map the buffer of rank {peer}; try --mca mpool ^shared"))?;
        self.borrowed.resize(self.member.size as usize, None);
        self.borrowed[peer as usize] = Some(buffer);
        Ok(())
    }
}

impl Drop for Play<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.lent.is_some() && self.posted > 0 {
            self.shared.board.retract();
        }
    }
}
