//! Collectives between the two groups of an intercommunicator: each group works alone, and their first ranks talk.

use tutti_base::Result;
use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::args::{Blocks, Collective, Kind, Reduction, Root};
use crate::exchange::Exchange;
use crate::operands::{NOTHING, Operands, Parts, starts};
use crate::port::{self, Port, Task, send_receive};
use crate::stage::Unpacking;

struct Inter<P> {
    /// Its ranks are those of the other group.
    remote: P,
    remote_size: u32,
    local: P,
    unpacking: Unpacking,
}

#[inline(never)]
pub(crate) fn start<'a, P: Port + 'a>(remote: P, remote_size: u32, local: P, collective: &'a Collective) -> Task<'a> {
    Box::pin(async move {
        let mut inter = Inter { remote, remote_size, local, unpacking: Unpacking::default() };
        inter.run(collective).await?;
        inter.unpacking.run();
        Ok(())
    })
}

impl<P: Port> Inter<P> {
    async fn run(&mut self, collective: &Collective) -> Result {
        let is_first = self.local.rank() == 0;
        match collective {
            Collective::Barrier | Collective::Synchronize(_) => {
                self.local.run(Operands::barrier()).await?;
                self.swap_at_first(&NOTHING, &NOTHING).await?;
                self.local.run(Operands::bcast(&NOTHING)).await
            }
            Collective::Bcast { root: Root::Beside, .. } | Collective::Reduce(_, Root::Beside) => Ok(()),
            Collective::Bcast { data, root: Root::Here } => port::finish(self.remote.start_send(0, data)?).await,
            Collective::Bcast { data, root: Root::Rank(root) } => {
                let data = self.unpacking.output(data);
                if is_first {
                    port::receive(self.remote, *root, &data).await?;
                }
                self.local.run(Operands::bcast(&data)).await
            }
            Collective::Reduce(call, Root::Here) => self.remote.start_receive(0, call.receive.clone()).await,
            Collective::Reduce(call, Root::Rank(root)) => {
                let sum = self.local_sum(call).await?;
                if is_first { port::send(self.remote, *root, &sum).await } else { Ok(()) }
            }
            Collective::Allreduce(call) => {
                let ours = self.local_sum(call).await?;
                let theirs = self.unpacking.output(&call.receive);
                self.swap_at_first(&ours, &theirs).await?;
                self.local.run(Operands::bcast(&theirs)).await
            }
            Collective::ReduceScatter(call, lens) => {
                let ours = self.local_sum(call).await?;
                let theirs = self.local.scratch(ours.len());
                self.swap_at_first(&ours, &theirs).await?;
                let mine = self.unpacking.output(&call.receive);
                let starts = starts(lens.iter().copied());
                self.local.run(Operands::new(Kind::Scatter, &theirs, &mine, Parts::of(&starts))).await
            }
            _ => self.exchange_blocks(collective)?.finish().await,
        }
    }

    fn exchange_blocks(&mut self, collective: &Collective) -> Result<Exchange<P>> {
        let with_root = |root: &Root, block: &Option<Buffer>| match (root, block) {
            (Root::Rank(root), Some(block)) => vec![(*root, block.clone())],
            _ => Vec::new(),
        };
        let (sends, receives) = match collective {
            Collective::Gather { mine, all, root } => (with_root(root, mine), self.outputs(all)),
            Collective::Scatter { all, mine, root } => (self.inputs(all), with_root(root, mine)),
            Collective::Allgather { mine: Some(mine), all } => {
                ((0..self.remote_size).map(|rank| (rank, mine.clone())).collect(), self.outputs(all))
            }
            Collective::Alltoall { send: Some(send), receive } => (self.inputs(send), self.outputs(receive)),
            _ => unreachable!("callers refuse the others on an intercommunicator"),
        };
        let mut exchange = Exchange::new(self.remote);
        for (to, data) in sends {
            exchange.send_unless_empty(to, &data)?;
        }
        for (from, into) in receives {
            exchange.receive_unless_empty(from, &into);
        }
        Ok(exchange)
    }

    async fn swap_at_first(&self, ours: &Region, theirs: &Region) -> Result {
        if self.local.rank() == 0 { send_receive(self.remote, 0, ours, 0, theirs).await } else { Ok(()) }
    }

    /// This group's reduction, which is empty except on its first rank.
    async fn local_sum(&self, call: &Reduction) -> Result<Region> {
        let send = call.input().packed();
        let sum = self.local.scratch(if self.local.rank() == 0 { send.len() } else { 0 });
        self.local.run(Operands::reduction(Kind::Reduce, &send, &sum, &call.reducer)).await?;
        Ok(sum)
    }

    fn inputs(&self, blocks: &Blocks) -> Vec<(u32, Buffer)> {
        by_rank(blocks, self.remote_size, Buffer::packed)
    }

    fn outputs(&mut self, blocks: &Blocks) -> Vec<(u32, Buffer)> {
        by_rank(blocks, self.remote_size, |all| self.unpacking.output(all))
    }
}

fn by_rank(blocks: &Blocks, ranks: u32, pack: impl FnOnce(&Buffer) -> Region) -> Vec<(u32, Buffer)> {
    match blocks {
        Blocks::Listed(blocks) => (0..).zip(blocks.iter().cloned()).collect(),
        Blocks::Even(all) => {
            let parts = Parts::Even(all.len() / ranks as usize);
            let all = pack(all);
            (0..ranks).map(|rank| (rank, parts.part(&all, rank).into())).collect()
        }
    }
}
