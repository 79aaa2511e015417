use std::ptr;
use std::sync::LazyLock;

use fastrand::Rng;

use super::description::{Abi, ID_BITS, NO_ID, PREDEFINED_IDS};
use super::library::{Objects, register_objects};
use super::named_handles::NAMED_HANDLES;

const COMM_NULL: u32 = 0x100;

/// Gives Open MPI's predefined handles addresses, as loading its library does.
fn register_open_mpi() {
    static OBJECTS: LazyLock<Objects> = LazyLock::new(|| {
        let ids = NAMED_HANDLES.iter().map(|named| named.id as usize);
        Objects::new(&Vec::from_iter(ids.map(|id| (id, ptr::without_provenance(0x5555_0000_0000 + id * 512)))))
    });
    register_objects(&OBJECTS);
}

#[test]
fn every_handle_decodes_to_its_own_number() {
    register_open_mpi();
    let mut random = Rng::with_seed(1);
    for abi in Abi::ALL {
        for named in NAMED_HANDLES {
            let null = if named.name.ends_with("_NULL") { named.id } else { COMM_NULL };
            assert_eq!(abi.decode(abi.encode(named.id), null), named.id, "{} of {abi:?}", named.name);
        }
        for _ in 0..1000 {
            let id = random.u32(PREDEFINED_IDS as u32..1 << ID_BITS);
            assert_eq!(abi.decode(abi.encode(id), COMM_NULL), id);
        }
    }
}

#[test]
fn the_upper_half_of_an_int_handle_is_ignored() {
    for id in [COMM_NULL, COMM_NULL + 1, 1 << 22] {
        assert_eq!(Abi::Mpich.decode(Abi::Mpich.encode(id) | 0xdead_beef << 32, COMM_NULL), id);
    }
}

#[test]
fn an_invented_value_never_decodes_to_a_predefined_handle() {
    register_open_mpi();
    let mut random = Rng::with_seed(2);
    for abi in Abi::ALL {
        let near_misses = NAMED_HANDLES.iter().map(|named| abi.encode(named.id) + 0x1_0001);
        let any_bits: Vec<usize> = (0..10_000).map(|_| random.usize(..)).collect();
        for raw in near_misses.chain(any_bits) {
            let id = abi.decode(raw, COMM_NULL);
            assert!(id == NO_ID || (PREDEFINED_IDS as u32..1 << ID_BITS).contains(&id), "{raw:#x} is {id:#x}");
        }
    }
}
