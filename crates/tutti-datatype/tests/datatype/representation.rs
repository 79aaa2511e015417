use tutti_datatype::{Basic, Buffer, Datatype};

use crate::region;

#[test]
fn external32_is_big_endian_with_its_own_sizes() {
    let fields =
        [(1, 0, Basic::LongDouble), (2, 16, Basic::Long), (1, 32, Basic::CFloatComplex), (1, 40, Basic::ShortInt)];
    let datatype = Datatype::structure(&fields.map(|(length, place, basic)| (length, place, basic.into()))).unwrap();
    let quad = 0x3fff_8000u128 << 96;
    let long_double = if cfg!(target_arch = "x86_64") { 0x3fff_c000u128 << 48 } else { quad };
    let native = [
        &long_double.to_le_bytes()[..],
        &(-2i64).to_le_bytes(),
        &7i64.to_le_bytes(),
        &1f32.to_le_bytes(),
        &2f32.to_le_bytes(),
        &[1, 2, 0, 0, 3, 4, 5, 6],
    ];
    let external = [
        &quad.to_be_bytes()[..],
        &(-2i32).to_be_bytes(),
        &7i32.to_be_bytes(),
        &1f32.to_be_bytes(),
        &2f32.to_be_bytes(),
        &[2, 1, 6, 5, 4, 3],
    ];
    let native = native.concat().repeat(2);
    let external = external.concat().repeat(2);

    let mut packed = vec![0; 2 * datatype.external32_size()];
    datatype.pack_external32(&Buffer::within(&region(&native), 0, 2, &datatype).unwrap(), packed.as_mut_slice().into());
    assert_eq!(packed, external);

    let memory = region(&[0; 96]);
    let target = Buffer::within(&memory, 0, 2, &datatype).unwrap();
    assert_eq!(datatype.unpack_external32(external[..23].into(), &target), 24);
    assert_eq!(datatype.unpack_external32(external[..].into(), &target), target.len());
    assert_eq!(memory.view().to_vec(), native);
}

#[test]
fn substitution_scales_displacements_in_items_but_not_those_in_bytes() {
    let long = Datatype::basic(Basic::Long);
    let narrowed = |datatype: Datatype| datatype.substitute(&mut |_| Ok(Basic::Int.into())).unwrap().extent();
    assert_eq!(narrowed(long.vector(2, 1, 3).unwrap()), 16);
    assert_eq!(narrowed(long.hvector(2, 1, 24).unwrap()), 28);
}
