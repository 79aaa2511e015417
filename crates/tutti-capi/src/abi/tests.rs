use std::ops::Range;
use std::ptr;

use fastrand::Rng;

use super::description::{Abi, ID_BITS, NO_ID, PREDEFINED_IDS, Predefined, StatusLayout};
use super::encoding::PredefinedIndex;

const NULL: u32 = 0x100;
/// About as many as there really are.
const IDS: Range<u32> = 0x100..0x1c0;

/// All tests of this crate run on an ABI with MPICH's constants and layouts, which differ most from the standard's.
#[unsafe(no_mangle)]
static TUTTI_ABI: Abi = abi_with(true, 0b11 << 30, 0x4400_0000, 1);

/// Each predefined handle is `base + id * spacing`.
const fn abi_with(int_handles: bool, dynamic_tag: usize, base: usize, spacing: usize) -> Abi {
    let mut predefined = [ptr::null(); PREDEFINED_IDS];
    let mut id = IDS.start as usize;
    while id < IDS.end as usize {
        predefined[id] = ptr::without_provenance(base + id * spacing);
        id += 1;
    }
    Abi {
        name: "test",
        version: None,
        column: 1,
        int_handles,
        dynamic_tag,
        allows_aliased_buffers: false,
        allows_byte_arithmetic: false,
        has_errhandler_class: true,
        fortran_key_offset: 1,
        predefined: Predefined(predefined),
        status: StatusLayout { count: 0, cancelled: None },
    }
}

/// One of each style: small numbers, `int`s with tag bits, and the addresses of objects.
fn abis() -> [Abi; 3] {
    [
        abi_with(false, 0, 0, 1),
        abi_with(true, 0b11 << 30, 0x4400_0000, 1),
        abi_with(false, 1 << 60, 0x5555_0000_0000, 512),
    ]
}

#[test]
fn every_handle_decodes_to_its_own_number() {
    let mut random = Rng::with_seed(1);
    for abi in abis() {
        let index = PredefinedIndex::new();
        let dynamic = (0..1000).map(|_| random.u32(PREDEFINED_IDS as u32..1 << ID_BITS));
        for id in IDS.chain(dynamic) {
            assert_eq!(abi.decode(abi.encode(id), NULL, &index), id);
        }
    }
}

#[test]
fn the_upper_half_of_an_int_handle_is_ignored() {
    let [_, abi, _] = abis();
    let index = PredefinedIndex::new();
    for id in [NULL, NULL + 1, 1 << 22] {
        assert_eq!(abi.decode(abi.encode(id) | 0xdead_beef << 32, NULL, &index), id);
    }
}

#[test]
fn an_invented_value_never_decodes_to_a_predefined_handle() {
    let mut random = Rng::with_seed(2);
    for abi in abis() {
        let index = PredefinedIndex::new();
        let near_misses = IDS.map(|id| abi.encode(id) + 0x1_0001);
        let any_bits: Vec<usize> = (0..10_000).map(|_| random.usize(..)).collect();
        for raw in near_misses.chain(any_bits) {
            let id = abi.decode(raw, NULL, &index);
            assert!(id == NO_ID || (PREDEFINED_IDS as u32..1 << ID_BITS).contains(&id), "{raw:#x} is {id:#x}");
        }
    }
}
