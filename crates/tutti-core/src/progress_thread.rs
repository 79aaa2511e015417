//! The thread that a setting asks for, to overlap transfers with computation.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;

use tutti_base::{Result, error};
use tutti_coll::ProcessContext;
use tutti_engine::Waiter;

use crate::tasks::Tasks;

/// Advances transfers and tasks while the program computes. It runs no user code, and is joined when dropped.
pub(crate) struct ProgressThread {
    process: Arc<ProcessContext>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl ProgressThread {
    pub fn start(process: Arc<ProcessContext>, tasks: Arc<Tasks>) -> Result<ProgressThread> {
        let stop = Arc::<AtomicBool>::default();
        let its_process = process.clone();
        let its_stop = stop.clone();
        let thread = tutti_sys::spawn_without_signals("tutti-progress", move || {
            let mut waiter = Waiter::in_background(&its_process.engine);
            while !its_stop.load(Relaxed) {
                waiter.pause(|| tasks.advance(&its_process.engine, false), &mut |_| {});
            }
        });
        Ok(ProgressThread {
            process,
            stop,
            thread: Some(thread.map_err(|cause| error!(Other, "cannot start the progress thread: {cause}"))?),
        })
    }
}

impl Drop for ProgressThread {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        self.process.engine.note_progress(0);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
