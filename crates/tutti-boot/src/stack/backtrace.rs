//! Where a thread of this process is.

use std::sync::{Arc, Mutex, PoisonError};

use super::frames::{ScriptFrame, Stack};
use super::interpreter::{Depth, Interpreter};
use super::mappings::Mappings;
use super::unwind;

/// They are read again when an address is in none.
static MAPPINGS: Mutex<Option<Mappings>> = Mutex::new(None);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Backtrace {
    code: Arc<[usize]>,
    script: Vec<ScriptFrame>,
}

impl Backtrace {
    /// For the start of a call, which is when its thread may wait for an interpreter's lock. Of a script it has only the
    /// frames up to the first of the program's own. It is quick for a place that has been seen before.
    pub fn of_call() -> Backtrace {
        let script = Interpreter::get().map(|interpreter| interpreter.own_stack(Depth::Caller));
        Backtrace { code: unwind::remembered_addresses(), script: script.unwrap_or_default() }
    }

    /// For the middle of a call, on which other threads may depend.
    pub fn of_wait() -> Backtrace {
        let script = Interpreter::get().map(Interpreter::own_stack_without_waiting);
        Backtrace { code: unwind::remembered_addresses(), script: script.unwrap_or_default() }
    }

    pub fn locate(&self) -> Stack {
        let mut known = MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner);
        known.take_if(|mappings| !self.code.iter().all(|address| mappings.contains(*address as u64)));
        let mappings = known.get_or_insert_with(|| Mappings::of("self"));
        let code = self.code.iter().map(|address| mappings.locate(*address as u64)).collect();
        Stack { call: None, code, script: self.script.clone() }
    }
}
