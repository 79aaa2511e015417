//! A blocking call of one step, played straight through. Others may meet it with a [`super::Play`] of the same call.

use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Result;

use super::SharedBoard;
use super::patterns::{Role, Scheme, Source, brief_scheme};
use super::sketch::Sketch;
use crate::call::Form;
use crate::collective::{Collective, Kind};
use crate::signature::Signature;
use crate::sink::Wait;
use crate::team::CollectiveGroup;

/// A call that may take the short way.
pub struct Brief<'a> {
    team: &'a CollectiveGroup,
    sketch: Sketch<'a>,
    scheme: Scheme,
    signature: Signature,
}

impl<'a> Brief<'a> {
    /// Right after `collective` is made, this boils down to the code for its one kind of call.
    #[inline(always)]
    pub fn new(team: &'a CollectiveGroup, collective: &'a Collective) -> Option<Brief<'a>> {
        let sketch = Sketch::unplanned(collective, team.rank(), team.size()).filter(|_| !team.is_inter())?;
        let scheme = brief_scheme(sketch, team.size() as usize)?;
        Some(Brief { team, sketch, scheme, signature: Signature::of(collective, team) })
    }

    /// As [`CollectiveGroup::execute`]. Gives `None`, having done nothing, if there is no board to use or no room on it.
    #[inline(always)]
    pub fn play(self, wait: Wait) -> Option<Result> {
        let (Sketch { send, receive, .. }, team) = (self.sketch, self.team);
        match team.boards.get() {
            _ if !team.process().board_comes_first => None,
            Some(boards) => boards[Form::Blocking as usize].play_briefly(self, wait),
            // A process that is alone gets what it gives.
            None if team.size() == 1 && send.len() == receive.len() => {
                if send.as_ptr() != receive.view().as_ptr() {
                    receive.copy_from(send);
                }
                Some(Ok(()))
            }
            None => None,
        }
    }
}

impl SharedBoard {
    #[inline(always)]
    fn play_briefly(&self, Brief { team, sketch, scheme, signature }: Brief, wait: Wait) -> Option<Result> {
        let (board, step, me) = (&self.board, self.reserved.load(Relaxed), team.rank());
        let member = self.member(sketch, me, team.size(), scheme);
        (self.current.load(Relaxed) == step).then_some(())?;
        let len = member.scheme.post_len;
        let draft = if member.posts() { Some(board.draft(step, len)?) } else { None };
        let note = self.note(signature);
        if let Some(draft) = draft {
            member.fill(0, draft);
            board.post(step, len, note, None);
            self.wake_all();
        }
        self.reserved.store(step + 1, Relaxed);
        team.next_tag(Form::Blocking);
        for source in member.sources().filter(|source| *source != me) {
            let polls = self.process.engine.eager_polls(|| self.stations[source as usize].is_running());
            let theirs = (0..polls).find_map(|_| board.read(source, step, 0));
            if theirs.is_none_or(|(theirs, _)| theirs != note)
                && let Err(error) = self.await_post(team, source, step, note, wait)
            {
                self.end_turn(signature, step + 1);
                return Some(Err(error));
            }
        }
        if !member.sources().is_empty() {
            member.take(
                0,
                #[inline(always)]
                |source| Source::Post(board.data(source, step, len)),
            );
        }
        board.finish_before(step + 1);
        self.end_turn(signature, step + 1);
        // A program that times itself starts the first rank's clock here, which must not be after the others have
        // had the cores for a while.
        let first_leaves_first = sketch.kind == Kind::Barrier && self.is_crowded;
        if !member.posts() || first_leaves_first && me == 0 {
            self.wake_all();
        }
        self.process.engine.note_progress(team.context().lane());
        Some(if first_leaves_first && me > 0 { self.await_first(step, wait) } else { Ok(()) })
    }

    #[inline(never)]
    fn await_first(&self, step: u64, wait: Wait) -> Result {
        let polls = self.process.engine.eager_polls(|| self.stations[0].is_running());
        let mut poll = || self.board.has_finished(0, step).then_some(Ok(()));
        (0..polls).find_map(|_| poll()).unwrap_or_else(|| wait(&mut poll))
    }

    #[inline(never)]
    fn await_post(&self, team: &CollectiveGroup, source: u32, step: u64, note: u64, wait: Wait) -> Result {
        wait(&mut || self.board.read(source, step, 0).map(|(theirs, _)| super::compare(note, theirs, source, team)))
    }
}
