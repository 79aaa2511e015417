//! Reads and writes. Each gives the number of bytes of the program's buffer that it has moved.

use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure};
use tutti_core::{CollectiveGroup, Outcome, Request, internal_messages};
use tutti_datatype::Op;
use tutti_mem::Region;

use crate::file::{File, all_succeed};
use crate::mode::Direction;
use crate::representation::Data;
use crate::run::Run;
use crate::storage::Storage;
use crate::two_phase::{self, Plan};
use crate::view::View;

/// Where in the view an access starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// At an explicit offset, in etypes.
    At(u64),
    /// At the individual file pointer.
    Individual,
    /// At the shared file pointer.
    Shared,
    /// At the shared file pointer, with all ranks in rank order. This makes the access collective.
    Ordered,
}

impl File {
    /// It serves collective reads too: each rank sieves out its own data.
    pub fn read(&self, position: Position, data: &Data) -> Result<usize> {
        let view = self.view();
        let offset = self.claim(position, self.count_etypes(&view, data, Direction::Read))?;
        let len = view.representation.decode(data, |into| {
            let runs = view.runs(offset, into.len())?;
            let found = self.atomically(|| self.storage.read(runs, into))?;
            if position == Position::Individual {
                // The pointer stops at the end of the file.
                self.pointer.fetch_sub(((into.len() - found) / view.etype_size) as u64, Relaxed);
            }
            Ok(found)
        })?;
        data.buffer.device_status().map(|()| len)
    }

    /// An independent write.
    pub fn write(&self, position: Position, data: &Data) -> Result<usize> {
        let (runs, bytes) = self.prepare_write(position, data)?;
        self.atomically(|| self.storage.write(runs, bytes.view()))?;
        Ok(data.buffer.len())
    }

    /// A collective write. If it fails on one rank, it fails on all.
    pub fn start_write_all(&self, position: Position, data: &Data) -> Result<Request> {
        let outcome = Outcome { len: data.buffer.len(), ..Outcome::default() };
        if self.comm.size() == 1 {
            self.write(position, data)?;
            return Ok(Request::done(outcome));
        }
        // Ranks in order do not interleave, so aggregation could only spare a server many short writes.
        if position == Position::Ordered && self.plan.lock().geometry.remote_unit().is_none() {
            all_succeed(&self.comm, self.write(position, data))?;
            return Ok(Request::done(outcome));
        }
        // Several may be under way, so each has a context of its own.
        let context = self.comm.next_context().on_lane(self.comm.context().lane());
        let group = self.comm.collectives().duplicate(context);
        if self.is_atomic() {
            // Aggregators would split the write of one rank into several.
            let written = self.write(position, data).map(|_| outcome);
            return Ok(self.comm.start(false, async move { internal_messages::all_succeed(&group, written).await }));
        }
        let prepared = self.prepare_write(position, data);
        let storage = self.storage.clone();
        let plan = self.plan.lock().clone();
        Ok(self.comm.start(false, async move {
            let written = match prepared {
                Ok((runs, bytes)) => write_collectively(&group, &plan, &storage, runs, &bytes).await,
                // The others need this rank all the same, at least as an aggregator.
                Err(error) => write_collectively(&group, &plan, &storage, std::iter::empty(), &Region::EMPTY)
                    .await
                    .and(Err(error)),
            };
            internal_messages::all_succeed(&group, written.map(|()| outcome)).await
        }))
    }

    /// Gives the runs of the file and the bytes for them.
    fn prepare_write(
        &self,
        position: Position,
        data: &Data,
    ) -> Result<(impl Iterator<Item = Run> + Clone + use<>, Region)> {
        let view = self.view();
        let offset = self.claim(position, self.count_etypes(&view, data, Direction::Write))?;
        let bytes = view.representation.encode(data)?;
        data.buffer.device_status()?;
        Ok((view.runs(offset, bytes.len())?, bytes))
    }

    /// Checks an access, and gives its length.
    fn count_etypes(&self, view: &View, data: &Data, direction: Direction) -> Result<u64> {
        self.mode.check_allows(direction)?;
        let len = view.representation.len_in_file(data)?;
        ensure!(
            len.is_multiple_of(view.etype_size),
            Type,
            "the data has {len} bytes, which is no whole number of etypes"
        );
        Ok((len / view.etype_size) as u64)
    }

    /// Gives the offset of an access of `count` etypes, and moves its file pointer past it.
    fn claim(&self, position: Position, count: Result<u64>) -> Result<u64> {
        match position {
            Position::At(offset) => count.and(self.mode.check_random_access()).and(Ok(offset)),
            Position::Individual => {
                self.mode.check_random_access()?;
                Ok(self.pointer.fetch_add(count?, Relaxed))
            }
            Position::Shared => self.shared.advance_pointer(count?),
            Position::Ordered => {
                // A rank whose arguments are wrong must not leave the others waiting.
                let offset = self.claim_in_rank_order(*count.as_ref().unwrap_or(&0));
                count.and(offset)
            }
        }
    }

    fn claim_in_rank_order(&self, count: u64) -> Result<u64> {
        let group = self.comm.collectives();
        let counts = self.comm.block_on(internal_messages::allgather(group, [count]))?;
        let sum_before = |rank: u32| counts[..rank as usize].as_flattened().iter().sum::<u64>();
        let start = if group.rank() == 0 { self.shared.advance_pointer(sum_before(group.size())) } else { Ok(0) };
        let mine = [*start.as_ref().unwrap_or(&0), start.is_err().into()];
        let [agreed_start, has_failed] = self.comm.block_on(internal_messages::allreduce(group, Op::Max, mine))?;
        start?;
        ensure!(has_failed == 0, Io, "rank 0 cannot move the shared file pointer");
        Ok(agreed_start + sum_before(group.rank()))
    }
}

/// Gives only this rank's own errors.
async fn write_collectively(
    group: &CollectiveGroup,
    plan: &Plan,
    storage: &Storage,
    runs: impl Iterator<Item = Run> + Clone,
    bytes: &Region,
) -> Result {
    let Some(survey) = two_phase::survey(group, plan, runs.clone(), bytes.len()).await? else {
        return storage.write(runs, bytes.view());
    };
    two_phase::write(group, plan, survey, runs, bytes, |runs, data| storage.write(runs.iter().copied(), data)).await
}
