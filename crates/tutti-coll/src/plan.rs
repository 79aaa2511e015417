//! Turns a collective into steps. Scattered data is packed first, so that algorithms see only plain bytes.

use std::sync::Arc;

use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::algorithm::Algorithm;
use crate::call::{Form, Operands, Parts};
use crate::collective::{Blocks, Collective, Kind, Reduction, Root};
use crate::select::{Choice, select};
use crate::sink::Sink;
use crate::site::say;
use crate::team::CollectiveGroup;

pub(crate) struct Planner<'a> {
    pub(crate) team: &'a CollectiveGroup,
    sink: Sink<'a>,
    form: Form,
    /// The copies that bring packed results to the caller's buffers.
    unpacking: Vec<(Region, Buffer)>,
}

impl<'a> Planner<'a> {
    #[inline(always)]
    pub(crate) fn new(team: &'a CollectiveGroup, sink: Sink<'a>, form: Form) -> Planner<'a> {
        Planner { team, sink, form, unpacking: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn plan(mut self, collective: Collective) {
        match (self.team.local(), collective) {
            (Some(local), collective) => self.across(local, collective),
            (None, Collective::Barrier | Collective::Synchronize) => self.run(None, Operands::barrier()),
            (None, Collective::Allreduce(it)) => self.reduction(Kind::Allreduce, it, 0),
            (None, collective) => self.within(collective),
        }
        if !self.unpacking.is_empty() {
            std::mem::take(&mut self.unpacking).into_iter().for_each(|(from, to)| self.copy(from.into(), to));
        }
    }

    #[inline(never)]
    fn within(&mut self, collective: Collective) {
        let (me, size) = (self.team.rank(), self.team.size());
        let rank = |root| if let Root::Rank(rank) = root { rank } else { me };
        match collective {
            Collective::Barrier | Collective::Synchronize => self.run(None, Operands::barrier()),
            Collective::Bcast { data, root } => {
                let data = if rank(root) == me { self.input(data) } else { self.output(data) };
                self.run(None, Operands::bcast(data, rank(root)));
            }
            Collective::Gather { mine, all: Blocks::Even(all), root } => {
                self.gather(Kind::Gather, mine, all, rank(root))
            }
            Collective::Allgather { mine, all: Blocks::Even(all) } => self.gather(Kind::Allgather, mine, all, 0),
            Collective::Scatter { all: Blocks::Even(all), mine, root } => {
                let parts = Parts::Even(if rank(root) == me { all.len() / size as usize } else { length(&mine) });
                let send = self.input(all);
                let receive = mine.map_or_else(|| parts.part(&send, me), |mine| self.output(mine));
                self.run(None, Operands { root: rank(root), ..Operands::new(Kind::Scatter, send, receive, parts) });
            }
            Collective::Gather { mine, all: Blocks::Listed(all), root } => {
                let receives = (0..).zip(all).filter(|(peer, _)| *peer != me || mine.is_some()).collect();
                self.exchange(None, Vec::from_iter(mine.map(|mine| (rank(root), mine))), receives);
            }
            Collective::Scatter { all: Blocks::Listed(all), mine, root } => {
                let sends = (0..).zip(all).filter(|(peer, _)| *peer != me || mine.is_some()).collect();
                self.exchange(None, sends, Vec::from_iter(mine.map(|mine| (rank(root), mine))));
            }
            Collective::Allgather { mine, all: Blocks::Listed(all) } => self.allgatherv(mine, all),
            Collective::Alltoall { send, receive: Blocks::Even(receive) } => {
                let send = match send {
                    Some(Blocks::Even(send)) => self.input(send),
                    _ => self.snapshot(receive.clone()),
                };
                let (parts, receive) = (Parts::Even(receive.len() / size as usize), self.output(receive));
                self.run(None, Operands::new(Kind::Alltoall, send, receive, parts));
            }
            Collective::Alltoall { send, receive: Blocks::Listed(receive) } => {
                let send = match send {
                    Some(Blocks::Listed(send)) => send,
                    _ => receive.iter().map(|block| self.snapshot(block.clone()).into()).collect(),
                };
                // Each rank starts with its right neighbour, so that no rank is everybody's first.
                let [mut sends, mut receives] = [send, receive].map(|blocks| Vec::from_iter((0..).zip(blocks)));
                sends.rotate_left(me as usize + 1);
                receives.rotate_left(me as usize);
                self.exchange(None, sends, receives);
            }
            Collective::Reduce(it, root) => self.reduction(Kind::Reduce, it, rank(root)),
            Collective::Allreduce(it) => self.reduction(Kind::Allreduce, it, 0),
            Collective::Scan(it) => self.reduction(Kind::Scan, it, 0),
            Collective::Exscan(it) => {
                let receive = if me == 0 { Buffer::EMPTY } else { it.receive.clone() };
                self.reduction(Kind::Exscan, Reduction { send: Some(it.input().clone()), receive, ..it }, 0);
            }
            Collective::ReduceScatter(it, lens) => self.reduce_scatter(it, lens),
            Collective::Neighbors { sends, receives } => self.exchange(None, sends, receives),
        }
    }

    #[inline(always)]
    fn reduction(&mut self, kind: Kind, Reduction { send, receive, reducer }: Reduction, root: u32) {
        let send = self.input(send.unwrap_or_else(|| receive.clone()));
        let receive = self.output(receive);
        self.run(None, Operands::reduction(kind, send, receive, reducer, root));
    }

    fn gather(&mut self, kind: Kind, mine: Option<Buffer>, all: Buffer, root: u32) {
        let (me, size) = (self.team.rank(), self.team.size() as usize);
        let parts = Parts::Even(if kind == Kind::Allgather || root == me { all.len() / size } else { length(&mine) });
        let receive = if mine.is_some() { self.output(all) } else { self.update(all) };
        let send = mine.map_or_else(|| parts.part(&receive, me), |mine| self.input(mine));
        self.run(None, Operands { root, ..Operands::new(kind, send, receive, parts) });
    }

    /// Small blocks travel packed together, in few rounds. Large ones go straight to their places.
    fn allgatherv(&mut self, mine: Option<Buffer>, all: Vec<Buffer>) {
        const LARGE_BLOCK: usize = 16 << 10;
        let (me, size, parts) = (self.team.rank(), self.team.size(), Parts::of(all.iter().map(Buffer::len)));
        let own = mine.clone().unwrap_or_else(|| all[me as usize].clone());
        let joined = all.iter().try_fold(Region::EMPTY, |whole, block| whole.join(block.contiguous()?));
        let wanted = (0..).zip(all).filter(|(peer, _)| *peer != me || mine.is_some());
        if parts.start(size) >= LARGE_BLOCK * size as usize {
            let peers = (1..size + u32::from(mine.is_some())).map(|distance| ((me + distance) % size, own.clone()));
            return self.exchange(None, peers.collect(), wanted.collect());
        }
        let receive = joined.unwrap_or_else(|| {
            let packed = Region::scratch(parts.start(size));
            self.unpacking.extend(wanted.map(|(peer, to)| (parts.part(&packed, peer), to)));
            packed
        });
        let send = self.input(own);
        self.run(None, Operands::new(Kind::Allgatherv, send, receive, parts));
    }

    fn reduce_scatter(&mut self, Reduction { send, receive, reducer }: Reduction, lens: Vec<usize>) {
        let len = lens[self.team.rank() as usize];
        let (send, receive) = match send {
            Some(send) => (self.input(send), self.output(receive)),
            None => (self.input(receive.clone()), self.staged_output(receive, len)),
        };
        let parts = Parts::of(lens.iter().copied());
        self.run(None, Operands { parts, ..Operands::reduction(Kind::ReduceScatter, send, receive, reducer, 0) });
    }

    /// Adds the steps of the first component that serves the operands.
    #[inline(never)]
    pub(crate) fn run(&mut self, part: Option<&Arc<CollectiveGroup>>, operands: Operands) {
        let team = part.map_or(self.team, |part| part);
        let choice = select(team, &operands, self.form);
        if team.process().settings().coll_base_verbose > 0 && team.rank() == 0 {
            announce(team, &operands, &choice);
        }
        match choice {
            Choice::Hierarchy(hierarchy) => hierarchy.plan(self, operands),
            Choice::Algorithm(_, Algorithm::ViaFirstRank) => self.via_first_rank(part, operands),
            Choice::Algorithm(_, algorithm) => self.sink.run(team, part, algorithm, operands),
        }
    }

    /// Reduces at rank 0, and hands the result out from there.
    #[inline(never)]
    fn via_first_rank(&mut self, part: Option<&Arc<CollectiveGroup>>, operands: Operands) {
        let Operands { kind, send, receive, parts, .. } = operands.clone();
        let me = part.map_or(self.team, |part| part).rank();
        let sum = Region::scratch(if me == 0 { send.len() } else { 0 });
        self.run(part, Operands::reduction(Kind::Reduce, send, sum.clone(), operands.reducer().clone(), 0));
        match kind {
            Kind::ReduceScatter => self.run(part, Operands::new(Kind::Scatterv, sum, receive, parts)),
            _ => {
                self.copy(sum.into(), receive.clone().into());
                self.run(part, Operands::bcast(receive, 0));
            }
        }
    }

    /// Moves one rank's data to another.
    pub(crate) fn forward(&mut self, part: Option<&Arc<CollectiveGroup>>, from: (u32, Region), to: (u32, Region)) {
        let me = part.map_or(self.team, |part| part).rank();
        let (sends, receives) =
            ((me == from.0).then(|| (to.0, from.1.into())), (me == to.0).then(|| (from.0, to.1.into())));
        self.exchange(part, Vec::from_iter(sends), Vec::from_iter(receives));
    }

    /// Both sides know which messages are empty, so those are left out.
    pub(crate) fn exchange(
        &mut self,
        part: Option<&Arc<CollectiveGroup>>,
        mut sends: Vec<(u32, Buffer)>,
        mut receives: Vec<(u32, Buffer)>,
    ) {
        sends.retain(|(_, data)| !data.is_empty());
        receives.retain(|(_, data)| !data.is_empty());
        self.sink.exchange(part.map_or(self.team, |part| part), part, sends, receives);
    }

    pub(crate) fn copy(&mut self, from: Buffer, to: Buffer) {
        self.sink.copy(from, to);
    }

    /// The packed form of a buffer that is read.
    #[inline(always)]
    pub(crate) fn input(&mut self, buffer: Buffer) -> Region {
        buffer.into_contiguous().unwrap_or_else(|buffer| self.snapshot(buffer))
    }

    /// The packed form of a buffer that is written.
    #[inline(always)]
    pub(crate) fn output(&mut self, buffer: Buffer) -> Region {
        buffer.into_contiguous().unwrap_or_else(|buffer| self.staged_output(buffer.clone(), buffer.len()))
    }

    /// The packed form of a buffer that is read and written.
    fn update(&mut self, buffer: Buffer) -> Region {
        buffer.into_contiguous().unwrap_or_else(|buffer| {
            let packed = self.snapshot(buffer.clone());
            self.unpacking.push((packed.clone(), buffer));
            packed
        })
    }

    #[inline(never)]
    fn snapshot(&mut self, from: Buffer) -> Region {
        let packed = Region::scratch(from.len());
        self.copy(from, packed.clone().into());
        packed
    }

    #[inline(never)]
    fn staged_output(&mut self, to: Buffer, len: usize) -> Region {
        let packed = Region::scratch(len);
        self.unpacking.push((packed.clone(), to));
        packed
    }
}

fn length(buffer: &Option<Buffer>) -> usize {
    buffer.as_ref().map_or(0, Buffer::len)
}

#[cold]
fn announce(team: &CollectiveGroup, operands: &Operands, choice: &Choice) {
    let (name, len, size) = (Kind::name(operands.kind as u32), operands.parts.len(0..1), team.size());
    say(&format!("{name} of {len} bytes on {size} ranks: {choice}"));
}
