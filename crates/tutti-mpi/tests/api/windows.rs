//! Windows that are dropped, and shared windows.

use tutti::{Class, Comm, Result};

#[tutti::test(2, "--mca", "btl", "tcp,self")]
fn a_dropped_window_stays_in_reach_over_tcp(world: &Comm) -> Result {
    for does_other_close in [false, true] {
        let mut window = world.window::<(bool, u64)>(1)?;
        if world.rank() == 0 {
            window.lock(0)?.put(0, &[(true, 7)])?;
            drop(window);
            world.barrier()?;
            continue;
        }
        world.barrier()?;
        assert_eq!(window.lock(0)?.get(0, 1)?, [(true, 7)]);
        if does_other_close {
            window.close()?;
        }
    }
    Ok(())
}

#[tutti::test(3)]
fn a_shared_window_is_one_array_of_uneven_parts(world: &Comm) -> Result {
    let rank = world.rank();
    let mut table = world.shared_window::<[u8; 3]>(rank)?;
    assert_eq!(table.read()?, [[0; 3]; 3]);
    assert_eq!([0, 2, 3].map(|rank| table.range_of(rank)), [Some(0..0), Some(1..3), None]);
    for round in 0..100 {
        table.write(|mine| mine.fill([round, rank as u8, 0]))?;
        assert_eq!(table.read()?, [1, 2, 2].map(|rank| [round, rank, 0]));
    }
    assert!(world.shared_window::<u64>(0)?.read()?.is_empty());
    let mixed = if rank == 0 { world.shared_window::<u8>(8).err() } else { world.shared_window::<u64>(1).err() };
    assert_eq!(mixed.unwrap().class(), Class::Type);
    Ok(())
}
