//! Collectives under `--check`: what each member gives and expects, and which memory it uses.

use std::ops::Range;
use std::sync::Arc;

use tutti_base::Result;
use tutti_check::collective::{Argument, Block, Call};
use tutti_check::{Claims, Role, Signature, Site, Snapshot, ordering};
use tutti_coll::{Blocks, Collective, Form, Root};
use tutti_datatype::Buffer;
use tutti_engine::Outcome;

use super::comparison::Comparison;
use crate::check_state::Shadow;
use crate::comm::request::{CustomOperation, Request};
use crate::comm::state::{Comm, Concern};

impl Comm {
    /// Waits until all members have entered a blocking collective. The result must live for the rest of the call.
    #[cold]
    pub(crate) fn check_collective(&self, collective: &Collective) -> Option<Box<BlockingCheck<'_>>> {
        if self.is_serving() {
            return None;
        }
        let mut claims = Claims::new(Site::here());
        self.for_each_buffer(&mut collective.clone(), &mut |buffer, role, unused| {
            _ = claims.add_except(buffer, role, unused)
        });
        let comparison = self.compare_collective(&claims.site, collective, Form::Blocking);
        let comparison = comparison.filter(|_| may_return_early(collective));
        Some(Box::new(BlockingCheck { comm: self, comparison, _claims: claims }))
    }

    /// The call that makes a persistent collective may wait for all members too.
    #[cold]
    pub(crate) fn check_persistent_collective(&self, collective: &Collective) {
        if let Some(mut comparison) = self.compare_collective(&Site::here(), collective, Form::Persistent) {
            comparison.report_early_return(self);
        }
    }

    fn compare_collective(&self, site: &Arc<Site>, collective: &Collective, form: Form) -> Option<Comparison> {
        let Some(shadow) = self.shadow() else {
            ordering::note_communication();
            return None;
        };
        Some(self.compare_call(shadow, site, self.summarize(shadow, collective, form), || {
            self.describe_collective(collective)
        }))
    }

    /// Starts a nonblocking or persistent collective, on stand-ins for its buffers.
    #[cold]
    pub(crate) fn start_checked_collective(
        self: &Arc<Self>,
        mut collective: Collective,
        call: tutti_coll::Call,
        form: Form,
    ) -> Result<Request> {
        if self.is_serving() {
            return self.start_call(call, collective);
        }
        let mut claims = Claims::new(Site::here());
        let shadow = self.shadow().filter(|_| form == Form::Immediate);
        let comparison =
            shadow.map(|shadow| self.start_comparison(shadow, &claims.site, self.summarize(shadow, &collective, form)));
        let may_return_early = may_return_early(&collective);
        let mut snapshots = Vec::new();
        self.for_each_buffer(&mut collective, &mut |buffer, role, unused| {
            if claims.add_except(buffer, role, unused.clone()) {
                let mut snapshot = Snapshot::new(buffer, role).except(unused);
                *buffer = snapshot.stand_in();
                snapshots.push(snapshot);
            }
        });
        ordering::note_release();
        let request = self.start_call(call, collective)?;
        let comm = self.clone();
        Ok(Request::custom(
            self,
            CheckedCollective { request, comm, call, claims, snapshots, comparison, may_return_early },
        ))
    }

    fn is_root(&self, root: Root) -> bool {
        root == Root::Here || !self.is_inter() && root == Root::Rank(self.rank())
    }

    /// Visits each buffer, with the packed bytes of it that the call leaves alone.
    fn for_each_buffer(&self, collective: &mut Collective, visit: &mut dyn FnMut(&mut Buffer, Role, Range<usize>)) {
        let own = self.rank() as usize;
        let is_gather = matches!(collective, Collective::Gather { .. });
        let mut visit_blocks = |blocks: &mut Blocks, mine: Option<&mut Buffer>, is_written: bool, skips_own: bool| {
            let (role, own_role) = if is_written { (Role::Receive, Role::Send) } else { (Role::Send, Role::Receive) };
            match blocks {
                Blocks::Even(all) => {
                    let len = if skips_own { all.len() / self.size() as usize } else { 0 };
                    visit(all, role, own * len..(own + 1) * len);
                }
                Blocks::Listed(blocks) => {
                    for (index, block) in blocks.iter_mut().enumerate().filter(|(index, _)| !skips_own || *index != own)
                    {
                        visit(block, if is_written { Role::ReceiveBlock(index) } else { Role::SendBlock(index) }, 0..0);
                    }
                }
            }
            if let Some(mine) = mine {
                visit(mine, own_role, 0..0);
            }
        };
        match collective {
            Collective::Barrier | Collective::Synchronize(_) => {}
            Collective::Gather { mine, all, .. } | Collective::Scatter { all, mine, .. } => {
                let is_in_place = mine.is_none() && !self.is_inter();
                visit_blocks(all, mine.as_mut(), is_gather, is_in_place);
            }
            Collective::Allgather { mine, all } => {
                let is_in_place = mine.is_none();
                visit_blocks(all, mine.as_mut(), true, is_in_place);
            }
            Collective::Alltoall { send, receive } => {
                if let Some(send) = send {
                    visit_blocks(send, None, false, false);
                }
                visit_blocks(receive, None, true, false);
            }
            Collective::Bcast { data, root } => {
                visit(data, if self.is_root(*root) { Role::Send } else { Role::Receive }, 0..0)
            }
            Collective::Reduce(reduction, _)
            | Collective::Allreduce(reduction)
            | Collective::Scan(reduction)
            | Collective::Exscan(reduction)
            | Collective::ReduceScatter(reduction, _) => {
                if let Some(send) = &mut reduction.send {
                    visit(send, Role::Send, 0..0);
                }
                visit(&mut reduction.receive, Role::Receive, 0..0);
            }
            Collective::Neighbors { sends, receives } => {
                for (index, (_, block)) in sends.iter_mut().enumerate() {
                    visit(block, Role::SendBlock(index), 0..0);
                }
                for (index, (_, block)) in receives.iter_mut().enumerate() {
                    visit(block, Role::ReceiveBlock(index), 0..0);
                }
            }
        }
    }

    /// The call as blocks between pairs of ranks, whatever way its data really takes.
    fn summarize(&self, shadow: &Shadow, collective: &Collective, form: Form) -> Call {
        let mut call = Call { name: form.name_of(collective.name()), ..Call::default() };
        let peers = self.peers().size();
        let whole = |peer: u32, buffer: &Buffer| block(shadow.first_peer + peer, buffer, buffer.len());
        let for_all =
            |first: Block| Vec::from_iter((0..peers).map(|peer| Block { peer: shadow.first_peer + peer, ..first }));
        let by_peer = |blocks: &Blocks| match blocks {
            Blocks::Even(all) => for_all(block(0, all, all.len() / peers as usize)),
            Blocks::Listed(blocks) => Vec::from_iter((0..).zip(blocks).map(|(peer, buffer)| whole(peer, buffer))),
        };
        let root = collective.root();
        let is_root = root.is_some_and(|root| self.is_root(root));
        let root_rank = if let Some(Root::Rank(rank)) = root { Some(rank) } else { None };
        if let Some(rank) = root_rank.filter(|_| !self.is_inter()) {
            call.arguments.push(Argument::new("root", rank));
        }
        // The blocks of a root and of this rank. In place, the root's own is neither given nor expected.
        let rooted = |all: &Blocks, mine: &Option<Buffer>| {
            let mut of_root = if is_root { by_peer(all) } else { Vec::new() };
            of_root.retain(|block| mine.is_some() || block.peer != shadow.group.rank());
            (of_root, Vec::from_iter(root_rank.zip(mine.as_ref()).map(|(root, mine)| whole(root, mine))))
        };
        match collective {
            Collective::Barrier | Collective::Synchronize(_) => {}
            Collective::Bcast { data, .. } => {
                call.sends = if is_root { for_all(whole(0, data)) } else { Vec::new() };
                call.receives.extend(root_rank.map(|root| whole(root, data)));
            }
            Collective::Gather { mine, all, .. } => (call.receives, call.sends) = rooted(all, mine),
            Collective::Scatter { all, mine, .. } => (call.sends, call.receives) = rooted(all, mine),
            Collective::Allgather { mine, all } => {
                call.receives = by_peer(all);
                call.sends =
                    for_all(mine.as_ref().map_or_else(|| call.receives[self.rank() as usize], |mine| whole(0, mine)));
            }
            Collective::Alltoall { send, receive } => {
                call.sends = by_peer(send.as_ref().unwrap_or(receive));
                call.receives = by_peer(receive);
            }
            Collective::Neighbors { sends, receives } => {
                call.name = format!("{} ({form:?})", call.name).to_lowercase();
                call.sends = sends.iter().map(|(peer, buffer)| whole(*peer, buffer)).collect();
                call.receives = receives.iter().map(|(peer, buffer)| whole(*peer, buffer)).collect();
            }
            Collective::Reduce(reduction, _) if self.is_inter() => {
                call.sends.extend(root_rank.zip(reduction.send.as_ref()).map(|(root, send)| whole(root, send)));
                call.receives = if is_root { for_all(whole(0, &reduction.receive)) } else { Vec::new() };
            }
            Collective::Reduce(reduction, _)
            | Collective::Allreduce(reduction)
            | Collective::Scan(reduction)
            | Collective::Exscan(reduction)
            | Collective::ReduceScatter(reduction, _) => {
                // All inputs are alike if each is like the next.
                let input = reduction.send.as_ref().unwrap_or(&reduction.receive);
                let size = shadow.group.size();
                let next = block((shadow.group.rank() + 1) % size, input, input.len());
                call.sends.push(next);
                call.receives.push(Block { peer: (shadow.group.rank() + size - 1) % size, ..next });
                let op = reduction.reducer.names().map_or("of the program's", |(op, _)| op.name());
                call.arguments.push(Argument::new("the operation", if input.is_empty() { "on no data" } else { op }));
            }
        }
        if let Collective::ReduceScatter(_, lengths) = collective {
            let sizes = Argument::new("blocks of bytes", format!("{lengths:?}"));
            let own_group = shadow.first_own..shadow.first_own + self.size();
            call.arguments.push(if self.is_inter() { sizes.among(own_group) } else { sizes });
        }
        call
    }
}

fn block(peer: u32, buffer: &Buffer, len: usize) -> Block {
    Block { peer, len, signature: Signature::of(buffer, len) }
}

/// Whether the call can end on some rank before all have entered it.
fn may_return_early(collective: &Collective) -> bool {
    match collective {
        Collective::Barrier | Collective::Synchronize(_) => false,
        Collective::Allreduce(reduction) => reduction.receive.is_empty(),
        Collective::Allgather { all: Blocks::Even(all), .. }
        | Collective::Alltoall { receive: Blocks::Even(all), .. } => all.is_empty(),
        _ => true,
    }
}

pub(crate) struct BlockingCheck<'a> {
    comm: &'a Comm,
    comparison: Option<Comparison>,
    _claims: Claims,
}

impl Drop for BlockingCheck<'_> {
    fn drop(&mut self) {
        if let Some(comparison) = &mut self.comparison {
            comparison.report_early_return(self.comm);
        }
    }
}

struct CheckedCollective {
    request: Request,
    comm: Arc<Comm>,
    call: tutti_coll::Call,
    claims: Claims,
    snapshots: Vec<Snapshot>,
    comparison: Option<Comparison>,
    may_return_early: bool,
}

impl CustomOperation for CheckedCollective {
    fn test(&mut self) -> Option<Outcome> {
        let outcome = self.request.test();
        let may_return = self.comparison.as_mut().is_none_or(|comparison| comparison.poll(self.comm.runtime()));
        let outcome = outcome.filter(|_| may_return)?;
        if let Some(comparison) = self.comparison.as_mut().filter(|_| self.may_return_early && outcome.error.is_none())
        {
            comparison.report_early_return(&self.comm);
        }
        for snapshot in &self.snapshots {
            snapshot.compare(&self.claims.site);
        }
        for snapshot in &self.snapshots {
            snapshot.deliver(usize::MAX);
        }
        ordering::note_acquisition();
        self.comm.poll_check();
        Some(outcome)
    }

    fn describe(&self) -> Option<String> {
        Some(self.comm.describe(Concern::Collective(self.call)))
    }

    fn cancel(&self) {}

    fn detach(self: Box<Self>) {
        let message = "the request of this collective was freed before it was complete";
        tutti_check::findings::report(Some(&self.claims.site), message);
        self.request.detach();
    }
}
