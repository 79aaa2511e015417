//! Wakes futures after a pause. One thread serves them all, and ends when there are none.

use std::sync::Mutex;
use std::task::Waker;
use std::thread;
use std::time::Duration;

use crate::mutex::lock;

const PAUSE: Duration = Duration::from_millis(1);

struct Timer {
    is_running: bool,
    sleepers: Vec<Waker>,
}

static TIMER: Mutex<Timer> = Mutex::new(Timer { is_running: false, sleepers: Vec::new() });

/// If no thread can be had, it wakes the future at once.
pub(crate) fn wake_soon(waker: Waker) {
    let mut timer = lock(&TIMER);
    if !timer.is_running {
        timer.is_running = thread::Builder::new().spawn(run).is_ok();
    }
    if timer.is_running {
        timer.sleepers.push(waker);
    } else {
        drop(timer);
        waker.wake();
    }
}

fn run() {
    loop {
        thread::sleep(PAUSE);
        let mut timer = lock(&TIMER);
        let due = std::mem::take(&mut timer.sleepers);
        if due.is_empty() {
            timer.is_running = false;
            return;
        }
        drop(timer);
        for waker in due {
            waker.wake();
        }
    }
}
