//! The tool interface, MPI_T. Its errors are returned, and never go to a handler.

pub(crate) mod categories;
pub(crate) mod counters;
pub(crate) mod events;
pub(crate) mod variables;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::Lock;

use super::lifecycle::ThreadLevel;
use crate::abi::Constant;
use crate::prelude::*;

type Answer<T = ()> = Result<T, Failure>;

static USERS: AtomicUsize = AtomicUsize::new(0);

fn refusal(code: Constant) -> Failure {
    Failure::from(error!(Other, "the tool interface refused the call")).with_code(code.get())
}

fn ready() -> Answer {
    if USERS.load(Relaxed) > 0 { Ok(()) } else { Err(refusal(constant::T_ERR_NOT_INITIALIZED)) }
}

fn nth<T>(list: &[T], index: i32) -> Answer<&T> {
    ready()?;
    list.get(index as usize).ok_or_else(|| refusal(constant::T_ERR_INVALID_INDEX))
}

fn index_of<'a>(mut names: impl Iterator<Item = &'a str>, name: &str, index: Out<usize>) -> Answer {
    ready()?;
    Ok(index.set(names.position(|known| known == name).ok_or_else(|| refusal(constant::T_ERR_INVALID_NAME))?)?)
}

fn count(len: usize, out: Out<usize>) -> Answer {
    ready().and_then(|()| Ok(out.set(len)?))
}

/// Stores a result that the tool may not want.
fn offer<T>(out: Option<Out<T>>, value: T) -> Result {
    out.map_or(Ok(()), |out| out.set(value))
}

/// Returns a string in the way of this chapter: with no room, only its length.
fn text(text: &str, out: OutString, room: Option<InOut<usize>>) -> Result {
    let Some(room) = room else { return Ok(()) };
    let len = if out.is_null() || room.get()? == 0 { text.len() } else { out.write(text, room.get()?)? };
    room.set(len + 1)
}

/// The objects behind one of this chapter's kinds of handle.
struct Handles<T>(Lock<BTreeMap<usize, T>>, Constant);

impl<T> Handles<T> {
    const fn new(error: Constant) -> Handles<T> {
        Handles(Lock::new(BTreeMap::new()), error)
    }

    fn insert(&self, object: T, handle: Out<Pointer>) -> Answer {
        static NEXT: AtomicUsize = AtomicUsize::new(4096);
        let number = NEXT.fetch_add(1, Relaxed);
        self.0.lock().insert(number, object);
        Ok(handle.set(Pointer(number))?)
    }

    fn with<R>(&self, handle: Pointer, work: impl FnOnce(&mut T) -> Answer<R>) -> Answer<R> {
        ready()?;
        work(self.0.lock().get_mut(&handle.0).ok_or_else(|| refusal(self.1))?)
    }

    fn remove(&self, handle: Pointer) -> Answer<T> {
        ready()?;
        self.0.lock().remove(&handle.0).ok_or_else(|| refusal(self.1))
    }

    fn free(&self, handle: InOut<Pointer>) -> Answer {
        self.remove(handle.get()?).and_then(|_| Ok(handle.set(Pointer(0))?))
    }
}

pub fn t_init_thread(required: ThreadLevel, provided: Out<ThreadLevel>) -> Result {
    USERS.fetch_add(1, Relaxed);
    provided.set(required)
}

pub fn t_finalize() -> Answer {
    USERS
        .fetch_update(Relaxed, Relaxed, |users| users.checked_sub(1))
        .map(drop)
        .map_err(|_| refusal(constant::T_ERR_NOT_INITIALIZED))
}

/// No variable has an enumeration, so no handle can be valid.
pub fn t_enum_get_info(_: Pointer, _: Unused, _: Unused, _: Unused) -> Answer {
    ready().and(Err(refusal(constant::T_ERR_INVALID_HANDLE)))
}

pub fn t_enum_get_item(enumeration: Pointer, _: Unused, value: Unused, name: Unused, room: Unused) -> Answer {
    t_enum_get_info(enumeration, value, name, room)
}
