//! Reads and writes. Each gives the number of bytes of the program's buffer that it has moved.

use std::sync::atomic::Ordering::Relaxed;

use tutti_core::{Outcome, Request, post};
use tutti_datatype::{Buffer, Datatype, Op};
use tutti_error::{Result, ensure};

use crate::aggregate::write_together;
use crate::{File, View};

pub struct Data {
    pub buffer: Buffer,
    pub datatype: Datatype,
    /// What a [`crate::Conversion`] needs to know the buffer and the type by.
    pub names: [usize; 2],
}

/// Where in the view an access starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    At(u64),
    Own,
    Shared,
    /// At the shared pointer, with all ranks in rank order.
    Ordered,
}

impl File {
    /// The offset in etypes. The pointer that gives it moves past the data.
    fn claim(&self, position: Position, data: &Data, view: &View, writing: bool) -> Result<u64> {
        self.check_direction(writing)?;
        let len = view.representation.len_of(data)?;
        ensure!(len.is_multiple_of(view.unit), Type, "the data has {len} bytes, which is no whole number of etypes");
        let (count, team) = ((len / view.unit) as u64, self.comm.team());
        match position {
            Position::At(offset) => self.check_random_access().map(|()| offset),
            Position::Own => self.check_random_access().map(|()| self.pointer.fetch_add(count, Relaxed)),
            Position::Shared => self.update_shared(Op::Sum, count),
            Position::Ordered => {
                let counts = self.comm.block_on(post::allgather(team, [count]))?;
                let before = |rank: u32| counts[..rank as usize].as_flattened().iter().sum::<u64>();
                let first = if team.rank() == 0 { self.update_shared(Op::Sum, before(team.size())) } else { Ok(0) };
                let first = self.comm.block_on(post::share(team, 0, first.map(|first| post::to_bytes(&[first]))))?;
                Ok(post::to_words(&first)[0] + before(team.rank()))
            }
        }
    }

    fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_atomic() { self.exclusively(|_| work()) } else { work() }
    }

    /// It serves collective calls too: ranks that read through the gaps need no exchange.
    pub fn read(&self, position: Position, data: &Data) -> Result<usize> {
        let view = self.view();
        let offset = self.claim(position, data, &view, false)?;
        view.representation.decode(data, |into| {
            let len = self.atomically(|| self.disk.read(view.runs(offset, into.len())?, into))?;
            if position == Position::Own {
                self.pointer.fetch_sub(((into.len() - len) / view.unit) as u64, Relaxed);
            }
            Ok(len)
        })
    }

    pub fn write(&self, position: Position, data: &Data) -> Result<usize> {
        let view = self.view();
        let (offset, bytes) = (self.claim(position, data, &view, true)?, view.representation.encode(data)?);
        self.atomically(|| self.disk.write(view.runs(offset, bytes.len())?, bytes.view())).map(|()| data.buffer.len())
    }

    /// A collective write.
    pub fn start_write_all(&self, position: Position, data: &Data) -> Result<Request> {
        let (view, outcome) = (self.view(), Outcome { len: data.buffer.len(), ..Outcome::default() });
        if self.is_atomic() || self.comm.size() == 1 {
            return self.write(position, data).map(|_| Request::done(outcome));
        }
        let (offset, bytes) = (self.claim(position, data, &view, true)?, view.representation.encode(data)?);
        let (runs, disk) = (view.runs(offset, bytes.len())?, self.disk.clone());
        // Several may be under way, so each has a context of its own.
        let team = self.comm.team().duplicate(self.comm.next_context().on_lane(self.comm.team().context().lane()));
        Ok(self.comm.start(false, async move { write_together(&team, &disk, runs, &bytes).await.map(|()| outcome) }))
    }
}
