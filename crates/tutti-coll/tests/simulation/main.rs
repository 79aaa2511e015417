//! Every collective, under every component and algorithm, in a deterministic simulation.

mod bits;
mod calls;
mod world;

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;

use calls::{Round, try_all};
use tutti_base::error;
use tutti_coll::{CollectiveGroup, Form};
use tutti_engine::{ContextId, Group, poll_once, until};

/// Runs all collectives on blocks of so many items, and checks that nothing is left live.
fn simulate(hosts: &[u32], settings: &[(&str, &str)], counts: &[usize], seed: u64) {
    println!("seed {seed}: {hosts:?} with {settings:?}");
    let groups = world::groups(hosts, settings, seed);
    let floods = seed % 5 == 1 && hosts.len() < 8;
    let body = async |group: &CollectiveGroup| {
        group.set_up().await.unwrap();
        for (index, &count) in (0..).zip(counts) {
            try_all(group, Round::new(count, hosts.len(), 10 * seed + index)).await;
        }
    };
    let mut random = fastrand::Rng::with_seed(seed);
    world::run(&groups, seed, body, |rank| {
        if floods && random.u8(..) == 0 {
            world::flood(&groups[rank], random.u32(..groups.len() as u32));
        }
        true
    });
    world::run(&groups, seed, async |group| until(|| group.process().engine.is_quiet().then_some(())).await, |_| true);
    let processes = Vec::from_iter(groups.iter().map(|group| group.process().clone()));
    for group in groups {
        group.check_for_strays().unwrap();
    }
    assert!(processes.iter().all(|process| process.engine.is_quiet() && Arc::strong_count(process) == 1));
}

fn only(components: &str) -> [(&str, &str); 2] {
    [("coll", components), ("coll_adapt_segment_size", "500")]
}

#[test]
fn each_component_is_right_on_1_to_35_ranks() {
    for size in (1..=9).chain([12, 16, 17, 23, 32, 33, 35]) {
        for components in ["basic", "tuned", "adapt", "sm", "han,sm"] {
            simulate(&vec![0; size], &only(components), &[0, 3, 550], size as u64);
        }
    }
}

#[test]
fn each_algorithm_is_right_where_a_rule_asks_for_it() {
    let rule_sets = [
        "bcast binomial, gather binomial, scatter binomial, allgather dissemination, alltoall bruck, \
         reduce rabenseifner, allreduce rabenseifner, scan halving, exscan halving, reduce_scatter halving",
        "bcast scatter_allgather, allgather ring, reduce pairwise, allreduce pairwise, scan chain, exscan chain, \
         reduce_scatter pairwise",
    ];
    for rules in rule_sets {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, String::from_iter(rules.split(", ").map(|rule| rule.replace(' ', " - - ") + "\n")))
            .unwrap();
        let settings = [("coll_rules_file", file.path().to_str().unwrap())];
        for size in 2..=21 {
            simulate(&vec![0; size], &settings, &[0, 1, 5, 40, 301], size as u64);
        }
        simulate(&[0; 5], &settings, &[40_001, 40_002], 0);
    }
}

#[test]
fn long_messages_are_right() {
    for size in [2, 3, 6] {
        for (components, seed) in [("tuned", 0), ("sm", 3), ("sm", 2)] {
            simulate(&vec![0; size], &only(components), &[4100 * size, 4100 * size + 1, 2500, 4500], seed);
        }
    }
}

#[test]
fn levels_are_pipelined() {
    simulate(&[0, 0, 1, 1, 2], &[], &[400_001], 2);
    simulate(&[0, 1, 0, 1], &[], &[70_000, 70_001], 3);
}

#[test]
fn hundreds_of_ranks_are_right() {
    simulate(&Vec::from_iter((0..200).map(|rank| rank / 70)), &[], &[1], 1);
    simulate(&[0; 150], &only("tuned"), &[1], 0);
}

#[test]
fn any_placement_and_order_of_components_is_right_and_ends_cleanly() {
    for seed in 0..120 {
        let mut random = fastrand::Rng::with_seed(seed);
        let priorities = [(); 5].map(|()| random.i32(-20..100).to_string());
        let names = ["basic", "tuned", "adapt", "sm", "han"].map(|name| format!("coll_{name}_priority"));
        let settings = Vec::from_iter(names.iter().zip(&priorities).map(|(name, priority)| (&**name, &**priority)));
        let mut hosts = Vec::from_iter((0..random.u32(2..12)).map(|rank| rank % (1 + seed as u32 % 4)));
        if random.bool() {
            random.shuffle(&mut hosts)
        } else {
            hosts.sort()
        }
        simulate(
            &hosts,
            &settings[..5 * (seed as usize / 4 % 2)],
            &[random.usize(1..64), random.usize(1..20_000)],
            seed,
        );
    }
}

/// Kills a rank at one of its steps through all collectives. Returns false if it has finished by then.
fn survive(hosts: &[u32], components: &str, count: usize, victim: usize, step: usize) -> bool {
    let size = hosts.len();
    let seed = (size + victim) as u64;
    println!("seed {seed}: {hosts:?} with {components} and {count} items, and rank {victim} dies at step {step}");
    let groups = world::groups(hosts, &only(components), seed);
    let mut random = fastrand::Rng::with_seed(seed);
    let dead = groups[0].group().process(victim as u32);
    let steps = Cell::new(0);
    let has_finished = Cell::new(false);
    let knows = vec![Cell::new(false); size];
    let body = async |group: &CollectiveGroup| {
        let rank = group.rank() as usize;
        let process = group.process();
        {
            let mut calls = pin!(async {
                group.set_up().await.unwrap();
                try_all(group, Round { form: Form::Blocking, ..Round::new(count, size, seed) }).await;
            });
            until(|| (knows[rank].get() || poll_once(calls.as_mut()).is_some()).then_some(())).await;
        }
        if rank == victim {
            has_finished.set(true);
            return steps.set(usize::MAX);
        }
        until(|| knows[rank].get().then_some(())).await;
        process.engine.fail_peer(dead, &error!(ProcFailed, "it was killed"));
        let survivors: Group = group.group().processes().filter(|member| *member != dead).collect();
        let survivors = CollectiveGroup::new(process.clone(), ContextId::from_seed(3), survivors, None);
        try_all(&survivors, Round::new(4, size - 1, seed)).await;
        until(|| process.engine.is_quiet().then_some(())).await;
    };
    world::run(&groups, seed, body, |rank| {
        if rank == victim {
            steps.set(steps.get().saturating_add(1));
        } else if steps.get() > step && random.u8(..8) == 0 {
            knows[rank].set(true);
        } else if !knows[rank].get() && random.u8(..) == 0 {
            world::flood(&groups[rank], random.u32(..size as u32));
        }
        rank != victim || steps.get() <= step
    });
    !has_finished.get()
}

#[test]
fn no_result_is_wrong_and_the_survivors_go_on_whenever_a_rank_dies() {
    let cases: [(&[u32], _, _); 6] = [
        (&[0; 3], "basic", 3),
        (&[0; 4], "tuned", 3),
        (&[0; 3], "tuned", 20_000),
        (&[0; 4], "adapt", 550),
        (&[0; 3], "sm", 4500),
        (&[0, 0, 1, 1], "", 3),
    ];
    for (hosts, components, count) in cases {
        for victim in 0..hosts.len() {
            assert!((0..).take_while(|step| survive(hosts, components, count, victim, *step)).count() > 5);
        }
    }
}
