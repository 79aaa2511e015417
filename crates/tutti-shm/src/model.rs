//! Checks the protocols of shared memory in every order that the memory model allows, with loom.
//!
//! loom cannot see raw bytes, so each access to a payload also touches a cell that it can.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicBool;
use loom::thread::{spawn, yield_now};
use tutti_base::ProcessId;
use tutti_mem::{Region, View};

use crate::atomic::futex;
use crate::collective_area::{Column, SizedArea};
use crate::control_block::{ChunkPlace, HeapTable, Identity};
use crate::ring::SizedRing;
use crate::{
    ControlBlock, CooperativeCopy, Doorbell, FailedProcesses, Flag, Header, Notification, PublishedWord, ReceiveQueues,
    ReferenceCount, WakeSocket,
};

// The model checker needs structures that fill and wrap at once.
type Ring = SizedRing<2, 2048>;
type Area = SizedArea<2, 64, 192>;

/// Fails the model if two accesses to one place are not ordered.
struct Places(Vec<UnsafeCell<()>>);

// SAFETY: the cells are empty, and loom runs one thread at a time.
unsafe impl Sync for Places {}

impl Places {
    fn new(count: usize) -> Arc<Places> {
        Arc::new(Places((0..count).map(|_| UnsafeCell::new(())).collect()))
    }

    fn write(&self, place: usize) {
        self.0[place % self.0.len()].with_mut(|_| ());
    }

    fn read(&self, place: usize) {
        self.0[place % self.0.len()].with(|_| ());
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

/// Makes a structure that does not fit on the stack of one of loom's threads.
fn large<T: Default + Send + Sync + 'static>() -> Arc<T> {
    loom::thread::Builder::new().stack_size(1 << 18).spawn(Arc::default).unwrap().join().unwrap()
}

fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    loop {
        match poll() {
            Some(result) => return result,
            None => yield_now(),
        }
    }
}

fn header(number: usize) -> Header {
    Header { kind: 1, immediate: number as u32, words: [number as u64, !number as u64] }
}

fn first_byte(bytes: View) -> usize {
    bytes.to_vec()[0].into()
}

#[test]
fn a_ring_delivers_in_order_and_reuses_no_room_too_soon() {
    // All but the first length may rewind the ring.
    for len in [1, 64, Ring::MAX_BODY] {
        check(move || {
            let ring = Arc::new(Ring::default());
            let places = Places::new(2);
            let (its_ring, its_places) = (ring.clone(), places.clone());
            let writer = spawn(move || {
                for number in 0..3 {
                    wait_for(|| its_ring.reserve(1, len).then_some(()));
                    its_ring.push(header(number), len, 0, |body| {
                        its_places.write(number);
                        body.write(0, &[number as u8]);
                    });
                }
            });
            for number in 0..3 {
                let take = |header, body: View| {
                    places.read(number);
                    Some((header, body.len(), first_byte(body)))
                };
                assert_eq!(wait_for(|| ring.pop_if(take)), (header(number), len, number));
            }
            writer.join().unwrap();
        });
    }
}

#[test]
fn writers_that_share_a_ring_lose_nothing() {
    check(|| {
        let ring = Arc::new(Ring::default());
        let write = |ring: &Ring, number| {
            let push = || ring.reserve(1, 0).then(|| ring.push(header(number), 0, 0, |_| ()));
            wait_for(|| ring.with_lock(number as u64, push).flatten());
        };
        let its_ring = ring.clone();
        let other = spawn(move || write(&its_ring, 1));
        write(&ring, 2);
        let mut headers = [(); 2].map(|()| wait_for(|| ring.pop_if(|header, _| Some(header))));
        headers.sort_by_key(|header| header.immediate);
        assert_eq!(headers, [header(1), header(2)]);
        other.join().unwrap();
    });
}

#[test]
fn published_data_stays_until_all_have_read_it() {
    check(|| {
        let columns = Arc::new([Column::<2, 192>::default(), Column::default()]);
        // SAFETY: the region owns the columns, which are changed only through their cells.
        let block = unsafe { Region::owned_by(columns.clone(), columns.as_ptr().cast_mut().cast(), Area::bytes(2)) };
        let [root, member] = [0, 1].map(|me| Area::new(block.clone(), 2, me));
        let places = Places::new(2);
        let its_places = places.clone();
        let root = spawn(move || {
            for step in 0..=Area::DEPTH as u64 {
                let bytes = wait_for(|| root.reserve(step, 1));
                its_places.write(step as usize);
                bytes.write(0, &[step as u8]);
                root.publish(step, 1, 7 + step, None);
                root.finish_before(step + 1);
            }
        });
        for step in 0..=Area::DEPTH as u64 {
            let immediate = wait_for(|| member.immediate(0, step));
            places.read(step as usize);
            assert_eq!((immediate, first_byte(member.data(0, step, 1))), (7 + step, step as usize));
            member.finish_before(step + 1);
        }
        root.join().unwrap();
    });
}

#[test]
fn each_chunk_is_copied_once_and_a_late_helper_copies_none() {
    for helper_succeeds in [true, false] {
        check(move || {
            let (copy, places) = (Arc::new(CooperativeCopy::default()), Places::new(2));
            let (its_copy, its_places, mut round) = (copy.clone(), places.clone(), copy.open(2));
            let helper = spawn(move || {
                if let Some(chunk) = its_copy.claim(round) {
                    its_places.write(chunk as usize);
                    its_copy.report(chunk, helper_succeeds);
                }
            });
            for _ in 0..2 {
                let mut left = 2;
                wait_for(|| {
                    while let Some(chunk) = copy.claim(round).or_else(|| copy.take_returned()) {
                        places.write(chunk as usize);
                        left -= 1;
                    }
                    (left == copy.helped()).then_some(())
                });
                (0..2).for_each(|chunk| places.read(chunk));
                round = copy.open(2);
            }
            helper.join().unwrap();
        });
    }
}

/// A sleeper that is not woken is a deadlock, which fails the model.
#[test]
fn a_ring_wakes_every_sleeper_that_was_armed_before_it() {
    check(|| {
        let doorbell = Arc::new(Doorbell::default());
        let sleepers = [(); 2].map(|()| {
            let doorbell = doorbell.clone();
            let armed = doorbell.arm();
            spawn(move || doorbell.sleep(armed, Duration::MAX))
        });
        doorbell.ring();
        for sleeper in sleepers {
            sleeper.join().unwrap();
        }
    });
}

#[test]
fn a_ring_wakes_the_sleeper_on_the_sockets_and_the_one_on_the_futex() {
    check(|| {
        let doorbell = Arc::new(Doorbell::default());
        let socket = Arc::new(WakeSocket::new().unwrap());
        let sleepers = [(); 2].map(|()| {
            let doorbell = doorbell.clone();
            let socket = socket.clone();
            let armed = doorbell.arm();
            spawn(move || doorbell.sleep_or_poll(&socket, std::io::stdin().as_fd(), armed, Duration::MAX))
        });
        doorbell.ring();
        for sleeper in sleepers {
            sleeper.join().unwrap();
        }
    });
}

/// As in the real code, the writer has no fence. So a sleeper may need its time limit, but then it sees the news.
#[test]
fn a_sleeper_that_arms_during_a_ring_sleeps_at_most_until_its_time_limit() {
    check(|| {
        let doorbell = Arc::new(Doorbell::default());
        let news = Arc::new(AtomicBool::new(false));
        let (its_doorbell, its_news) = (doorbell.clone(), news.clone());
        let sleeper = spawn(move || {
            for _ in 0..3 {
                let armed = its_doorbell.arm();
                if its_news.load(Acquire) {
                    return;
                }
                its_doorbell.sleep(armed, Duration::from_micros(100));
            }
            panic!("the news is still unseen after a ring and a time limit");
        });
        news.store(true, Release);
        doorbell.ring();
        futex::let_time_pass();
        sleeper.join().unwrap();
    });
}

#[test]
fn a_private_ring_has_one_writer_who_follows_its_last_reader() {
    check(|| {
        let queues = large::<ReceiveQueues>();
        let places = Places::new(2);
        assert_eq!(queues.claim(ProcessId::from_bits(1)), Some(0));
        queues.disown(0);
        let writers = [2, 3].map(|writer| {
            let queues = queues.clone();
            let places = places.clone();
            spawn(move || {
                let ring = queues.claim(ProcessId::from_bits(writer)).unwrap();
                if ring < 2 {
                    places.write(ring);
                }
                queues.open(ring);
                ring
            })
        });
        places.read(0);
        queues.release(0);
        if queues.open_rings() & 0b10 != 0 {
            places.read(1);
        }
        let [first, second] = writers.map(|writer| writer.join().unwrap());
        assert!(first != second && queues.open_rings() == 1 << first | 1 << second);
    });
}

#[test]
fn work_is_seen_with_its_notification() {
    for clears in [true, false] {
        check(move || {
            let control = large::<ControlBlock>();
            let work = Places::new(1);
            let its_control = control.clone();
            let its_work = work.clone();
            let origin = spawn(move || {
                its_work.write(0);
                its_control.notify(Notification::new(5));
            });
            assert_eq!(wait_for(|| control.notifications(clears).next()).number(), 5);
            work.read(0);
            origin.join().unwrap();
        });
    }
}

/// The buffer is an atomic, since this race is meant: the reader must only learn of it.
#[test]
fn a_copy_that_has_seen_a_buffer_reused_sees_its_revocation() {
    check(|| {
        let control = large::<ControlBlock>();
        let is_reused = Arc::new(AtomicBool::new(false));
        let announced = control.revocations();
        let its_control = control.clone();
        let its_buffer = is_reused.clone();
        let sender = spawn(move || {
            its_control.revoke_memory();
            its_buffer.store(true, Relaxed);
        });
        if is_reused.load(Relaxed) {
            assert_ne!(control.revocations(), announced);
        }
        sender.join().unwrap();
    });
}

#[test]
fn a_member_that_has_seen_data_change_sees_its_retraction() {
    check(|| {
        let columns = Arc::new([Column::<2, 192>::default(), Column::default()]);
        // SAFETY: the region owns the columns, which are changed only through their cells.
        let block = unsafe { Region::owned_by(columns.clone(), columns.as_ptr().cast_mut().cast(), Area::bytes(2)) };
        let [root, member] = [0, 1].map(|me| Area::new(block.clone(), 2, me));
        let has_changed = Arc::new(AtomicBool::new(false));
        let its_data = has_changed.clone();
        root.publish(0, 1, 7, None);
        let root = spawn(move || {
            root.retract();
            its_data.store(true, Relaxed);
        });
        if has_changed.load(Relaxed) {
            assert!(!member.still_stands(0, 0));
        }
        root.join().unwrap();
    });
}

#[test]
fn a_chunk_of_a_heap_is_seen_whole() {
    check(|| {
        let place = ChunkPlace { offset: 1, address: 2, len: 3 };
        let table = large::<HeapTable>();
        let its_table = table.clone();
        let owner = spawn(move || its_table.add(0, place));
        assert_eq!(wait_for(|| table.places().next()), place);
        owner.join().unwrap();
    });
}

#[test]
fn a_failed_process_is_counted_only_once_it_is_listed() {
    check(|| {
        let process = ProcessId::from_bits(7);
        let failed = large::<FailedProcesses>();
        let its_list = failed.clone();
        let agent = spawn(move || its_list.add(process));
        assert_eq!(wait_for(|| failed.after(0).next()), process);
        agent.join().unwrap();
    });
}

#[test]
fn an_identity_is_seen_whole() {
    check(|| {
        let identity = Arc::new(Identity::default());
        let its_identity = identity.clone();
        let owner = spawn(move || its_identity.publish());
        let seen = identity.read();
        let token = owner.join().unwrap();
        if seen.pid != 0 {
            assert_eq!((seen.token, seen.token_address), (*token, (&raw const *token).addr() as u64));
        }
    });
}

/// One thread works and then signals. The other, once it sees the signal, must see the work.
fn see_work_after<T: Send + Sync + 'static>(shared: Arc<T>, signal: fn(&T), is_signalled: fn(&T) -> bool) {
    let work = Places::new(1);
    let its_shared = shared.clone();
    let its_work = work.clone();
    let writer = spawn(move || {
        its_work.write(0);
        signal(&its_shared);
    });
    wait_for(|| is_signalled(&shared).then_some(()));
    work.read(0);
    writer.join().unwrap();
}

#[test]
fn a_lane_is_seen_open_after_its_work() {
    check(|| see_work_after(large::<ControlBlock>(), |block| block.open_lane(3), |block| block.open_lanes() == 1 << 3));
}

#[test]
fn a_flag_is_seen_after_its_work() {
    check(|| see_work_after(Arc::new(Flag::new(false)), |flag| _ = flag.set(), Flag::is_set));
}

#[test]
fn a_published_word_is_seen_after_its_work() {
    check(|| see_work_after(Arc::new(PublishedWord::default()), |word| word.publish(7), |word| word.read() == 7));
}

/// This is how a task is woken: whoever finds the flag clear queues the task for another poll.
#[test]
fn news_is_seen_after_a_flag_is_cleared_or_sets_it_anew() {
    check(|| {
        let flag = Arc::new(Flag::new(true));
        let news = Arc::new(AtomicBool::new(false));
        let its_flag = flag.clone();
        let its_news = news.clone();
        let waker = spawn(move || {
            its_news.store(true, Relaxed);
            its_flag.set()
        });
        flag.clear();
        let has_seen = news.load(Relaxed);
        assert!(waker.join().unwrap() || has_seen);
    });
}

#[test]
fn the_last_reference_frees_once_and_after_every_use() {
    check(|| {
        let count = Arc::new(ReferenceCount::default());
        let object = Places::new(1);
        count.add(1);
        // The third has no reference yet.
        let users = [true, true, false].map(|has_reference| {
            let count = count.clone();
            let object = object.clone();
            spawn(move || {
                if !has_reference && !count.try_add() {
                    return 0;
                }
                object.read(0);
                let is_last = count.release();
                if is_last {
                    object.write(0);
                }
                u32::from(is_last)
            })
        });
        assert_eq!(users.into_iter().map(|user| user.join().unwrap()).sum::<u32>(), 1);
    });
}
