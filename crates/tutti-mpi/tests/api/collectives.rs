//! Collectives into the caller's buffer and on serde values, groups and grids.

use tutti::{Class, Comm, Layout, Result, Sum};

#[tutti::test(3)]
fn blocks_go_into_the_callers_buffer(world: &Comm) -> Result {
    let rank = world.rank();
    let column = Layout::strided(1, 3, 1, 2)?;
    let mut matrix = [9; 6];
    world.gather_into(&rank, &mut column.of_mut(&mut matrix)?, 1)?;
    assert_eq!(matrix, if rank == 1 { [9, 0, 9, 1, 9, 2] } else { [9; 6] });
    let mut mine = 9;
    world.scatter_into(&column.of(&matrix)?, &mut mine, 1)?;
    assert_eq!(mine, rank);
    world.allgather_into(&(rank + 3), &mut column.of_mut(&mut matrix)?)?;
    assert_eq!(matrix, [9, 3, 9, 4, 9, 5]);
    let mut three = [0; 3];
    world.alltoall_into(&column.of(&matrix)?, &mut three[..])?;
    assert_eq!(three, [rank + 3; 3]);
    world.allreduce_into(&column.of(&matrix)?, &mut three[..], Sum)?;
    assert_eq!(three, [9, 12, 15]);
    let error = world.allgather_into(&rank, &mut matrix[..]).unwrap_err();
    assert_eq!(error.message(), "6 items are not 1 for each of 3 ranks");
    Ok(())
}

#[tutti::test(3)]
fn lists_of_any_length_lie_side_by_side(world: &Comm) -> Result {
    let rank = world.rank();
    let list = vec![(rank as u8, 0.5); rank];
    let whole = [(1, 0.5), (2, 0.5), (2, 0.5)];
    let mut all = Vec::new();
    let lens = world.gather_lists_into(&list, &mut all, 2)?;
    assert_eq!((&lens[..], &all[..]), if rank == 2 { (&[0, 1, 2][..], &whole[..]) } else { Default::default() });
    let mut mine = vec![(7, 7.0); 7];
    world.scatter_lists_into(&all, &lens, &mut mine, 2)?;
    assert_eq!(mine, list);
    assert_eq!(world.allgather_lists_into(&list, &mut all)?, [0, 1, 2]);
    assert_eq!(all, whole);
    assert_eq!(world.alltoall_lists_into(&whole, &[0, 1, 2], &mut all)?, [rank; 3]);
    assert_eq!(all, list.repeat(3));
    assert_eq!(world.alltoall_lists_into::<u8>(&[], &[0; 3], &mut Vec::new())?, [0; 3]);
    assert_eq!(world.alltoall_lists_into(&whole, &[1, 1, 2], &mut all).unwrap_err().class(), Class::Count);
    Ok(())
}

#[cfg(feature = "serde")]
#[tutti::test(3)]
fn serde_values_take_part_in_collectives(world: &Comm) -> Result {
    let rank = world.rank();
    let words = ["", "one", "twice"].map(String::from);
    assert_eq!(world.broadcast_value((rank == 1).then(|| words.clone()), 1)?, words);
    assert_eq!(world.gather_values(&words[rank], 2)?, (rank == 2).then(|| words.to_vec()));
    assert_eq!(world.scatter_values((rank == 1).then_some(&words[..]), 1)?, words[rank]);
    assert_eq!(world.alltoall_values(&words)?, vec![words[rank].clone(); 3]);
    assert_eq!(world.allreduce_value(&words[rank], |left, right| left + "," + &right)?, ",one,twice");
    Ok(())
}

#[cfg(feature = "serde")]
#[tutti::test(3)]
fn a_value_that_one_rank_cannot_write_fails_all_with_the_reason(world: &Comm) -> Result {
    use std::os::unix::ffi::OsStrExt;
    let path = std::path::PathBuf::from(std::ffi::OsStr::from_bytes(if world.rank() == 1 { b"\xff" } else { b"a" }));
    let errors = [
        world.allgather_values(&path).unwrap_err(),
        world.broadcast_value(Some(path.clone()), 1).unwrap_err(),
        world.alltoall_values(&vec![path.clone(); 3]).unwrap_err(),
        world.allreduce_value(&path, |left, _| left).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.message().contains("invalid UTF-8")), "{errors:?}");
    Ok(())
}

#[tutti::test(3)]
fn groups_combine_like_ordered_sets(world: &Comm) -> Result {
    let all = world.group();
    let ends = all.select(&[2, 0])?;
    assert_eq!(ends.rank(), [Some(1), None, Some(0)][world.rank()]);
    assert_eq!(ends.union(&all), all.select(&[2, 0, 1])?);
    assert_eq!(all.intersection(&ends), all.select(&[0, 2])?);
    assert_eq!(all.ranks_in(&ends), [Some(1), None, Some(0)]);
    assert!(all.select(&[3]).is_err() && all.select(&[1, 1]).is_err());
    assert!(world.subset(&all.select(&[])?)?.is_none());
    assert_eq!(world.subset(&ends)?.map(|comm| comm.group()), ends.rank().map(|_| ends.clone()));
    Ok(())
}

#[tutti::test(6)]
fn a_grid_knows_its_shape_and_its_edges(world: &Comm) -> Result {
    let grid = world.grid(&[(0, false), (0, true)])?;
    let rank = grid.rank();
    assert_eq!(grid.dimensions()?, [(3, false), (2, true)]);
    assert_eq!(grid.coordinates_of(5)?, [2, 1]);
    assert_eq!((grid.rank_at(&[1, -1])?, grid.rank_at(&[-1, 1])?), (Some(3), None));
    assert_eq!(grid.subgrid(&[false, true])?.allgather(&rank)?, [rank & !1, rank | 1]);
    let mut above = 99;
    let status = grid.exchange_into(&rank, grid.shift(0, 1)?, &mut above, grid.shift(0, -1)?)?;
    assert_eq!((above, status.bytes), if rank < 2 { (99, 0) } else { (rank - 2, 8) });
    assert!(grid.recv::<u8>(None).unwrap_err().message().contains("missing neighbour"));
    Ok(())
}
