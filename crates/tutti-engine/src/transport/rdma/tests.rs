use tutti_base::{Class, error};
use tutti_mem::Region;

use super::simulated_job::{Job, context, process};
use crate::{Attached, Attempt, Delivery, OperationHandle, RemoteAccess};

#[test]
fn messages_of_all_kinds_arrive_in_order_on_all_lanes() {
    for seed in 0..12 {
        let mut job = Job::new(seed);
        job.fabric.wires().failing_registrations = 4;
        let mut messages = Vec::new();
        for _ in 0..300 {
            let from = job.random.usize(..3);
            let way = (from, (from + job.random.usize(1..3)) % 3, job.random.usize(..3));
            let longest = [1, 40, 9500, 200_000][job.random.usize(..4)];
            let len = job.random.usize(..longest);
            let data = job.noise(len);
            let delivery = if job.random.bool() { Delivery::Standard } else { Delivery::Synchronous };
            messages.push((way, job.send(way, &data, delivery), data));
            for _ in 0..job.random.usize(..20) {
                job.step();
            }
        }
        let mut receives = Vec::new();
        for (way, _, data) in &messages {
            let into = Region::scratch(if job.random.u32(..8) == 0 { data.len() / 2 } else { data.len() });
            receives.push((job.receive(*way, &into), into));
        }
        for (((from, to, _), sent, data), (received, into)) in messages.into_iter().zip(receives) {
            assert_eq!(job.wait(to, Some(received)).error.is_some(), into.len() < data.len(), "seed {seed}");
            assert!(job.wait(from, sent).error.is_none() && into.view().has_bytes_of(data.view().slice(0, into.len())));
        }
        job.close(&[0, 1, 2]);
        job.assert_nothing_is_registered();
        assert!(job.fabric.wires().accessed_bytes > 1 << 20);
        assert_eq!(job.engines.iter().map(|engine| engine.statistics().balance()).sum::<i64>(), 0);
    }
}

#[test]
fn a_lane_has_an_endpoint_only_once_it_is_used() {
    let mut job = Job::new(0);
    job.exchange((0, 1, 0), 8);
    assert_eq!(job.fabric.wires().inboxes.len(), 3);
    job.exchange((0, 1, 5), 8);
    assert_eq!(job.fabric.wires().inboxes.len(), 5);
}

#[test]
fn a_busy_peer_gets_only_its_credit_and_stalls_no_other() {
    let mut job = Job::new(1);
    job.exchange((0, 1, 0), 8);
    job.busy = Some(1);
    let sends = Vec::from_iter((0..70_000).map(|_| job.send((0, 1, 0), &Region::scratch(8), Delivery::Standard)));
    job.exchange((0, 2, 0), 100_000);
    assert!(job.fabric.wires().inboxes[1].as_ref().unwrap().len() <= 512);
    // So many make the sequence numbers wrap.
    job.busy = None;
    for sent in sends {
        let received = job.receive((0, 1, 0), &Region::scratch(8));
        assert!(job.wait(1, Some(received)).len == 8 && job.wait(0, sent).error.is_none());
    }
}

#[test]
fn a_message_for_a_rank_that_is_ending_reaches_its_next_start() {
    for seed in 0..40 {
        let mut job = Job::new(seed);
        if seed % 4 < 2 {
            job.exchange((0, 1, 0), 8);
        }
        let data = job.noise(if seed % 8 < 4 { 8 } else { 100_000 });
        job.run_until(|job| job.engines[1].is_quiet().then_some(()));
        let mut steps = job.random.usize(..30);
        let mut sent = None;
        job.run_until(|job| {
            if steps == 0 && sent.is_none() {
                sent = Some(job.send((0, 1, 0), &data, Delivery::Standard));
            }
            steps = steps.saturating_sub(1);
            (job.engines[1].close() && sent.is_some()).then_some(())
        });
        let leftovers = job.engines[1].take_leftovers();
        job.engines[1] = job.start(1, leftovers);
        let into = Region::scratch(data.len());
        let received = job.receive((0, 1, 0), &into);
        assert!(job.wait(1, Some(received)).error.is_none() && job.wait(0, sent.flatten()).error.is_none());
        assert!(into.view().has_bytes_of(data.view()), "seed {seed}");
    }
}

#[test]
fn a_cancelled_send_gives_its_registration_back() {
    let mut job = Job::new(0);
    let sent = job.send((0, 1, 0), &Region::scratch(100_000), Delivery::Standard);
    job.run_until(|job| (!job.fabric.wires().regions.is_empty()).then_some(()));
    job.engines[0].cancel(sent.unwrap());
    assert!(job.wait(0, sent).cancelled);
    job.assert_nothing_is_registered();
}

#[test]
fn a_read_from_a_dead_peer_fails_even_if_the_library_never_ends_it() {
    let mut job = Job::new(0);
    job.exchange((0, 1, 0), 8);
    job.fabric.wires().is_frozen = true;
    let _never_ends = job.send((0, 1, 0), &Region::scratch(100_000), Delivery::Standard);
    let received = job.receive((0, 1, 0), &Region::scratch(100_000));
    job.run_until(|job| (!job.fabric.wires().keys.is_empty()).then_some(()));
    job.busy = Some(0);
    job.engines[1].fail_peer(process(0), &error!(ProcFailed, "it has died"));
    assert_eq!(job.wait(1, Some(received)).error.map(|error| error.class()), Some(Class::ProcFailed));
    job.close(&[1]);
}

#[test]
fn a_peer_without_the_library_fails_a_send_that_may_not_use_tcp() {
    let mut job = Job::new(0);
    job.launcher.addresses.lock().unwrap()[1] = Some(Vec::new());
    let sent = job.send((0, 1, 0), &Region::scratch(8), Delivery::Standard);
    assert!(job.wait(0, sent).error.unwrap().message().contains("rank 0 cannot reach rank 1 through UCX"));
}

/// Rank 0 accesses rank 1. Gives `None` if that is refused.
fn access(job: &mut Job, attached: Attached, offset: usize, access: RemoteAccess) -> Option<Option<OperationHandle>> {
    job.run_until(|job| match job.engines[0].access(attached, offset, access.clone()) {
        Attempt::Started(handle) => Some(Some(handle)),
        Attempt::Busy => None,
        Attempt::Refused => Some(None),
    })
}

/// Has rank 0 attach memory of rank 1, which stays registered.
fn attach(job: &mut Job, memory: &Region) -> Attached {
    job.exchange((0, 1, 0), 8);
    let registered = job.engines[1].register(context(0), memory).unwrap();
    let attached = job.engines[0].attach(context(0), process(1), &registered.key).unwrap();
    std::mem::forget(registered);
    attached
}

#[test]
fn accesses_need_nothing_of_their_target_and_stay_within_its_memory() {
    let mut job = Job::new(0);
    let memory = Region::try_zeroed(808).unwrap();
    let attached = attach(&mut job, &memory);
    job.busy = Some(1);
    let data = job.noise(800);
    let mut handles = Vec::new();
    for offset in (0..800).step_by(8) {
        handles.push(access(&mut job, attached, offset, RemoteAccess::Write { from: data.slice(offset, 8) }));
        let words = Region::copy_of(&[3u64, 0].map(u64::to_ne_bytes).concat()[..]);
        handles.push(access(&mut job, attached, 800, RemoteAccess::Add { words }));
    }
    for handle in handles {
        assert!(job.wait(0, handle.unwrap()).error.is_none());
    }
    assert_eq!(memory.view().to_vec(), [&data.view().to_vec()[..], &300u64.to_ne_bytes()].concat());
    for offset in [9, usize::MAX] {
        assert!(access(&mut job, attached, offset, RemoteAccess::Write { from: data.clone() }).is_none());
    }
    job.engines[0].detach_memory(attached);
    assert!(job.fabric.wires().keys.is_empty());
}

#[test]
fn the_death_of_a_target_fails_its_accesses_and_frees_its_keys() {
    let mut job = Job::new(0);
    let attached = attach(&mut job, &Region::scratch(8));
    job.fabric.wires().is_frozen = true;
    let read = RemoteAccess::Read { into: Region::scratch(8) };
    let handle = access(&mut job, attached, 0, read.clone()).unwrap();
    job.engines[0].fail_peer(process(1), &error!(ProcFailed, "it has died"));
    assert_eq!(job.wait(0, handle).error.map(|error| error.class()), Some(Class::ProcFailed));
    assert!(access(&mut job, attached, 0, read).is_none() && job.fabric.wires().keys.is_empty());
    job.engines[0].detach_memory(attached);
}
