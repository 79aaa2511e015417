//! The real algorithm on simulated ranks, against a map of bytes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::task::{Context, Poll, Waker};

use fastrand::Rng;
use tutti_base::error;

use super::*;
use crate::hints::Hints;

/// For each collective so far, what each rank that has entered it has for each rank.
type Collectives = RefCell<Vec<BTreeMap<u32, Vec<Region>>>>;

struct SimulatedRank<'a> {
    rank: u32,
    size: u32,
    calls: Cell<usize>,
    collectives: &'a Collectives,
}

impl Exchange for SimulatedRank<'_> {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.size
    }

    async fn minimum<const N: usize>(&self, mine: [u64; N]) -> Result<[u64; N]> {
        let outgoing = vec![Region::copy_of(&internal_messages::to_bytes(&mine)[..]); self.size as usize];
        let incoming = self.alltoall(outgoing).await?;
        let all: Vec<Vec<u64>> =
            incoming.iter().map(|bytes| internal_messages::to_words(&bytes.view().to_vec())).collect();
        Ok(std::array::from_fn(|index| all.iter().map(|words| words[index]).min().unwrap()))
    }

    async fn alltoall(&self, outgoing: Vec<Region>) -> Result<Vec<Region>> {
        let call = self.calls.replace(self.calls.get() + 1);
        if self.collectives.borrow().len() == call {
            self.collectives.borrow_mut().push(BTreeMap::new());
        }
        self.collectives.borrow_mut()[call].insert(self.rank, outgoing);
        std::future::poll_fn(|_| {
            let entered = &self.collectives.borrow()[call];
            if entered.len() < self.size as usize {
                return Poll::Pending;
            }
            Poll::Ready(Ok(entered.values().map(|outgoing| outgoing[self.rank as usize].clone()).collect()))
        })
        .await
    }
}

/// Runs `program` on each rank until all have ended.
fn simulate<T>(size: u32, program: impl AsyncFn(SimulatedRank) -> T) -> Vec<T> {
    let collectives = Collectives::default();
    let start = |rank| Box::pin(program(SimulatedRank { rank, size, calls: Cell::new(0), collectives: &collectives }));
    let mut programs: Vec<_> = (0..size).map(start).collect();
    let mut results = BTreeMap::new();
    for _ in 0..100_000 {
        for (rank, program) in programs.iter_mut().enumerate() {
            if !results.contains_key(&rank)
                && let Poll::Ready(result) = program.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                results.insert(rank, result);
            }
        }
        if results.len() == size as usize {
            return results.into_values().collect();
        }
    }
    panic!("the ranks hang");
}

fn plan_for(host_of_rank: &[u64], geometry: Geometry, hints: Hints) -> Plan {
    let hosts: Vec<[u64; 2]> = host_of_rank.iter().map(|host| [0, *host]).collect();
    Layout::new(&hosts, geometry).plan(&hints)
}

fn random_plan(random: &mut Rng, size: u32) -> Plan {
    let hosts: Vec<u64> = (0..size).map(|_| random.u64(..4)).collect();
    let geometry = match random.u32(..3) {
        0 => Geometry::Local,
        1 => Geometry::Remote { block_size: 512 << random.u32(..6) },
        _ => Geometry::Striped { size: 4096 * random.u64(1..4), count: random.usize(1..5) },
    };
    let hints = Hints {
        cb_nodes: random.bool().then(|| random.u64(1..9)),
        cb_buffer_size: random.bool().then(|| random.u64(1..40_000)),
        collective_buffering: Toggle::Enable,
        ..Hints::default()
    };
    plan_for(&hosts, geometry, hints)
}

/// Disjoint runs for each rank. They are regular or not, may have holes, and do not always rise.
fn random_runs(random: &mut Rng, size: u32) -> Vec<Vec<Run>> {
    let mut runs_of = vec![Vec::new(); size as usize];
    let writers = random.usize(1..=size as usize);
    let longest = [2, 9, 300, 10_000][random.usize(..4)];
    let regular_len = random.bool().then(|| random.usize(1..longest));
    let has_holes = random.bool();
    let mut offset = if random.bool() { random.u64(..10_000) } else { random.u64(..1 << 62) };
    for index in 0..random.usize(..(200_000 / longest).min(500)) {
        let run = Run { offset, len: regular_len.unwrap_or_else(|| random.usize(1..longest)) };
        runs_of[if regular_len.is_some() { index % writers } else { random.usize(..writers) }].push(run);
        offset = run.end();
        if has_holes && random.u32(..8) == 0 {
            offset += 1 << random.u32(..24);
        }
    }
    if random.u32(..4) == 0 {
        random.shuffle(&mut runs_of[0]);
    }
    runs_of
}

/// What the byte at an offset is to be.
fn byte_at(offset: u64) -> u8 {
    (offset % 251) as u8
}

fn data_of(runs: &[Run]) -> Vec<u8> {
    runs.iter().flat_map(|run| run.offset..run.end()).map(byte_at).collect()
}

async fn write_all(
    rank: &SimulatedRank<'_>,
    plan: &Plan,
    runs: &[Run],
    write_runs: impl Fn(&[Run], View) -> Result,
) -> Result {
    let data = Region::copy_of(&data_of(runs)[..]);
    let survey = survey(rank, plan, runs.iter().copied(), data.len()).await?.unwrap();
    write(rank, plan, survey, runs.iter().copied(), &data, write_runs).await
}

/// The same bytes in the fewest runs. Overlapping runs stay apart.
fn merged(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_by_key(|run| run.offset);
    let mut merged: Vec<Run> = Vec::new();
    for run in runs {
        match merged.last_mut() {
            Some(last) if last.end() == run.offset => last.len += run.len,
            _ => merged.push(run),
        }
    }
    merged
}

#[test]
fn aggregators_write_each_byte_once_within_their_own_stripes_and_buffers() {
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let size = random.u32(1..8);
        let plan = random_plan(&mut random, size);
        let runs_of = random_runs(&mut random, size);
        let written = RefCell::new(Vec::new());
        let results = simulate(size, async |rank| {
            let bytes_by_call = RefCell::new(BTreeMap::new());
            let check = |runs: &[Run], data: View| {
                assert!(data.to_vec() == data_of(runs), "seed {seed}");
                assert!(plan.aggregators.contains(&rank.rank), "seed {seed}");
                let mut bytes_by_call = bytes_by_call.borrow_mut();
                let bytes_in_round = bytes_by_call.entry(rank.calls.get()).or_insert(0);
                *bytes_in_round += data.len() as u64;
                assert!(*bytes_in_round <= plan.buffer_size, "seed {seed}");
                if let Geometry::Striped { size: stripe_size, .. } = plan.geometry {
                    for run in runs {
                        let stripe = run.offset / stripe_size;
                        assert_eq!((run.end() - 1) / stripe_size, stripe, "seed {seed}");
                        assert_eq!(
                            plan.aggregators[stripe as usize % plan.aggregators.len()],
                            rank.rank,
                            "seed {seed}"
                        );
                    }
                }
                written.borrow_mut().extend(runs);
                Ok(())
            };
            write_all(&rank, &plan, &runs_of[rank.rank as usize], check).await
        });
        assert!(results.iter().all(Result::is_ok), "seed {seed}");
        assert_eq!(merged(written.take()), merged(runs_of.concat()), "seed {seed}");
    }
}

#[test]
fn a_failed_write_is_reported_by_its_aggregator_and_holds_nobody_up() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let size = random.u32(2..8);
        let plan = random_plan(&mut random, size);
        let runs_of = random_runs(&mut random, size);
        let failing_write = random.usize(..4);
        let writes = Cell::new(0);
        let failed_rank = Cell::new(None);
        let results = simulate(size, async |rank| {
            let fail_once = |_: &[Run], _: View| {
                if writes.replace(writes.get() + 1) != failing_write {
                    return Ok(());
                }
                failed_rank.set(Some(rank.rank as usize));
                Err(error!(NoSpace, "the disk is full"))
            };
            write_all(&rank, &plan, &runs_of[rank.rank as usize], fail_once).await
        });
        assert_eq!(results.iter().position(Result::is_err), failed_rank.get(), "seed {seed}");
    }
}

#[test]
fn only_short_runs_and_shared_stripes_are_aggregated_unasked() {
    const MIB: u64 = 1 << 20;
    let aggregates = |stripe_size: Option<u64>, len: u64, spacing: u64, count: u64| {
        let plan = plan_for(
            &[0, 1, 2],
            stripe_size.map_or(Geometry::Local, |size| Geometry::Striped { size, count: 1 }),
            Hints::default(),
        );
        let decisions = simulate(3, async |rank| {
            let run = |index| Run { offset: (3 * index + u64::from(rank.rank)) * spacing, len: len as usize };
            survey(&rank, &plan, (0..count).map(run), (count * len) as usize).await.unwrap().is_some()
        });
        assert_eq!(decisions, [decisions[0]; 3]);
        decisions[0]
    };
    assert!(aggregates(None, 8, 8, 1000));
    assert!(!aggregates(None, 8, 8, 1));
    assert!(!aggregates(None, 100_000, 100_000, 10));
    assert!(aggregates(Some(MIB), 100_000, 100_000, 10));
    assert!(aggregates(Some(MIB), 8, 8, 1));
    assert!(!aggregates(Some(MIB), 8, 100 * MIB, 1));
    assert!(!aggregates(Some(MIB), 4 * MIB, 4 * MIB, 10));
}

#[test]
fn aggregators_are_spread_over_the_hosts_and_fit_the_stripe_count() {
    let hosts = [0, 0, 1, 1, 2, 2, 3, 4, 5, 6];
    let aggregators = |count, cb_nodes| {
        let geometry = Geometry::Striped { size: 1 << 20, count };
        plan_for(&hosts, geometry, Hints { cb_nodes, ..Hints::default() }).aggregators
    };
    assert_eq!(aggregators(1, None), [0, 2, 4, 6, 7, 8, 9]);
    assert_eq!(aggregators(4, Some(9)), [0, 2, 4, 6, 7, 8, 9, 1, 3]);
    assert_eq!([3, 4, 10, 13].map(|count| aggregators(count, None).len()), [6, 4, 5, 7]);
    assert_eq!(aggregators(1, Some(99)).len(), hosts.len());
    assert_eq!(plan_for(&hosts, Geometry::Local, Hints::default()).aggregators.len(), hosts.len());
}
