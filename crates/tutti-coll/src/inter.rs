//! Collectives between the two groups of an intercommunicator: each group works alone, and their first ranks talk.

use std::sync::Arc;

use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::call::{Operands, Parts};
use crate::collective::{Blocks, Collective, Kind, Reduction, Root};
use crate::plan::Planner;
use crate::team::CollectiveGroup;

impl Planner<'_> {
    #[inline(never)]
    pub(crate) fn across(&mut self, local: &Arc<CollectiveGroup>, collective: Collective) {
        let (first, peers) = (self.team.rank() == 0, self.team.peers().size());
        let at_first = |peer: u32, data: &Region| Vec::from_iter(first.then(|| (peer, data.clone().into())));
        let with = |root, data: Option<Buffer>| match root {
            Root::Rank(root) => Vec::from_iter(data.map(|data| (root, data))),
            Root::Here | Root::Beside => Vec::new(),
        };
        match collective {
            Collective::Barrier | Collective::Synchronize => {
                let (ours, theirs) = (Region::copy_of(&[0][..]), Region::scratch(1));
                self.run(Some(local), Operands::barrier());
                self.exchange(None, at_first(0, &ours), at_first(0, &theirs));
                self.run(Some(local), Operands::bcast(theirs, 0));
            }
            Collective::Bcast { root: Root::Beside, .. } | Collective::Reduce(_, Root::Beside) => {}
            Collective::Bcast { data, root: Root::Here } => self.exchange(None, vec![(0, data)], Vec::new()),
            Collective::Bcast { data, root: Root::Rank(root) } => {
                let data = self.output(data);
                self.exchange(None, Vec::new(), at_first(root, &data));
                self.run(Some(local), Operands::bcast(data, 0));
            }
            Collective::Gather { mine, all, root } => {
                let receives = self.blocks(all, Planner::output);
                self.exchange(None, with(root, mine), receives);
            }
            Collective::Scatter { all, mine, root } => {
                let sends = self.blocks(all, Planner::input);
                self.exchange(None, sends, with(root, mine));
            }
            Collective::Allgather { mine, all } => {
                let sends = mine.iter().flat_map(|mine| (0..peers).map(|peer| (peer, mine.clone()))).collect();
                let receives = self.blocks(all, Planner::output);
                self.exchange(None, sends, receives);
            }
            Collective::Alltoall { send, receive } => {
                let sends = send.map(|send| self.blocks(send, Planner::input)).unwrap_or_default();
                let receives = self.blocks(receive, Planner::output);
                self.exchange(None, sends, receives);
            }
            Collective::Reduce(it, Root::Here) => self.exchange(None, Vec::new(), vec![(0, it.receive)]),
            Collective::Reduce(it, Root::Rank(root)) => {
                let sum = self.local_sum(local, &it);
                self.exchange(None, at_first(root, &sum), Vec::new());
            }
            Collective::Allreduce(it) => {
                let (ours, theirs) = (self.local_sum(local, &it), self.output(it.receive));
                self.exchange(None, at_first(0, &ours), at_first(0, &theirs));
                self.run(Some(local), Operands::bcast(theirs, 0));
            }
            Collective::ReduceScatter(it, lens) => {
                let (ours, mine) = (self.local_sum(local, &it), self.output(it.receive));
                let theirs = Region::scratch(ours.len());
                self.exchange(None, at_first(0, &ours), at_first(0, &theirs));
                self.run(Some(local), Operands::new(Kind::Scatterv, theirs, mine, Parts::of(lens.into_iter())));
            }
            Collective::Scan(_) | Collective::Exscan(_) | Collective::Neighbors { .. } => {
                unreachable!("callers refuse these on an intercommunicator")
            }
        }
    }

    /// This group's reduction, which is empty except on its first rank.
    fn local_sum(&mut self, local: &Arc<CollectiveGroup>, reduction: &Reduction) -> Region {
        let send = self.input(reduction.input().clone());
        let sum = Region::scratch(if local.rank() == 0 { send.len() } else { 0 });
        self.run(Some(local), Operands::reduction(Kind::Reduce, send, sum.clone(), reduction.reducer.clone(), 0));
        sum
    }

    /// Each rank of the other group with its block.
    fn blocks(&mut self, blocks: Blocks, pack: fn(&mut Self, Buffer) -> Region) -> Vec<(u32, Buffer)> {
        let peers = self.team.peers().size();
        match blocks {
            Blocks::Listed(blocks) => (0..).zip(blocks).collect(),
            Blocks::Even(all) => {
                let (parts, all) = (Parts::Even(all.len() / peers as usize), pack(self, all));
                (0..peers).map(|peer| (peer, parts.part(&all, peer).into())).collect()
            }
        }
    }
}
