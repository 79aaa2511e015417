use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use fastrand::Rng;

use super::id::Handle;
use super::integer::{from_integer, to_integer};
use super::kind::{self, Kind};
use super::table::{RESERVED_ID, Table};
use crate::abi::{Abi, ID_BITS, NO_ID};

fn new_table<T: Send + Sync>() -> Box<Table<kind::Comm, T>> {
    Box::new(Table::new())
}

fn remove<T: Send + Sync>(table: &Table<kind::Comm, T>, handle: Handle<kind::Comm>) -> Option<T> {
    // SAFETY: these tests only inspect objects, and so hold no references.
    unsafe { table.remove(handle) }
}

#[test]
fn a_table_agrees_with_a_map() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let table = new_table();
        let mut model = BTreeMap::new();
        let mut ever_given = vec![Handle::NULL];
        for value in 0..5000 {
            let handle = match random.u8(..4) {
                0 => Handle::new(random.u32(..1 << ID_BITS)),
                _ => ever_given[random.usize(..ever_given.len())],
            };
            match random.u8(..5) {
                0 | 1 => {
                    let new = table.insert(value).unwrap();
                    assert!(!new.is_predefined() && new.id() != RESERVED_ID, "seed {seed}");
                    assert_eq!(model.insert(new.id(), value), None, "seed {seed}");
                    ever_given.push(new);
                }
                2 => assert_eq!(remove(&table, handle), model.remove(&handle.id()), "seed {seed}"),
                _ => assert_eq!(table.inspect(handle, |value| *value), model.get(&handle.id()).copied(), "seed {seed}"),
            }
        }
        let mut ids: Vec<u32> = table.handles().into_iter().map(Handle::id).collect();
        ids.sort();
        assert!(ids.iter().eq(model.keys()), "seed {seed}");
    }
}

#[test]
fn a_freed_handle_stays_invalid_while_its_slot_is_reused() {
    let table = new_table();
    let stale = table.insert(0).unwrap();
    remove(&table, stale);
    for value in 1..255 {
        let handle = table.insert(value).unwrap();
        assert!(!table.contains(stale));
        assert_eq!(remove(&table, stale), None);
        assert_eq!(remove(&table, handle), Some(value));
    }
}

#[test]
fn a_slot_never_wraps_around_to_a_predefined_handle() {
    let table = new_table();
    for value in 0..1000 {
        let handle = table.insert(value).unwrap();
        assert!((RESERVED_ID + 1..1 << ID_BITS).contains(&handle.id()));
        assert_eq!(remove(&table, handle), Some(value));
    }
}

#[test]
fn a_predefined_object_is_defined_once_and_again_after_its_removal() {
    let table = new_table();
    let world = Handle::new(kind::Comm::NULL + 1);
    table.define(world, 1);
    table.define(world, 2);
    assert_eq!(remove(&table, world), Some(1));
    assert!(table.insert(3).unwrap() != world);
    table.define(world, 4);
    assert_eq!(table.inspect(world, |value| *value), Some(4));
}

#[test]
fn clearing_drops_each_object_once() {
    let table = new_table();
    let counter = Arc::new(());
    for _ in 0..3000 {
        table.insert(counter.clone()).unwrap();
    }
    // SAFETY: there are no references.
    unsafe { table.clear() };
    assert_eq!(Arc::strong_count(&counter), 1);
    assert!(table.handles().is_empty());
}

#[test]
fn threads_never_see_each_others_objects() {
    let table = new_table();
    thread::scope(|scope| {
        for owner in 0..4 {
            let table = &table;
            scope.spawn(move || {
                for _ in 0..20 {
                    let handles: Vec<_> = (0..500).map(|number| table.insert([owner, number]).unwrap()).collect();
                    for (number, handle) in handles.into_iter().enumerate() {
                        assert_eq!(remove(table, handle), Some([owner, number]));
                    }
                }
            });
        }
    });
}

#[test]
fn handles_survive_the_trip_through_fortran() {
    fn check<K: Kind>() {
        let named = Handle::<K>::all_named().iter().map(|named| named.id);
        for id in named.chain([RESERVED_ID, RESERVED_ID + 1024, (1 << ID_BITS) - 1]) {
            for abi in Abi::ALL {
                let integer = to_integer(Handle::<K>::new(id), abi);
                assert_eq!(from_integer::<K>(integer, abi).id(), id, "{} of {abi:?}", K::NAME);
                for other in Abi::ALL {
                    let misread = from_integer::<K>(integer, other).id();
                    assert!(misread == id || misread == NO_ID, "{} {id:#x} of {abi:?} in {other:?}", K::NAME);
                }
            }
        }
    }
    check::<kind::File>();
    check::<kind::Message>();
    check::<kind::Comm>();
    check::<kind::Datatype>();
    check::<kind::Op>();
    check::<kind::Request>();
    check::<kind::Errhandler>();
    check::<kind::Win>();
}
