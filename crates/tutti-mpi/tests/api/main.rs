//! The Rust API on several ranks, and the misuse that must stay safe.

mod buffers;
mod collectives;
mod programs;
mod requests;
mod windows;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tutti::{Class, Comm, Max, Result, Sum};

#[tutti::test(3)]
fn collectives_give_what_their_names_say(world: &Comm) -> Result {
    let rank = world.rank();
    assert_eq!(
        world.reduce(&[rank, 1], |a: [usize; 2], b: [usize; 2]| [a[0] + b[0], a[1] + b[1]], 1)?,
        (rank == 1).then_some([3, 3])
    );
    assert_eq!((world.scan(&rank, Sum)?, world.exclusive_scan(&rank, Max)?), ([0, 1, 3][rank], rank.checked_sub(1)));
    assert_eq!(world.alltoall(&[rank, 10 + rank, 20 + rank])?, [0, 1, 2].map(|from| 10 * rank + from));
    assert_eq!(world.reduce_scatter(&[1, 2, 3], Sum)?, [3 * rank + 3]);
    assert_eq!(world.allgather_lists(&vec![7u8; rank])?, [vec![], vec![7], vec![7, 7]]);
    assert_eq!(world.scatter((rank == 0).then_some(&[4, 5, 6][..]), 1, 0)?, [4 + rank]);
    Ok(())
}

#[tutti::test(2)]
fn a_request_can_be_awaited(world: &Comm) -> Result {
    let mut sum = pin!(async { world.start_allreduce(&[1, 2], Sum)?.await });
    loop {
        if let Poll::Ready(sum) = sum.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            assert_eq!(sum?, [2, 4]);
            return Ok(());
        }
    }
}

#[tutti::test(2)]
fn a_scope_that_fails_lets_go_of_a_forgotten_buffer(world: &Comm) -> Result {
    let mut buffer = 0u8;
    let other = 1 - world.rank();
    let failed = world.scope(|scope| {
        std::mem::forget(scope.recv(&mut buffer, other)?);
        world.send(&0u8, 2)
    });
    assert_eq!(failed.unwrap_err().class(), Class::Rank);
    world.barrier()?;
    assert_eq!((world.exchange(&9u8, other, other)?, buffer), (9, 0));
    Ok(())
}

#[test]
fn a_panic_on_one_rank_ends_the_job_with_its_message() {
    let body = |world: &Comm| if world.rank() == 1 { panic!("out of cheese") } else { world.barrier() };
    let job = || tutti::__private::run_test("api::a_panic_on_one_rank_ends_the_job_with_its_message", 2, body);
    let panic = std::panic::catch_unwind(job).unwrap_err();
    let text = panic.downcast_ref::<String>().unwrap();
    assert!(text.contains("rank 1") && text.contains("out of cheese"), "{text}");
}
