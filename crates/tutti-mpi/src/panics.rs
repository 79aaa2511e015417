//! Ends the job when a rank panics, unless the program catches the panic.

use std::sync::Mutex;
use std::{panic, thread};

use tutti_boot::Launch;

use crate::comm::has_ended;
use crate::mutex::lock;

/// What Rust exits with after a panic.
const PANIC_STATUS: i32 = 101;

/// The place and the message of the last panic.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

pub(crate) fn watch(launch: &'static Launch) {
    let earlier_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        earlier_hook(panic);
        *lock(&LAST_PANIC) = panic.to_string().replace('\n', " ");
        if cfg!(panic = "abort") {
            abort_job_if_unwinding(launch);
        }
    }));
}

/// Ending MPI as usual would wait for ranks that wait for this one.
pub(crate) fn abort_job_if_unwinding(launch: &Launch) {
    if thread::panicking() && launch.size() > 1 && !has_ended() {
        let message = lock(&LAST_PANIC).clone();
        launch.abort(PANIC_STATUS, if message.is_empty() { "panicked" } else { &message });
    }
}
