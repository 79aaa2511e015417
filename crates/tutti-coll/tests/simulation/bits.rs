//! The bits of floating-point results.

use std::cell::RefCell;

use tutti_coll::{Collective, CollectiveGroup, Form, Reduction, Root};
use tutti_datatype::{Basic, Op, Reducer};
use tutti_mem::Region;

use crate::world;

/// The results of all reductions of doubles whose sum depends on the order, on each rank. They are the same before and
/// after the areas have been set up.
fn results(hosts: &[u32], settings: &[(&str, &str)], count: usize, form: Form, seed: u64) -> Vec<Vec<u8>> {
    let size = hosts.len();
    let results = RefCell::new(vec![Vec::new(); size]);
    let reduce_all = async |group: &CollectiveGroup| {
        let mut random = fastrand::Rng::with_seed(group.rank().into());
        let terms = (0..count * size).map(|_| (random.f64() - 0.5) * 10f64.powi(random.i32(0..6)));
        let terms = Region::copy_of(&terms.flat_map(f64::to_ne_bytes).collect::<Vec<u8>>()[..]);
        let calls: [(usize, &dyn Fn(Reduction) -> Collective); 5] = [
            (1, &Collective::Allreduce),
            (1, &|reduction| Collective::Reduce(reduction, Root::Rank(size as u32 / 2))),
            (1, &Collective::Scan),
            (1, &Collective::Exscan),
            (size, &|reduction| Collective::ReduceScatter(reduction, vec![8 * count; size])),
        ];
        let mut bytes = Vec::new();
        for (blocks, make) in calls {
            let result = Region::try_zeroed(8 * count).unwrap();
            let reducer = Reducer::new(Op::Sum, &Basic::Double.into()).unwrap();
            let send = Some(terms.slice(0, 8 * count * blocks).into());
            let collective = make(Reduction { send, receive: result.clone().into(), reducer });
            group.run(group.call(&collective, form), &collective).await.unwrap();
            let is_defined = !matches!(collective, Collective::Reduce(..)) || group.rank() == size as u32 / 2;
            bytes.extend(if is_defined { result.view().to_vec() } else { Vec::new() });
        }
        bytes
    };
    let body = async |group: &CollectiveGroup| {
        let early = reduce_all(group).await;
        group.set_up().await.unwrap();
        assert!(reduce_all(group).await == early, "the bits change on {hosts:?} with {settings:?}");
        results.borrow_mut()[group.rank() as usize] = early;
    };
    world::run(&world::groups(hosts, settings, seed), seed, body, |_| true);
    results.into_inner()
}

#[test]
fn reproducible_bits_depend_only_on_the_number_of_ranks() {
    let short = (1..=35).map(|size| (size, 20));
    for (size, count) in short.chain([(3, 30_000), (6, 9000), (7, 9000), (19, 2000)]) {
        let one_host = vec![0; size];
        let wanted = results(&one_host, &[("coll", "basic")], count, Form::Persistent, 0);
        let dealt_out = Vec::from_iter((0..size as u32).map(|rank| rank % 3));
        for (hosts, components, form) in [
            (&one_host, "tuned", Form::Blocking),
            (&one_host, "adapt", Form::Immediate),
            (&one_host, "", Form::Blocking),
            (&dealt_out, "", Form::Immediate),
        ] {
            let settings = [("coll", components), ("coll_reproducible", "1")];
            assert!(results(hosts, &settings, count, form, size as u64) == wanted, "{components} on {hosts:?}");
        }
    }
}

#[test]
fn by_default_a_call_keeps_its_bits_in_all_forms() {
    for (size, per_host, count) in [(5, 5, 20), (5, 5, 40_000), (20, 20, 300), (9, 4, 20), (9, 4, 20_000)] {
        let hosts = Vec::from_iter((0..size).map(|rank| rank / per_host));
        let wanted = results(&hosts, &[], count, Form::Blocking, 1);
        assert!(results(&hosts, &[], count, Form::Persistent, 1) == wanted);
    }
}
