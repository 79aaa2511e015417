//! The language runtime that this process may be, whose frames the machine's stack does not show.

use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use super::frames::ScriptFrame;
use super::java::Java;
use super::python::{self, Python};

/// For so long, a thread in the middle of a call waits for Python's lock.
const LOCK_TIME: Duration = Duration::from_millis(500);
const MAX_FRAMES: usize = 48;

static INTERPRETER: OnceLock<Option<Box<Interpreter>>> = OnceLock::new();

pub(crate) enum Interpreter {
    Python(Python),
    Java(Java),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Up to the first frame that is not in a library.
    Caller,
    Whole,
}

impl Depth {
    fn collect(self, frames: &mut dyn Iterator<Item = ScriptFrame>) -> Vec<ScriptFrame> {
        let mut collected = Vec::new();
        for frame in frames.take(MAX_FRAMES) {
            let is_last = self == Depth::Caller && !frame.is_in_library();
            collected.push(frame);
            if is_last {
                break;
            }
        }
        collected
    }
}

/// Looks for an interpreter once. The calling thread counts as the program's main thread.
pub fn watch_interpreter() {
    let find = || Python::find().map(Interpreter::Python).or_else(|| Java::find().map(Interpreter::Java));
    INTERPRETER.get_or_init(|| find().map(Box::new));
}

/// Whether the program is ending because of an exception that it has not caught.
pub fn has_uncaught_exception() -> bool {
    python::has_uncaught_exception()
}

impl Interpreter {
    pub fn get() -> Option<&'static Interpreter> {
        INTERPRETER.get()?.as_deref()
    }

    pub fn own_stack(&self, depth: Depth) -> Vec<ScriptFrame> {
        match self {
            Interpreter::Python(python) => python.own_stack(&|frames| depth.collect(frames)),
            Interpreter::Java(java) => java.own_stack(&|frames| depth.collect(frames)),
        }
    }

    /// The thread that has Python's lock may be waiting for the present call to end. So another thread asks for it.
    pub fn own_stack_without_waiting(&'static self) -> Vec<ScriptFrame> {
        match self {
            Interpreter::Python(python) if python.must_wait_for_lock() => {
                let asker = python::this_thread();
                let (answer, answered) = mpsc::channel();
                let look = move || _ = answer.send(python.stack_of(asker, &|frames| Depth::Whole.collect(frames)));
                let _ = thread::Builder::new().spawn(look);
                answered.recv_timeout(LOCK_TIME).unwrap_or_default()
            }
            _ => self.own_stack(Depth::Whole),
        }
    }

    /// From another thread.
    pub fn main_stack(&self) -> Vec<ScriptFrame> {
        match self {
            Interpreter::Python(python) => python.stack_of(python.main_thread, &|frames| Depth::Whole.collect(frames)),
            Interpreter::Java(java) => java.main_stack(&|frames| Depth::Whole.collect(frames)),
        }
    }
}
