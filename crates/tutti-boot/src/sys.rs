//! The calls that have no safe wrapper.

use std::os::fd::{BorrowedFd, RawFd};

use rustix::fs::{FileType, Stat, fstat};
use rustix::io::{FdFlags, fcntl_setfd};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn __fbufsize(stream: *mut libc::FILE) -> usize;
}

/// Takes a descriptor that the launcher left open, if it is the expected file, and makes it close on exec.
pub fn adopt(number: RawFd, expected: impl FnOnce(&Stat) -> bool) -> Option<BorrowedFd<'static>> {
    // SAFETY: F_GETFD touches no memory, and fails on a number that is not open.
    if unsafe { libc::fcntl(number, libc::F_GETFD) } < 0 {
        return None;
    }
    // SAFETY: it is open, and is kept only if it is the launcher's, which nothing in Tutti ever closes.
    let file = unsafe { BorrowedFd::borrow_raw(number) };
    (expected(&fstat(file).ok()?) && fcntl_setfd(file, FdFlags::CLOEXEC).is_ok()).then_some(file)
}

/// Makes C's `stdout` write each line at once into the launcher's pipe, so that a killed rank loses none.
pub fn flush_each_line() {
    if fstat(std::io::stdout()).is_ok_and(|file| FileType::from_raw_mode(file.st_mode) == FileType::Fifo) {
        // SAFETY: `stdout` is libc's own stream, and both calls lock it. No buffer of ours is handed over.
        unsafe {
            let unbuffered = __fbufsize(stdout) == 1;
            if !unbuffered {
                libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
            }
        }
    }
}

/// Writes out what C's `stdout` holds.
pub fn flush_stdout() {
    // SAFETY: `stdout` is libc's own stream, which stays allocated even when it is closed.
    unsafe { libc::fflush(stdout) };
}

/// Writes out all of C's streams. It waits for any that another thread has locked.
pub fn flush_c_streams() {
    // SAFETY: a null pointer means all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Writes out all of gfortran's units, if the program has that runtime. It waits for any that is in use.
pub fn flush_fortran_units() {
    // SAFETY: the function takes the address of a unit's number, or a null pointer for all units.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"_gfortran_flush_i4".as_ptr());
        let flush: Option<unsafe extern "C" fn(*const i32)> = std::mem::transmute(address);
        if let Some(flush) = flush {
            flush(std::ptr::null());
        }
    }
}

/// Ends the process without running exit handlers, which might call MPI.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: `_exit` has no precondition.
    unsafe { libc::_exit(status.into()) }
}

/// Has a function called when the process exits normally.
pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: the function stays mapped, as Tutti's libraries are never unloaded.
    unsafe { libc::atexit(function) };
}

/// The library or executable that holds this code.
pub fn own_path() -> Option<std::path::PathBuf> {
    let address = own_path as *const () as usize;
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines().find_map(|line| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/').filter(|_| range.contains(&address))?..].into())
    })
}

pub fn online_cpus() -> u32 {
    // SAFETY: `sysconf` has no precondition.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}
