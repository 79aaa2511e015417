//! What all ranks must agree on in a collective call, in 32 bits that travel with its data.

use tutti_datatype::{Buffer, Op};
use tutti_engine::Membership;

use crate::args::{Blocks, Collective, Form, Kind, Occasion};

/// From the lowest bits up: the call, the operation, the root and the size, the last two in part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Signature(pub(crate) u32);

const OP_SHIFT: u32 = 4;
const ROOT_SHIFT: u32 = 9;
const SIZE_SHIFT: u32 = 19;
const OPS: u32 = 1 << (ROOT_SHIFT - OP_SHIFT);
const ROOTS: u32 = 1 << (SIZE_SHIFT - ROOT_SHIFT);
/// Sizes below this are kept exactly, and the others modulo a prime.
const EXACT_SIZES: usize = 1 << 12;
const SIZE_MODULUS: usize = 4093;

impl Signature {
    #[inline(always)]
    pub(crate) fn of(collective: &Collective, membership: &Membership) -> Signature {
        let by_block = |blocks: &Blocks, mine: &Option<Buffer>, even, listed| match (blocks, mine) {
            (Blocks::Listed(_), _) => (listed, 0),
            (Blocks::Even(all), None) => (even, all.len() / membership.size() as usize),
            (Blocks::Even(_), Some(mine)) => (even, mine.len()),
        };
        let (kind, len) = match collective {
            Collective::Barrier => (Kind::Barrier, 0),
            // A barrier has no operation, so this is no other call's.
            Collective::Synchronize(occasion) => {
                return Signature(Kind::Barrier as u32 | (1 + *occasion as u32) << OP_SHIFT);
            }
            Collective::Bcast { data, .. } => (Kind::Bcast, data.len()),
            Collective::Gather { mine, all, .. } => by_block(all, mine, Kind::Gather, Kind::Gatherv),
            Collective::Scatter { mine, all, .. } => by_block(all, mine, Kind::Scatter, Kind::Scatterv),
            Collective::Allgather { mine, all } => by_block(all, mine, Kind::Allgather, Kind::Allgatherv),
            Collective::Alltoall { receive, .. } => by_block(receive, &None, Kind::Alltoall, Kind::Alltoallv),
            Collective::Reduce(reduction, _) => (Kind::Reduce, reduction.input().len()),
            Collective::Allreduce(reduction) => (Kind::Allreduce, reduction.input().len()),
            Collective::Scan(reduction) => (Kind::Scan, reduction.input().len()),
            Collective::Exscan(reduction) => (Kind::Exscan, reduction.input().len()),
            Collective::ReduceScatter(reduction, _) => (Kind::ReduceScatter, reduction.input().len()),
            Collective::Neighbors { .. } => (Kind::Neighbors, 0),
        };
        if membership.is_inter {
            return Signature(kind as u32);
        }
        let root = collective.root_rank() % ROOTS;
        let op = collective.reducer().and_then(|reducer| reducer.names()).map_or(0, |(op, _)| op as u32 % OPS);
        let size = if len < EXACT_SIZES { len } else { EXACT_SIZES + len % SIZE_MODULUS } as u32;
        Signature(kind as u32 | op << OP_SHIFT | root << ROOT_SHIFT | size << SIZE_SHIFT)
    }

    pub(crate) fn differs_only_in_size(self, other: Signature) -> bool {
        (self.0 ^ other.0).is_multiple_of(1 << SIZE_SHIFT)
    }

    /// The call and its main arguments, for a report.
    pub(crate) fn describe(self, form: Form) -> String {
        let (kind, name) = Kind::ALL[self.0 as usize % Kind::ALL.len()];
        let occasion = (self.0 >> OP_SHIFT).checked_sub(1).and_then(|index| Occasion::NAMES.get(index as usize));
        if let (Kind::Barrier, Some(name)) = (kind, occasion) {
            return form.name_of(name);
        }
        let name = form.name_of(name);
        let mut details = Vec::new();
        if kind.has_root() {
            details.push(format!("root {}", (self.0 >> ROOT_SHIFT) % ROOTS));
        }
        // The numbers of the operations start at `OPS`.
        if let Some(op) = Op::from_number((OPS + (self.0 >> OP_SHIFT) % OPS) as usize) {
            details.push(op.name().into());
        }
        match (self.0 >> SIZE_SHIFT) as usize {
            0 => {}
            size @ 1..EXACT_SIZES => details.push(format!("{size} bytes")),
            size => details.push(format!("a size whose checksum is {}", size - EXACT_SIZES)),
        }
        if details.is_empty() { name } else { format!("{name} ({})", details.join(", ")) }
    }
}
