//! Every collective, under every component, in a deterministic simulation.

mod world;

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::sync::Arc;

use tutti_base::error;
use tutti_coll::{Blocks, Collective, CollectiveGroup, Form, Reduction, Root, agree, poll_once, until};
use tutti_datatype::{Basic, Buffer, Op, Reducer};
use tutti_engine::{ContextId, Group};
use tutti_mem::Region;

fn byte(rank: usize, index: usize) -> u8 {
    (rank * 31 + index * 7 + index / 251) as u8
}

/// Runs each collective on blocks of `len` bytes, and compares with the obvious answer.
async fn try_all(team: &CollectiveGroup, len: usize, root: usize, form: Form) {
    let (rank, size, at) = (team.rank() as usize, team.size() as usize, Root::Rank(root as u32));
    let input = |blocks: usize| {
        // Data in the heap is lent, and the rest is copied. Rings between hosts have no heap behind them.
        let is_in_heap = team.is_on_one_host() && len > 1000 && (rank + root) % 3 != 1;
        let heap = is_in_heap.then(|| team.process().engine.config().heap.allocate(blocks * len + 1).unwrap());
        let input = heap.unwrap_or_else(|| Region::scratch(blocks * len)).slice(0, blocks * len);
        input.span().write(0, &Vec::from_iter((0..blocks * len).map(|it| byte(rank, it))));
        input
    };
    let own = |blocks| Some(Buffer::from(input(blocks)));
    let sum = |ranks: usize, index| (0..ranks).fold(0u8, |sum, rank| sum.wrapping_add(byte(rank, index)));
    let reduction = |blocks, receive| Reduction {
        send: own(blocks),
        receive,
        reducer: Reducer::new(Op::Sum, &Basic::Uint8.into()).unwrap(),
    };
    let at_root = |blocks| if rank == root { blocks } else { 0 };
    let check = async |name, blocks, make: &dyn Fn(Buffer) -> Collective, expected: &dyn Fn(usize) -> u8| {
        let result = input(blocks);
        team.run(&team.prepare(make(result.clone().into()), form)).await.unwrap();
        let expected = Vec::from_iter((0..blocks * len).map(expected));
        assert!(result.view().to_vec() == expected, "{name} of {len} bytes is wrong on rank {rank} of {size}");
    };
    let gathered = |it| byte(it / len, it % len);
    check("barrier", 0, &|_| Collective::Barrier, &|_| 0).await;
    check("bcast", 1, &|data| Collective::Bcast { data, root: at }, &|it| byte(root, it)).await;
    let gather = |all| Collective::Gather { mine: own(1), all: Blocks::Even(all), root: at };
    check("gather", at_root(size), &gather, &gathered).await;
    let scatter =
        |mine| Collective::Scatter { all: Blocks::Even(input(at_root(size)).into()), mine: Some(mine), root: at };
    check("scatter", 1, &scatter, &|it| byte(root, rank * len + it)).await;
    check("allgather", size, &|all| Collective::Allgather { mine: own(1), all: Blocks::Even(all) }, &gathered).await;
    // Every other rank gives half a block, and the rest of its place stays as it was.
    let given = |rank: usize| len >> (rank % 2);
    let allgatherv = |all: Buffer| {
        let places = (0..size).map(|it| all.contiguous().unwrap().slice(it * len, given(it)).into()).collect();
        Collective::Allgather { mine: Some(input(1).slice(0, given(rank)).into()), all: Blocks::Listed(places) }
    };
    let gathered_in_part = |it| if it % len < given(it / len) { gathered(it) } else { byte(rank, it) };
    check("allgatherv", size, &allgatherv, &gathered_in_part).await;
    let alltoall = |all| Collective::Alltoall { send: own(size).map(Blocks::Even), receive: Blocks::Even(all) };
    check("alltoall", size, &alltoall, &|it| byte(it / len, rank * len + it % len)).await;
    check("reduce", at_root(1), &|into| Collective::Reduce(reduction(1, into), at), &|it| sum(size, it)).await;
    check("allreduce", 1, &|into| Collective::Allreduce(reduction(1, into)), &|it| sum(size, it)).await;
    let in_place = |both| Collective::Allreduce(Reduction { send: None, ..reduction(0, both) });
    check("allreduce in place", 1, &in_place, &|it| sum(size, it)).await;
    check("scan", 1, &|into| Collective::Scan(reduction(1, into)), &|it| sum(rank + 1, it)).await;
    check("exscan", rank.min(1), &|into| Collective::Exscan(reduction(1, into)), &|it| sum(rank, it)).await;
    let scattered = |into| Collective::ReduceScatter(reduction(size, into), vec![len; size]);
    check("reduce-scatter", 1, &scattered, &|it| sum(size, rank * len + it)).await;
}

/// Runs all collectives, and checks that nothing is left live.
fn simulate(hosts: &[u32], settings: &[(String, String)], lens: &[usize], seed: u64) {
    println!("seed {seed}: {} ranks with {settings:?}", hosts.len());
    let (teams, floods) = (world::teams(hosts, settings, seed), seed % 3 == 1 && hosts.len() < 12);
    let body = async |team: &CollectiveGroup| {
        team.equip().await.unwrap();
        for (index, &len) in (seed as usize..).zip(lens) {
            try_all(team, len, index * 5 % hosts.len(), [Form::Blocking, Form::Immediate][index % 2]).await;
        }
    };
    let mut random = fastrand::Rng::with_seed(seed);
    world::run(&teams, seed, body, |rank| {
        if floods && random.u8(..32) == 0 {
            world::flood(&teams[rank], random.u32(..teams.len() as u32));
        }
        true
    });
    world::run(&teams, seed, async |team| until(|| team.process().engine.is_quiet().then_some(())).await, |_| true);
    let sites: Vec<_> = teams.iter().map(|team| team.process().clone()).collect();
    teams.into_iter().for_each(|team| team.check_for_strays().unwrap());
    assert!(sites.iter().all(|site| site.engine.is_quiet() && Arc::strong_count(site) == 1));
}

fn only(components: &str) -> Vec<(String, String)> {
    vec![("coll".into(), components.into()), ("coll_adapt_segment_size".into(), "500".into())]
}

#[test]
fn each_component_is_right_on_1_to_33_ranks() {
    for size in 1..=33 {
        for component in ["basic", "tuned", "adapt", "sm"] {
            simulate(&vec![0; size], &only(component), &[3, 1100], size as u64);
        }
        simulate(&Vec::from_iter((0..size as u32).map(|rank| rank / 3)), &only("han,tuned"), &[3, 1100], size as u64);
    }
}

#[test]
fn long_messages_are_right() {
    for size in [2, 3, 9] {
        for (component, seed) in [("tuned", 0), ("sm", 0), ("sm", 2)] {
            simulate(&vec![0; size], &only(component), &[8200 * size, 8200 * size + 1, 5000, 9000], seed);
        }
    }
}

#[test]
fn a_thousand_ranks_are_right() {
    simulate(&Vec::from_iter((0..1000).map(|rank| rank / 40)), &[], &[1], 0);
    simulate(&[0; 1000], &only("tuned"), &[1], 0);
}

#[test]
fn any_subset_and_order_of_components_is_right_and_ends_cleanly() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let priority = |name| (format!("coll_{name}_priority"), random.i32(-40..100).to_string());
        let settings = ["basic", "tuned", "adapt", "sm", "han"].map(priority);
        let mut hosts = Vec::from_iter((0..random.u32(2..12)).map(|rank| rank % 3 % (1 + seed as u32 % 3)));
        random.shuffle(&mut hosts);
        simulate(&hosts, &settings, &[random.usize(1..64), random.usize(1..20_000)], seed);
    }
}

#[test]
fn survivors_agree_whenever_ranks_die() {
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let teams = world::teams(&vec![0; random.usize(3..8)], &[], 0);
        let mut deaths = vec![usize::MAX; teams.len()];
        deaths[random.usize(..teams.len())] = seed as usize / 4;
        deaths[random.usize(..teams.len())] = random.usize(..100);
        let (now, results) = (Cell::new(0), RefCell::new(Vec::new()));
        let is_dead = |rank: usize| deaths[rank] <= now.get();
        let body = async |team: &CollectiveGroup| {
            let bits = agree(team, 0, vec![!(1 << team.rank())], |it| is_dead(it.rank() as usize), |_, _| ()).await;
            results.borrow_mut().extend((deaths[team.rank() as usize] == usize::MAX).then_some((team.rank(), bits[0])));
        };
        world::run(&teams, seed, body, |rank| {
            now.set(now.get() + 1);
            !is_dead(rank)
        });
        let results = results.into_inner();
        assert!(
            results.iter().all(|(rank, bits)| *bits == results[0].1 && bits >> rank & 1 == 0),
            "{seed}: {results:?}"
        );
    }
}

/// Kills a rank at one of its steps through all collectives. Returns false if it has finished by then.
fn survive(size: usize, component: &str, len: usize, victim: usize, step: usize) -> bool {
    let seed = (size + victim) as u64;
    println!("seed {seed}: {size} ranks with {component} and {len} bytes, and rank {victim} dies at step {step}");
    let (teams, mut random) = (world::teams(&vec![0; size], &only(component), seed), fastrand::Rng::with_seed(seed));
    let (dead, steps, has_finished) = (teams[0].group().process(victim as u32), Cell::new(0), Cell::new(false));
    let knows = vec![Cell::new(false); size];
    let body = async |team: &CollectiveGroup| {
        let (rank, site) = (team.rank() as usize, team.process());
        {
            let mut calls = pin!(async {
                team.equip().await.unwrap();
                try_all(team, len, seed as usize % size, Form::Blocking).await;
            });
            let mut is_done = || poll_once(calls.as_mut()).is_some();
            until(|| (knows[rank].get() || is_done()).then_some(())).await;
        }
        if rank == victim {
            has_finished.set(true);
            return steps.set(usize::MAX);
        }
        until(|| knows[rank].get().then_some(())).await;
        site.engine.bury(dead, &error!(ProcFailed, "it was killed"));
        let survivors: Group = team.group().processes().filter(|process| *process != dead).collect();
        try_all(&CollectiveGroup::new(site.clone(), ContextId::from_seed(3), survivors, None), 8, 0, Form::Blocking)
            .await;
        until(|| site.engine.is_quiet().then_some(())).await;
    };
    world::run(&teams, seed, body, |rank| {
        if rank == victim {
            steps.set(steps.get().saturating_add(1));
        } else if steps.get() > step && random.u8(..8) == 0 {
            knows[rank].set(true);
        } else if !knows[rank].get() && random.u8(..32) == 0 {
            world::flood(&teams[rank], random.u32(..size as u32));
        }
        rank != victim || steps.get() <= step
    });
    !has_finished.get()
}

#[test]
fn no_result_is_wrong_and_the_survivors_go_on_whenever_a_rank_dies() {
    for (size, component, len) in
        [(3, "basic", 5), (4, "tuned", 5), (3, "tuned", 40_000), (4, "adapt", 1100), (3, "sm", 9000)]
    {
        for victim in 0..size {
            assert!((0..).take_while(|step| survive(size, component, len, victim, *step)).count() > 5);
        }
    }
}

/// The results of all reductions of doubles whose sum depends on the order, on each rank.
fn floating_results(size: usize, component: &str, count: usize, form: Form) -> Vec<Vec<u8>> {
    let teams = world::teams(&vec![0; size], &only(component), size as u64);
    let results = RefCell::new(vec![Vec::new(); size]);
    let body = async |team: &CollectiveGroup| {
        team.equip().await.unwrap();
        let rank = team.rank() as usize;
        let mut random = fastrand::Rng::with_seed(rank as u64);
        let terms = (0..count * size).map(|_| (random.f64() - 0.5) * 10f64.powi(random.i32(0..6)));
        let terms = Region::copy_of(&terms.flat_map(f64::to_ne_bytes).collect::<Vec<u8>>()[..]);
        let root = Root::Rank(size as u32 / 2);
        let calls: [(usize, &dyn Fn(Reduction) -> Collective); 5] = [
            (1, &Collective::Allreduce),
            (1, &|reduction| Collective::Reduce(reduction, root)),
            (1, &Collective::Scan),
            (1, &Collective::Exscan),
            (size, &|reduction| Collective::ReduceScatter(reduction, vec![8 * count; size])),
        ];
        for (blocks, make) in calls {
            let result = Region::copy_of(&vec![0; 8 * count][..]);
            let reducer = Reducer::new(Op::Sum, &Basic::Double.into()).unwrap();
            let send = Some(terms.slice(0, 8 * count * blocks).into());
            let collective = make(Reduction { send, receive: result.clone().into(), reducer });
            team.run(&team.prepare(collective, form)).await.unwrap();
            results.borrow_mut()[rank].extend(result.view().to_vec());
        }
    };
    world::run(&teams, size as u64, body, |_| true);
    results.into_inner()
}

#[test]
fn all_components_and_forms_give_the_same_bits() {
    let short = (1..=33).map(|size| (size, 20));
    for (size, count) in short.chain([3, 6, 7].map(|size| (size, 1100 * size))) {
        let wanted = floating_results(size, "basic", count, Form::Persistent);
        for (component, form) in [("tuned", Form::Blocking), ("adapt", Form::Immediate), ("sm", Form::Blocking)] {
            assert!(floating_results(size, component, count, form) == wanted, "{component} on {size} ranks");
        }
    }
}
