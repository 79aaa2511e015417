//! Keeps what a program has written from being lost in the buffers of its language's runtime.

use std::sync::mpsc;
use std::time::Duration;
use std::{ptr, thread};

use rustix::fs::{FileType, fstat};

/// For so long, an abort waits for streams that are locked or slow.
const FLUSH_TIME: Duration = Duration::from_secs(2);

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> usize;
}

/// Makes C's `stdout` write each line at once into the launcher's pipe, so that a killed rank loses none.
pub fn flush_each_line() {
    if fstat(std::io::stdout()).is_ok_and(|file| FileType::from_raw_mode(file.st_mode) == FileType::Fifo) {
        // SAFETY: `stdout` is libc's own stream, and both calls lock it. No buffer of ours is handed over.
        unsafe {
            let is_unbuffered = __fbufsize(stdout) == 1;
            if !is_unbuffered {
                libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
            }
        }
    }
}

/// Writes out what the program has buffered for its files. Another thread does it, and is not waited for for ever, since
/// a stream may be locked by a thread that reads from it, or by the very statement that aborts.
pub fn flush_all() {
    // SAFETY: `stdout` is libc's own stream, which stays allocated even when it is closed.
    unsafe { libc::fflush(stdout) };
    let (done, waiter) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        // SAFETY: a null pointer means all streams.
        unsafe { libc::fflush(ptr::null_mut()) };
        flush_fortran_units();
        let _ = done.send(());
    });
    let _ = waiter.recv_timeout(FLUSH_TIME);
}

/// It does nothing in a program without gfortran's runtime.
fn flush_fortran_units() {
    // SAFETY: the function takes the address of a unit's number, or a null pointer for all units.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"_gfortran_flush_i4".as_ptr());
        let flush: Option<unsafe extern "C" fn(*const i32)> = std::mem::transmute(address);
        if let Some(flush) = flush {
            flush(ptr::null());
        }
    }
}
