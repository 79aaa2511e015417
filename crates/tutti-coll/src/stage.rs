//! Packs scattered data before a call and unpacks it afterwards, so that algorithms see only plain bytes.

use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::args::{Blocks, Collective, Kind, Reduction};
use crate::operands::{Operands, Parts, starts};

/// The copies that bring packed results to the caller's buffers.
#[derive(Default)]
pub(crate) struct Unpacking(Vec<(Region, Buffer)>);

/// The memory behind the [`Operands`] of a call within one group.
pub(crate) struct Staged {
    kind: Kind,
    send: Region,
    receive: Region,
    /// The length of the vector or of each block, unless there are `starts`.
    len: usize,
    starts: Vec<usize>,
    unpacking: Unpacking,
}

impl Unpacking {
    /// The packed form of a buffer that is written.
    #[inline]
    pub(crate) fn output(&mut self, buffer: &Buffer) -> Region {
        match buffer.contiguous() {
            Some(region) => region.clone(),
            None => self.add(Region::scratch(buffer.len()), buffer),
        }
    }

    /// The packed form of a buffer that is read and written.
    fn update(&mut self, buffer: &Buffer) -> Region {
        match buffer.contiguous() {
            Some(region) => region.clone(),
            None => self.add(buffer.snapshot(), buffer),
        }
    }

    fn add(&mut self, packed: Region, buffer: &Buffer) -> Region {
        self.0.push((packed.clone(), buffer.clone()));
        packed
    }

    #[inline]
    pub(crate) fn run(&self) {
        for (packed, buffer) in &self.0 {
            buffer.unpack(0, packed.view());
        }
    }
}

impl Staged {
    /// `None` for an irregular call, whose blocks travel as they are.
    #[inline]
    pub(crate) fn new(collective: &Collective, me: u32, size: u32) -> Option<Staged> {
        let mut staged = Staged {
            kind: Kind::Barrier,
            send: Region::EMPTY,
            receive: Region::EMPTY,
            len: 0,
            starts: Vec::new(),
            unpacking: Unpacking::default(),
        };
        match collective {
            Collective::Barrier | Collective::Synchronize(_) => {}
            Collective::Bcast { data, .. } => staged.bcast(data, collective.root_rank() == me),
            Collective::Gather { mine, all: Blocks::Even(all), .. } => staged.gather(Kind::Gather, mine, all, me, size),
            Collective::Allgather { mine, all: Blocks::Even(all) } => {
                staged.gather(Kind::Allgather, mine, all, me, size)
            }
            Collective::Allgather { all: Blocks::Listed(all), .. } if go_directly(all) => return None,
            Collective::Allgather { mine, all: Blocks::Listed(all) } => staged.allgatherv(mine, all, me),
            Collective::Scatter { all: Blocks::Even(all), mine, .. } => staged.scatter(all, mine, me, size),
            Collective::Alltoall { send, receive: Blocks::Even(receive) } => staged.alltoall(send, receive, size),
            Collective::Reduce(call, _) => staged.reduction(Kind::Reduce, call, &call.receive),
            Collective::Allreduce(call) => staged.reduction(Kind::Allreduce, call, &call.receive),
            Collective::Scan(call) => staged.reduction(Kind::Scan, call, &call.receive),
            Collective::Exscan(call) if me == 0 => staged.reduction(Kind::Exscan, call, &Buffer::EMPTY),
            Collective::Exscan(call) => staged.reduction(Kind::Exscan, call, &call.receive),
            Collective::ReduceScatter(call, lens) => staged.reduce_scatter(call, lens, me),
            Collective::Gather { .. }
            | Collective::Scatter { .. }
            | Collective::Alltoall { .. }
            | Collective::Neighbors { .. } => return None,
        }
        Some(staged)
    }

    #[inline]
    pub(crate) fn operands<'a>(&'a self, collective: &'a Collective) -> Operands<'a> {
        Operands {
            kind: self.kind,
            send: &self.send,
            receive: &self.receive,
            root: collective.root_rank(),
            reducer: collective.reducer(),
            parts: if self.starts.is_empty() { Parts::Even(self.len) } else { Parts::of(&self.starts) },
        }
    }

    #[inline]
    pub(crate) fn unpack(&self) {
        self.unpacking.run();
    }

    fn bcast(&mut self, data: &Buffer, is_root: bool) {
        self.kind = Kind::Bcast;
        self.len = data.len();
        self.receive = if is_root { data.packed() } else { self.unpacking.output(data) };
        self.send = self.receive.clone();
    }

    fn gather(&mut self, kind: Kind, mine: &Option<Buffer>, all: &Buffer, me: u32, size: u32) {
        self.kind = kind;
        if let Some(mine) = mine {
            self.send = mine.packed();
            self.receive = self.unpacking.output(all);
        } else {
            self.receive = self.unpacking.update(all);
            self.send = Parts::Even(all.len() / size as usize).part(&self.receive, me);
        }
        self.len = self.send.len();
    }

    fn scatter(&mut self, all: &Buffer, mine: &Option<Buffer>, me: u32, size: u32) {
        self.kind = Kind::Scatter;
        self.send = all.packed();
        self.receive = match mine {
            Some(mine) => self.unpacking.output(mine),
            None => Parts::Even(all.len() / size as usize).part(&self.send, me),
        };
        self.len = self.receive.len();
    }

    fn allgatherv(&mut self, mine: &Option<Buffer>, all: &[Buffer], me: u32) {
        self.kind = Kind::Allgather;
        self.starts = starts(all.iter().map(Buffer::len));
        self.send = mine.as_ref().unwrap_or(&all[me as usize]).packed();
        if let Some(joined) = all.iter().try_fold(Region::EMPTY, |whole, block| whole.join(block.contiguous()?)) {
            self.receive = joined;
            return;
        }
        self.receive = Region::scratch(self.starts[all.len()]);
        for (rank, block) in (0..).zip(all) {
            if rank != me || mine.is_some() {
                self.unpacking.add(Parts::Listed(&self.starts).part(&self.receive, rank), block);
            }
        }
    }

    fn alltoall(&mut self, send: &Option<Blocks>, receive: &Buffer, size: u32) {
        self.kind = Kind::Alltoall;
        self.len = receive.len() / size as usize;
        self.send = match send {
            Some(Blocks::Even(send)) => send.packed(),
            _ => receive.snapshot(),
        };
        self.receive = self.unpacking.output(receive);
    }

    fn reduction(&mut self, kind: Kind, call: &Reduction, receive: &Buffer) {
        self.kind = kind;
        self.send = call.input().packed();
        self.len = self.send.len();
        self.receive = self.unpacking.output(receive);
    }

    fn reduce_scatter(&mut self, call: &Reduction, lens: &[usize], me: u32) {
        self.kind = Kind::ReduceScatter;
        self.starts = starts(lens.iter().copied());
        self.send = call.input().packed();
        self.receive = match call.send {
            Some(_) => self.unpacking.output(&call.receive),
            None => self.unpacking.add(Region::scratch(lens[me as usize]), &call.receive),
        };
    }
}

/// Whether the blocks of an allgather had better go straight to their places, which may not adjoin. All ranks must come
/// to the same answer, so it depends on the lengths alone.
fn go_directly(blocks: &[Buffer]) -> bool {
    /// A few short messages cost less than staging.
    const SHORT: usize = 1 << 10;
    /// Long blocks are not worth a copy more.
    const LONG: usize = 16 << 10;
    let mean_len = || blocks.iter().map(Buffer::len).sum::<usize>() / blocks.len();
    blocks.len() <= 4 && mean_len() <= SHORT || blocks.len() <= 8 && mean_len() >= LONG
}
