//! Makes each collective on one rank, and compares its result with the obvious answer.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use tutti_coll::{Blocks, Collective, CollectiveGroup, Form, Reduction, Root};
use tutti_datatype::{Basic, Buffer, Datatype, Op, Reducer, UserOp};
use tutti_mem::Region;

/// An item stands for the function `x -> low byte * x + high byte`. Composing those does not commute.
struct Compose;

fn compose(first: u16, second: u16) -> u16 {
    let [factor, term] = first.to_le_bytes();
    let [other_factor, other_term] = second.to_le_bytes();
    u16::from_le_bytes([factor.wrapping_mul(other_factor), term.wrapping_mul(other_factor).wrapping_add(other_term)])
}

impl UserOp for Compose {
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        for index in 0..count {
            // SAFETY: both point to `count` aligned items of 16 bits.
            unsafe {
                let item = inout.cast::<u16>().add(index);
                *item = compose(*input.cast::<u16>().add(index), *item);
            }
        }
    }
}

/// What a rank gives. The factor is odd, so that no operand is ever forgotten.
fn item(rank: usize, index: usize) -> u16 {
    (rank * 7918 + index * 2590 + index / 251 * 2 + rank * index * 256) as u16 | 1
}

fn items(rank: usize, indices: Range<usize>) -> Vec<u16> {
    indices.map(|index| item(rank, index)).collect()
}

fn read(buffer: &Buffer) -> Vec<u16> {
    buffer.snapshot().view().to_vec().as_chunks().0.iter().map(|bytes| u16::from_ne_bytes(*bytes)).collect()
}

/// The same on all ranks.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    /// The items in a block.
    pub count: usize,
    pub root: usize,
    pub form: Form,
    pub is_in_place: bool,
    pub is_commutative: bool,
}

impl Round {
    pub fn new(count: usize, size: usize, seed: u64) -> Round {
        let mut random = fastrand::Rng::with_seed(seed);
        let form = [Form::Blocking, Form::Blocking, Form::Immediate, Form::Persistent][random.usize(..4)];
        Round { count, root: random.usize(..size), form, is_in_place: random.bool(), is_commutative: random.bool() }
    }

    /// Every third rank gives nothing.
    fn uneven(self, rank: usize) -> usize {
        self.count * ((rank + self.root) % 3) / 2
    }
}

struct Caller<'a> {
    group: &'a CollectiveGroup,
    round: Round,
    me: usize,
    size: usize,
    random: RefCell<fastrand::Rng>,
}

pub async fn try_all(group: &CollectiveGroup, round: Round) {
    let me = group.rank() as usize;
    let random = fastrand::Rng::with_seed((me + round.count) as u64).into();
    let caller = Caller { group, round, me, size: group.size() as usize, random };
    caller.check("barrier", Collective::Barrier, &[], Vec::new()).await;
    caller.try_rooted().await;
    caller.try_all_to_all().await;
    caller.try_reductions().await;
}

impl Caller<'_> {
    /// Each is plain, in the heap or strided, by chance.
    fn buffer(&self, items: &[u16]) -> Buffer {
        let len = 2 * items.len();
        let buffer = match self.random.borrow_mut().u8(..6) {
            0 => {
                let strided = Datatype::basic(Basic::Uint16).vector(items.len(), 1, 2).unwrap();
                Buffer::within(&Region::scratch(2 * len), 0, 1, &strided).unwrap()
            }
            // Ranks find each other's heaps by their indices on the host.
            1..3 if self.group.process().map.nodes() == 1 && len > 2000 => {
                self.group.process().engine.config().heap.allocate(len).unwrap().into()
            }
            _ => Region::scratch(len).into(),
        };
        buffer.unpack(0, Vec::from_iter(items.iter().flat_map(|item| item.to_ne_bytes()))[..].into());
        buffer
    }

    fn own(&self, count: usize) -> Buffer {
        self.buffer(&items(self.me, 0..count))
    }

    fn room(&self, count: usize) -> Buffer {
        self.buffer(&vec![0; count])
    }

    /// Room for a block from each rank. In place, this rank's is there already.
    fn places(&self, count_of: impl Fn(usize) -> usize) -> Vec<Buffer> {
        let place = |rank| if rank == self.me && self.round.is_in_place { Caller::own } else { Caller::room };
        (0..self.size).map(|rank| place(rank)(self, count_of(rank))).collect()
    }

    fn joined(&self, blocks: &[Buffer]) -> Buffer {
        self.buffer(&Vec::from_iter(blocks.iter().flat_map(read)))
    }

    async fn check(&self, name: &str, collective: Collective, results: &[Buffer], expected: Vec<u16>) {
        let call = self.group.call(&collective, self.round.form);
        let runs = if self.round.form == Form::Persistent && !self.round.is_in_place { 2 } else { 1 };
        for _ in 0..runs {
            self.group.run(call, &collective).await.unwrap();
            let is_right = results.iter().flat_map(read).take(expected.len()).eq(expected.iter().copied());
            assert!(is_right, "{name} is wrong on rank {} of {} in {:?}", self.me, self.size, self.round);
        }
    }

    async fn try_rooted(&self) {
        let Round { count, root: root_rank, .. } = self.round;
        let root = Root::Rank(root_rank as u32);
        let is_root = self.me == root_rank;
        let has_own = !(is_root && self.round.is_in_place);
        let data = self.own(count);
        self.check("bcast", Collective::Bcast { data: data.clone(), root }, &[data], items(root_rank, 0..count)).await;
        for is_even in [true, false] {
            let count_of = |rank| if is_even { count } else { self.round.uneven(rank) };
            let as_blocks = |blocks: Vec<Buffer>| {
                let blocks = if is_even { vec![self.joined(&blocks)] } else { blocks };
                (if is_even { Blocks::Even(blocks[0].clone()) } else { Blocks::Listed(blocks.clone()) }, blocks)
            };
            let ranks = if is_root { 0..self.size } else { 0..0 };

            let (all, results) = as_blocks(if is_root { self.places(count_of) } else { Vec::new() });
            let gather = Collective::Gather { mine: has_own.then(|| self.own(count_of(self.me))), all, root };
            let expected = ranks.clone().flat_map(|rank| items(rank, 0..count_of(rank))).collect();
            self.check("gather", gather, &results, expected).await;

            let (all, _) = as_blocks(ranks.map(|rank| self.buffer(&items(rank, 0..count_of(rank)))).collect());
            let mine = self.room(count_of(self.me));
            let expected = items(self.me, 0..if has_own { count_of(self.me) } else { 0 });
            self.check(
                "scatter",
                Collective::Scatter { all, mine: has_own.then(|| mine.clone()), root },
                &[mine],
                expected,
            )
            .await;
        }
    }

    async fn try_all_to_all(&self) {
        let Round { count, is_in_place, .. } = self.round;
        let ranks = || 0..self.size;
        for is_even in [true, false] {
            let as_blocks = |blocks: Vec<Buffer>| {
                let blocks = if is_even { vec![self.joined(&blocks)] } else { blocks };
                (if is_even { Blocks::Even(blocks[0].clone()) } else { Blocks::Listed(blocks.clone()) }, blocks)
            };
            let count_of = |rank| if is_even { count } else { self.round.uneven(rank) };
            let (all, results) = as_blocks(self.places(count_of));
            let allgather = Collective::Allgather { mine: (!is_in_place).then(|| self.own(count_of(self.me))), all };
            let expected = ranks().flat_map(|rank| items(rank, 0..count_of(rank))).collect();
            self.check("allgather", allgather, &results, expected).await;

            let block = |from: usize, to: usize| items(from, to * count..to * count + count_of(from + to));
            let (send, outgoing) = as_blocks(ranks().map(|to| self.buffer(&block(self.me, to))).collect());
            let (receive, incoming) = as_blocks(ranks().map(|from| self.room(count_of(from + self.me))).collect());
            let expected = ranks().flat_map(|from| block(from, self.me)).collect();
            if is_in_place {
                self.check("alltoall", Collective::Alltoall { send: None, receive: send }, &outgoing, expected).await;
            } else {
                self.check("alltoall", Collective::Alltoall { send: Some(send), receive }, &incoming, expected).await;
            }
        }
    }

    async fn try_reductions(&self) {
        let Round { count, root, is_in_place, is_commutative, .. } = self.round;
        let datatype = Basic::Uint16.into();
        let combine = if is_commutative { u16::wrapping_add } else { compose };
        let sums = |ranks: usize, indices: Range<usize>| -> Vec<u16> {
            indices.filter_map(|index| (0..ranks).map(|rank| item(rank, index)).reduce(combine)).collect()
        };
        let check = async |name, [given, wanted]: [usize; 2], make: &dyn Fn(Reduction) -> Collective, expected| {
            let reducer = match is_commutative {
                true => Reducer::new(Op::Sum, &datatype).unwrap(),
                false => Reducer::user(Arc::new(Compose), false, &datatype),
            };
            let is_in_place = is_in_place && (wanted > 0 || name == "reduce-scatter");
            let receive = if is_in_place { self.own(given) } else { self.room(wanted) };
            let send = (!is_in_place).then(|| self.own(given));
            self.check(name, make(Reduction { send, receive: receive.clone(), reducer }), &[receive], expected).await;
        };
        let at_root = if self.me == root { count } else { 0 };
        let reduce = |call| Collective::Reduce(call, Root::Rank(root as u32));
        check("reduce", [count, at_root], &reduce, sums(self.size, 0..at_root)).await;
        check("allreduce", [count, count], &Collective::Allreduce, sums(self.size, 0..count)).await;
        check("scan", [count, count], &Collective::Scan, sums(self.me + 1, 0..count)).await;
        check("exscan", [count, count], &Collective::Exscan, sums(self.me, 0..count)).await;
        for is_even in [true, false] {
            let counts =
                Vec::from_iter((0..self.size).map(|rank| if is_even { count } else { self.round.uneven(rank) }));
            let start = counts[..self.me].iter().sum();
            let scatter = |call| Collective::ReduceScatter(call, counts.iter().map(|count| 2 * count).collect());
            let expected = sums(self.size, start..start + counts[self.me]);
            check("reduce-scatter", [counts.iter().sum(), counts[self.me]], &scatter, expected).await;
        }
    }
}
