//! Tells the launcher where a script is while it is outside MPI. The launcher reads the machine's stack by itself.

use std::ffi::c_int;
use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::frames::Stack;
use super::interpreter::Interpreter;

/// The launcher sends it to the thread alone, so the program is not interrupted.
pub const SCRIPT_SIGNAL: c_int = libc::SIGURG;

/// It sleeps until it is asked, and ends when this is dropped.
pub struct ScriptThread {
    /// The thread holds the lock while it answers.
    must_end: Arc<Mutex<bool>>,
    thread: Option<JoinHandle<()>>,
}

impl ScriptThread {
    /// `None` in a program that is no script. The thread gives its id to `introduce`, and each stack to `answer`.
    pub(crate) fn start(
        introduce: impl FnOnce(i32) + Send + 'static,
        answer: impl Fn(&Stack) + Send + 'static,
    ) -> Option<ScriptThread> {
        let interpreter = Interpreter::get()?;
        let must_end = Arc::new(Mutex::new(false));
        let its_must_end = must_end.clone();
        let thread = tutti_sys::spawn_without_signals("tutti-stack", move || {
            introduce(rustix::thread::gettid().as_raw_nonzero().get());
            loop {
                wait_for_signal();
                match its_must_end.lock().as_deref() {
                    Ok(false) => answer(&Stack { script: interpreter.main_stack(), ..Stack::default() }),
                    _ => return,
                }
            }
        });
        Some(ScriptThread { must_end, thread: Some(thread.ok()?) })
    }
}

impl Drop for ScriptThread {
    fn drop(&mut self) {
        let Some(thread) = self.thread.take() else { return };
        // A thread that is answering may be waiting for Python's lock, which this one may have.
        let Ok(mut must_end) = self.must_end.try_lock() else { return };
        *must_end = true;
        drop(must_end);
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(thread.as_pthread_t(), SCRIPT_SIGNAL) };
        let _ = thread.join();
    }
}

fn wait_for_signal() {
    // SAFETY: all zeroes is a valid set, and the calls touch only it and the number.
    unsafe {
        let mut signals: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut signals, SCRIPT_SIGNAL);
        libc::sigwait(&signals, &mut 0);
    }
}
