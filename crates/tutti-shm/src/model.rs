//! Checks the protocols of shared memory in every order that the memory model allows, with loom.
//!
//! loom cannot see raw bytes, so each access to a payload also touches a cell that it can.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::time::Duration;

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicBool, fence};
use loom::thread::{spawn, yield_now};

use crate::collective_area::Column;
use crate::{CollectiveArea, CooperativeCopy, Doorbell, Header, Ring};
use tutti_mem::{Region, View};

/// The kernel's side of a futex. No time limit ever ends a sleep.
pub(crate) mod futex {
    use std::sync::atomic::Ordering::Relaxed;

    use loom::sync::atomic::AtomicU32;
    use loom::sync::{Condvar, Mutex};
    pub use rustix::thread::futex::{Flags, Timespec};

    loom::lazy_static! {
        static ref QUEUE: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
    }

    pub fn wait(word: &AtomicU32, _: Flags, expected: u32, _: Option<&Timespec>) -> bool {
        let queue = QUEUE.0.lock().unwrap();
        word.load(Relaxed) == expected && QUEUE.1.wait(queue).is_ok()
    }

    pub fn wake(_: &AtomicU32, _: Flags, _: u32) -> bool {
        QUEUE.0.lock().map(|_| QUEUE.1.notify_all()).is_ok()
    }
}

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

fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    loop {
        match poll() {
            Some(result) => return result,
            None => yield_now(),
        }
    }
}

fn header(number: usize) -> Header {
    Header { kind: 1, note: number as u32, words: [number as u64, !number as u64] }
}

fn first_byte(bytes: View) -> usize {
    bytes.to_vec()[0].into()
}

#[test]
fn a_ring_delivers_in_order_and_reuses_no_room_too_soon() {
    // The shorter bodies wait for a slot, and the longest for bytes. All but the first may rewind the ring.
    for len in [1, 64, Ring::MAX_BODY] {
        check(move || {
            let (ring, places) = (Arc::new(Ring::default()), Places::new(2));
            let (its_ring, its_places) = (ring.clone(), places.clone());
            let writer = spawn(move || {
                for number in 0..3 {
                    its_ring.economize(len);
                    wait_for(|| its_ring.has_room(1, len).then_some(()));
                    its_ring.push(header(number), len, |body| {
                        its_places.write(number);
                        body.write(0, &[number as u8]);
                    });
                }
            });
            for number in 0..3 {
                let take = |header, body: View| {
                    places.read(number);
                    (header, body.len(), first_byte(body))
                };
                assert_eq!(wait_for(|| ring.pop(take)), (header(number), len, number));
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
            let push = || ring.has_room(1, 0).then(|| ring.push(header(number), 0, |_| ()));
            wait_for(|| ring.take_turn(number as u64, push).flatten());
        };
        let its_ring = ring.clone();
        let other = spawn(move || write(&its_ring, 1));
        write(&ring, 2);
        let mut headers = [(); 2].map(|()| wait_for(|| ring.pop(|header, _| header)));
        headers.sort_by_key(|header| header.note);
        assert_eq!(headers, [header(1), header(2)]);
        other.join().unwrap();
    });
}

#[test]
fn a_post_stays_on_the_board_until_all_have_read_it() {
    check(|| {
        let columns = Arc::new([Column::default(), Column::default()]);
        // SAFETY: the region owns the columns, which are changed only through their cells.
        let block =
            unsafe { Region::owned_by(columns.clone(), columns.as_ptr().cast_mut().cast(), CollectiveArea::bytes(2)) };
        let ([root, member], places) = ([0, 1].map(|me| CollectiveArea::new(block.clone(), 2, me)), Places::new(2));
        let its_places = places.clone();
        let root = spawn(move || {
            for step in 0..=CollectiveArea::DEPTH {
                let draft = wait_for(|| root.draft(step, 1));
                its_places.write(step as usize);
                draft.write(0, &[step as u8]);
                root.post(step, 1, 7 + step, None);
                root.finish_before(step + 1);
            }
        });
        for step in 0..=CollectiveArea::DEPTH {
            let (note, _) = wait_for(|| member.read(0, step, 1));
            places.read(step as usize);
            assert_eq!((note, first_byte(member.data(0, step, 1))), (7 + step, step as usize));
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

/// A sleeper that is not woken is a deadlock, which fails the model. The fence stands for the moment that a store
/// takes to leave its core: a ring in that moment is what the time limit of a real sleep is for.
#[test]
fn a_ring_wakes_every_sleeper_that_has_not_seen_the_news() {
    check(|| {
        let shared = Arc::new((Doorbell::default(), AtomicBool::new(false)));
        let sleeper = |shared: Arc<(Doorbell, AtomicBool)>| {
            spawn(move || {
                let (bell, news) = &*shared;
                while let Some(armed) = Some(bell.arm()).filter(|_| !news.load(Acquire)) {
                    bell.sleep(armed, Duration::MAX);
                }
            })
        };
        let sleepers = [shared.clone(), shared.clone()].map(sleeper);
        shared.1.store(true, Release);
        fence(SeqCst);
        shared.0.ring();
        sleepers.into_iter().for_each(|sleeper| sleeper.join().unwrap());
    });
}
