//! The kinds of items and buffers, in messages and files.

use std::path::PathBuf;

use tempfile::TempDir;
use tutti::{BitAnd, BitOr, Class, Comm, Element, Layout, Result, Sum};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Padded<T> {
    flag: bool,
    value: T,
    marks: [[bool; 2]; 2],
}

fn padded(value: usize) -> Padded<usize> {
    Padded { flag: value % 2 == 1, value, marks: [[true, false], [false, value > 2]] }
}

/// A path that all ranks share, in a folder that lasts as long as rank 0 keeps it.
fn shared_path(world: &Comm) -> Result<(PathBuf, TempDir)> {
    let folder = TempDir::new()?;
    let mut path = folder.path().join("items").display().to_string().into_bytes();
    world.broadcast_vec(&mut path, 0)?;
    Ok((String::from_utf8(path).unwrap().into(), folder))
}

#[tutti::test(2)]
fn padding_stays_behind_and_any_byte_is_a_valid_bool(world: &Comm) -> Result {
    let other = 1 - world.rank();
    world.send(&padded(1), other)?;
    assert_eq!(world.recv_vec::<u8>(other)?.0, [&[1][..], &1usize.to_ne_bytes(), &[1, 0, 0, 0]].concat());
    world.send(&[0u8, 1, 2, 255], other)?;
    assert_eq!(world.recv::<[bool; 4]>(other)?.map(u8::from), [0, 1, 1, 1]);

    let many = Vec::from_iter((0..20_000).map(padded));
    assert_eq!(world.exchange(&many, other, other)?, many);
    let mut three = [padded(7); 3];
    world.scope(|scope| {
        let _receive = scope.recv(&mut three[..], other)?;
        scope.send(&many[..2], other).map(drop)
    })?;
    assert_eq!(three, [0, 1, 7].map(padded));
    Ok(())
}

#[tutti::test(3)]
fn items_that_need_packing_can_be_reduced(world: &Comm) -> Result {
    let rank = world.rank();
    assert_eq!(world.allreduce(&[rank == 1, true, false], BitOr)?, [true, true, false]);
    assert_eq!(world.allreduce(&vec![rank == 1, true], BitAnd)?, [false, true]);
    let least = |left: (f32, usize), right: (f32, usize)| if right.0 < left.0 { right } else { left };
    assert_eq!(world.allreduce(&([2.0, 0.5, 1.0][rank], rank), least)?, (0.5, 1));
    Ok(())
}

#[cfg(feature = "complex")]
#[tutti::test(2)]
fn complex_numbers_multiply_as_such(world: &Comm) -> Result {
    use num_complex::{Complex32, Complex64};
    assert_eq!(world.allreduce(&Complex64::I, tutti::Product)?, Complex64::new(-1.0, 0.0));
    assert_eq!(world.allreduce(&vec![Complex32::new(1.0, 2.0)], Sum)?, [Complex32::new(2.0, 4.0)]);
    Ok(())
}

/// Sends each subarray of a small array, and compares with the indices that a loop selects.
fn check_subarrays<T: Element + PartialEq + std::fmt::Debug>(world: &Comm, item: fn(usize) -> T) -> Result {
    let ranges = |len: usize| (0..=len).flat_map(move |start| (start..=len).map(move |end| start..end));
    let array = Vec::from_iter((0..24).map(item));
    for x in ranges(2) {
        for y in ranges(3) {
            for z in ranges(4) {
                let layout = Layout::subarray(&[2, 3, 4], &[x.clone(), y.clone(), z.clone()])?;
                let is_in = |at: &usize| x.contains(&(at / 12)) && y.contains(&(at / 4 % 3)) && z.contains(&(at % 4));
                let packed = world.exchange(&layout.of(&array)?, 0, 0)?;
                assert_eq!(packed, Vec::from_iter((0..24).filter(is_in).map(item)));
                let mut filled = vec![item(99); 24];
                world.exchange_into(&packed, 0, &mut layout.of_mut(&mut filled)?, 0)?;
                assert_eq!(filled, Vec::from_iter((0..24).map(|at| item(if is_in(&at) { at } else { 99 }))));
            }
        }
    }
    Ok(())
}

#[tutti::test(1)]
fn a_subarray_touches_its_own_items_alone(world: &Comm) -> Result {
    check_subarrays(world, |index| index as u16)?;
    check_subarrays(world, padded)
}

#[test]
fn a_layout_that_does_not_fit_is_refused() {
    let class = |layout: Result<Layout<u64>>| layout.err().map(|error| error.class());
    assert_eq!(class(Layout::subarray(&[2, 2], &[0..1, 1..3])), Some(Class::Arg));
    assert_eq!(class(Layout::subarray(&[2, 2, 2], &[0..1, 0..1])), Some(Class::Arg));
    assert_eq!(class(Layout::subarray(&[usize::MAX, 2], &[0..1, 0..1])), Some(Class::Count));
    assert_eq!(class(Layout::strided(0, 2, 3, 2)), Some(Class::Arg));
    assert_eq!(class(Layout::strided(1, 3, 1, usize::MAX)), Some(Class::Count));
    let layout = Layout::strided(1, 2, 2, 3).unwrap();
    assert!(layout.of(&[0; 6]).is_ok());
    assert_eq!(layout.of_mut(&mut [0; 5]).err().unwrap().message(), "the layout is for 6 items, but the array has 5");
}

#[tutti::test(2)]
fn a_long_strided_view_is_reduced_in_place(world: &Comm) -> Result {
    let odd = Layout::strided(1, 50_000, 1, 2)?;
    let mut numbers = Vec::from_iter(0..100_000u64);
    world.allreduce_in_place(&mut odd.of_mut(&mut numbers)?, Sum)?;
    assert!(numbers.into_iter().eq((0..100_000).map(|number| number * (1 + number % 2))));
    Ok(())
}

#[cfg(feature = "ndarray")]
#[tutti::test(2)]
fn the_views_of_ndarray_travel_in_their_own_order(world: &Comm) -> Result {
    use ndarray::{Array2, array, s};
    let other = 1 - world.rank();
    let matrix = array![[1, 2, 3], [4, 5, 6]];
    assert_eq!(world.exchange(&matrix.t(), other, other)?, matrix.t());
    assert_eq!(world.allreduce(&matrix.slice(s![..;-1, ..;2]), Sum)?, array![[8, 12], [2, 6]]);
    assert_eq!(world.allgather(&matrix.column(0).broadcast((2, 2)).unwrap())?, [1, 4].repeat(4));
    assert!(world.allgather(&matrix.slice(s![..0, ..;2]))?.is_empty());

    let mut into = Array2::<i32>::zeros((3, 2));
    let (mut left, mut right) = into.multi_slice_mut((s![.., 0], s![..;-1, 1]));
    world.scope(|scope| {
        let _receives = [scope.recv(&mut left, other)?, scope.recv(&mut right, other)?];
        matrix.rows().into_iter().try_for_each(|row| world.send(&row, other))
    })?;
    assert_eq!(into, array![[1, 6], [2, 5], [3, 4]]);

    let flags = array![[true, false], [true, true]].into_shared();
    let mut copy = flags.clone();
    world.exchange_into(&flags.t(), other, &mut copy, other)?;
    assert_eq!((copy.view(), flags[[0, 1]]), (flags.t(), false));
    Ok(())
}

#[tutti::test(2)]
fn ranks_write_the_insides_of_their_blocks_as_one_array(world: &Comm) -> Result {
    let rank = world.rank();
    let (path, _folder) = shared_path(world)?;
    let inside = Layout::subarray(&[4, 4], &[1..3, 1..3])?;
    let block = Vec::from_iter((0..16).map(|index| padded(100 * rank + index)));
    let mut file = world.replace_file(&path)?;
    file.set_layout(&Layout::subarray(&[2, 4], &[0..2, 2 * rank..2 * rank + 2])?)?;
    file.write_together_from(0, &inside.of(&block)?)?;
    let mut again = vec![padded(0); 16];
    file.sync()?;
    world.barrier()?;
    assert_eq!(file.read_into(0, &mut inside.of_mut(&mut again)?)?, 4);
    assert_eq!((again[10], again[11]), (block[10], padded(0)));
    file.close()?;
    let file = world.open_file::<Padded<usize>>(&path)?;
    assert_eq!((file.bytes()?, file.read(0, 9)?), (8 * 13, [5, 6, 105, 106, 9, 10, 109, 110].map(padded).into()));
    file.close()
}

#[tutti::test(2)]
fn a_file_that_is_replaced_loses_its_old_end(world: &Comm) -> Result {
    let (path, _folder) = shared_path(world)?;
    if world.rank() == 0 {
        std::fs::write(&path, "a long text")?;
    }
    world.barrier()?;
    let mut file = world.replace_file(&path)?;
    file.write_in_order(&[b'a' + world.rank() as u8])?;
    file.close()?;
    assert_eq!(std::fs::read(&path)?, b"ab");
    world.barrier()
}
