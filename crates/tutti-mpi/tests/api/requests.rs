//! Sets of requests, persistent requests, and requests that are dropped.

use std::sync::Arc;

use tutti::{Class, Comm, Layout, RequestSet, Result, Sum};

#[tutti::test(2)]
fn requests_come_out_as_they_end(world: &Comm) -> Result {
    if world.rank() == 1 {
        for tags in [&[2][..], &[3, 0], &[1]] {
            world.recv::<u8>(0)?;
            tags.iter().try_for_each(|tag| world.send(tag, (0, *tag)))?;
        }
        return Ok(());
    }
    let mut set = (0..4).map(|tag| world.start_recv::<u32>(1, (1, tag))).collect::<Result<RequestSet<_>>>()?;
    assert!(set.try_wait_some().is_empty());
    world.send(&0u8, 1)?;
    let (number, received) = set.wait_any().unwrap();
    assert_eq!((number, received?.0), (2, vec![2]));
    world.send(&0u8, 1)?;
    let mut numbers = Vec::new();
    while numbers.len() < 2 {
        numbers.extend(set.wait_some().into_iter().map(|(number, _)| number));
    }
    numbers.sort();
    assert_eq!((numbers, set.len()), (vec![0, 3], 1));
    world.send(&0u8, 1)?;
    assert_eq!(set.wait_all()?[0].0, [1]);
    assert!(RequestSet::<()>::new().wait_any().is_none());
    Ok(())
}

#[tutti::test(2)]
fn persistent_requests_run_on_any_array_that_fits(world: &Comm) -> Result {
    const HALF: usize = 30_000;
    let other = 1 - world.rank();
    let mut swap = world.persistent();
    swap.send(&Layout::strided(0, HALF, 1, 2)?, other)?;
    swap.recv(&Layout::strided(1, HALF, 1, 2)?, other)?;
    for round in 0..4 {
        let mut array = vec![round + world.rank(); 2 * HALF];
        if round % 2 == 0 {
            swap.run(&mut array)?;
        } else {
            world.scope(|scope| scope.start(&swap, &mut array).map(std::mem::forget))?;
        }
        assert_eq!(array, [round + world.rank(), round + other].repeat(HALF));
    }
    assert_eq!(swap.run(&mut [0; 9]).unwrap_err().class(), Class::Buffer);
    world.persistent::<u8>().run(&mut [])
}

#[tutti::test(2)]
fn a_dropped_send_arrives_at_any_size_and_then_frees_its_message(world: &Comm) -> Result {
    for len in [10, 1 << 20] {
        let message = Arc::new(vec![1u8; len]);
        if world.rank() == 0 {
            drop(world.start_send(message.clone(), 1)?);
        }
        world.barrier()?;
        if world.rank() == 1 {
            assert_eq!(world.recv_vec::<u8>(0)?.0, *message);
        }
        // What has ended is freed when the next request is dropped.
        while Arc::strong_count(&message) > 1 {
            drop(world.myself()?.start_barrier()?);
            world.try_probe(tutti::Any)?;
        }
    }
    // Nobody receives this one, which must not keep the job from ending.
    world.start_send(vec![0u8; 1 << 20], 1 - world.rank()).map(drop)
}

#[tutti::test(3)]
fn a_dropped_collective_goes_on_and_a_dropped_receive_does_not(world: &Comm) -> Result {
    let sum = world.start_allreduce(&vec![1; 100_000], Sum)?;
    if world.rank() == 0 {
        drop(sum);
    } else {
        assert_eq!(sum.wait()?, [3; 100_000]);
    }
    drop(world.start_recv::<u8>(1, world.rank())?);
    world.start_recv::<u8>(1, world.rank())?.cancel();
    assert_eq!(world.exchange(&5u8, world.rank(), world.rank())?, 5);
    Ok(())
}
