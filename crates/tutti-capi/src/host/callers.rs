//! Finds the ABI of a call that has reached an exported symbol, in a process with several libraries.
//!
//! An object that has been rebound no longer comes this way. So the caller has been loaded since the last look, or has
//! asked `dlsym` for this very symbol, or was in the midst of its call while it was being rebound.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_boot::stack::return_addresses;
use tutti_sys::loaded;

use super::rebind::{Binding, Caller, Functions, Survey};
use crate::abi::Abi;

static STATE: Mutex<State> = Mutex::new(State { functions: None, survey: None, callers: Vec::new() });

struct State {
    /// `None` while there is only one library.
    functions: Option<Arc<Functions>>,
    /// That of the last rebinding.
    survey: Option<Survey>,
    callers: Vec<Caller>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn note_new_library() {
    if Abi::loaded().count() > 1 {
        let mut state = state();
        state.functions = Some(Arc::new(Functions::of_loaded_libraries()));
        state.survey = None;
        drop(state);
        rebind_new_objects();
    }
}

/// Gives those that had not been rebound before.
fn rebind_new_objects() -> Vec<Caller> {
    loop {
        let functions = match &*state() {
            State { survey: Some(survey), .. } if survey.generation == loaded::generation() => return Vec::new(),
            State { functions: Some(functions), .. } => functions.clone(),
            State { functions: None, .. } => return Vec::new(),
        };
        let survey = Survey::take(&functions);
        let mut state = state();
        // Another library may have come meanwhile, and then this has too few functions.
        if state.functions.as_ref().is_some_and(|latest| Arc::ptr_eq(latest, &functions))
            && let Some(new) = survey.rebind(&functions)
        {
            state.callers.retain(|caller| survey.has_object_at(&caller.addresses));
            state.callers.extend(new.iter().cloned());
            state.survey = Some(survey);
            return new;
        }
    }
}

pub(super) fn abi_of_caller(entry: usize, library: Abi) -> Abi {
    if Abi::loaded().count() == 1 {
        return library;
    }
    let leads_here = |binding: &Binding| binding.entry == entry && binding.library == library;
    let mut new = rebind_new_objects();
    new.retain(|caller| caller.bindings.iter().any(|binding| leads_here(binding) && binding.was_resolved));

    let state = state();
    let is_suspect = |caller: &&Caller| caller.abi != library && caller.bindings.iter().any(leads_here);
    if !state.callers.iter().any(|caller| is_suspect(&caller)) {
        return library;
    }
    drop(state);
    let frames = return_addresses();
    let state = self::state();
    let return_address = state.survey.as_ref().and_then(|survey| return_address(&frames, survey)).unwrap_or(0);
    let has_called = |caller: &&Caller| caller.addresses.contains(&return_address);
    // A function that ends with the call may have jumped here, and then has no frame.
    let caller = new.iter().find(has_called).or(new.last());
    let caller = caller.or_else(|| state.callers.iter().filter(is_suspect).find(has_called));
    caller.map_or(library, |caller| caller.abi)
}

/// The first frame past those of the libraries.
fn return_address(frames: &[usize], survey: &Survey) -> Option<usize> {
    let mut outer = frames.iter().copied().skip_while(|frame| !survey.is_in_library(*frame));
    outer.find(|frame| !survey.is_in_library(*frame))
}
