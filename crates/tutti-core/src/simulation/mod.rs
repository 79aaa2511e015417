//! Whole ranks, from start to end, in a deterministic simulation.

mod job;
mod scheduler;

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use job::{Job, Rank};
pub(crate) use scheduler::{Waiter, random_bytes};
use tutti_base::{Class, Result};
use tutti_coll::{Collective, Form};
use tutti_datatype::{Buffer, Op};
use tutti_engine::{Delivery, Group, Outcome, Pattern, next_message};
use tutti_mem::Region;

use crate::{Comm, ReceiveFilter, Request, World, internal_messages};

/// In the place of a result, only news of a fault may come.
fn unless_faulty<T>(rank: &Rank, result: Result<T>) -> Option<T> {
    let is_fault = |class| rank.may_see_deaths && matches!(class, Class::ProcFailed | Class::Revoked);
    result.inspect_err(|error| assert!(is_fault(error.class()), "{error}")).ok()
}

fn count_peers(comm: &Comm) -> Result {
    let [count] = comm.block_on(internal_messages::allreduce(comm.collectives(), Op::Sum, [1]))?;
    assert_eq!(count, u64::from(comm.peers().size()));
    Ok(())
}

/// Sends the next rank more than a queue holds, and leaves it to the library to finish that.
fn pass_on(rank: &Rank, comm: &Arc<Comm>) {
    let (me, size) = (comm.rank(), comm.peers().size());
    let lens = || [0, 100_000].into_iter().chain([30_000; 10]).zip(0..);
    for (len, tag) in lens() {
        let data = Buffer::from(Region::copy_of(&vec![tag as u8; len][..]));
        let send = unless_faulty(rank, comm.start_send(&data, (me + 1) % size, tag, 0, Delivery::Standard));
        send.flatten().into_iter().for_each(|send| send.detach());
    }
    for (len, tag) in lens() {
        let (into, source) =
            (Region::scratch(len), ReceiveFilter { rank: Some((me + size - 1) % size), tag: Some(tag) });
        if unless_faulty(rank, comm.receive(into.clone().into(), source).error.map_or(Ok(()), Err)).is_some() {
            assert!(into.view().to_vec() == vec![tag as u8; len]);
        }
    }
}

fn with_world(rank: &Rank, body: impl FnOnce(&Arc<Comm>)) {
    let runtime = rank.start();
    let world = World::start(&runtime).unwrap();
    body(&world.all);
    world.finish().unwrap();
    runtime.release(|_| ());
}

#[test]
fn finalize_finishes_the_sends_that_are_under_way() {
    Job::of(3).explore(|rank| with_world(rank, |world| pass_on(rank, world)));
}

#[test]
fn sessions_restart_while_peers_are_still_ending() {
    Job::of(3).explore(|rank| {
        for round in ["first", "second", "third"] {
            let runtime = rank.start();
            let comm = unless_faulty(rank, Comm::from_group(&runtime, &runtime.job_group(), round));
            if let Some(comm) = comm.flatten() {
                unless_faulty(rank, count_peers(&comm));
                // After a death, the neighbour may have no communicator to receive on.
                (!rank.may_see_deaths).then(|| pass_on(rank, &comm));
            }
            runtime.release(|_| ());
        }
    });
}

#[test]
fn disconnect_ends_on_both_sides() {
    let meet_and_part = |rank: &Rank, world: &Arc<Comm>| {
        let leader = world.rank() / 2 * 2;
        let half = world.subset(Group::consecutive(world.group().process(leader), 2), None)?.unwrap();
        let both = half.intercomm(0, Ok((world, 2 - leader)), 0)?;
        count_peers(&both)?;
        (!rank.may_see_deaths).then(|| pass_on(rank, &both));
        both.disconnect()
    };
    Job::of(4).explore(|rank| {
        with_world(rank, |world| {
            // A half in which nobody has died learns from the world that the other will not come.
            unless_faulty(rank, meet_and_part(rank, world)).unwrap_or_else(|| world.revoke());
        })
    });
}

#[test]
fn the_survivors_shrink_until_all_are_well() {
    Job::of(4).explore(|rank| {
        with_world(rank, |world| {
            let mut comm = world.clone();
            loop {
                let went_well = unless_faulty(rank, count_peers(&comm)).is_some();
                let (agreed, verdict) = std::sync::mpsc::channel();
                let store = move |flag| agreed.send(flag).map_err(|_| unreachable!());
                if comm.start_agree(went_well.into(), store).wait().error.is_none() && verdict.recv() == Ok(1) {
                    break;
                }
                let (shrunk, survivors) = std::sync::mpsc::channel();
                assert!(
                    comm.start_shrink(move |comm| shrunk.send(comm).map_err(|_| unreachable!())).wait().error.is_none()
                );
                comm = survivors.recv().unwrap();
                assert_eq!(comm.size(), 3);
            }
        })
    });
}

#[test]
fn a_run_replays_from_its_seed() {
    let job = Job::of(3);
    let order = |seed| job.run(seed, None, &|rank| with_world(rank, |world| pass_on(rank, world))).order;
    assert!(order(1) == order(1) && order(1) != order(2));
}

/// Starts a task that counts its polls.
fn start_counted(
    comm: &Arc<Comm>,
    polls: &Arc<AtomicU32>,
    work: impl Future<Output = Result> + Send + 'static,
) -> Request {
    let polls = polls.clone();
    let mut work = Box::pin(work);
    comm.start(
        false,
        poll_fn(move |context| {
            polls.fetch_add(1, Relaxed);
            work.as_mut().poll(context).map_ok(|()| Outcome::default())
        }),
    )
}

#[test]
fn pending_collectives_and_idle_tasks_are_polled_only_when_they_can_go_on() {
    const CALLS: u32 = 300;
    let program = |world: &Arc<Comm>| {
        let idle_polls = Arc::default();
        let process = world.runtime().process.clone();
        let silence = Pattern::new(world.context(), None, Some(7));
        let _idle = start_counted(world, &idle_polls, async move {
            next_message(&process.engine, silence).await;
            Ok(())
        });
        // The first round goes by messages, and the second through the area.
        for _ in 0..2 {
            let polls = Arc::default();
            let start = |_| {
                let group = world.collectives().clone();
                let call = group.call(&Collective::Barrier, Form::Immediate);
                start_counted(world, &polls, async move { group.run(call, &Collective::Barrier).await })
            };
            for mut request in Vec::from_iter((0..CALLS).map(start)) {
                assert!(request.wait().error.is_none());
            }
            assert!(polls.load(Relaxed) < 30 * CALLS, "{polls:?}");
            for _ in 0..10 {
                world.barrier().unwrap();
            }
        }
        assert!(idle_polls.load(Relaxed) <= 2);
    };
    Job::of(3).run(1, None, &|rank| with_world(rank, program));
}
