//! Events. There is one: a call has failed, with its error code.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::{Answer, Handles, count, index_of, nth, offer, ready, refusal, text};
use crate::instrument::profile::now;
use crate::prelude::callback::{CountDropped, FreeRegistration, HandleEvent};
use crate::prelude::*;

const EVENTS: [(&str, &str); 1] = [("error", "A call has failed, and its error handler is about to run.")];
const SOURCES: [(&str, &str); 1] = [("calls", "The program's own calls, timed by the system's clock.")];

#[derive(Default)]
struct Registration {
    hints: Info,
    /// By the safety that they offer.
    callbacks: BTreeMap<i32, (Option<HandleEvent>, Pointer, Info)>,
    dropped: Option<CountDropped>,
    /// The events that no callback was safe enough for.
    missed: i64,
}

static REGISTRATIONS: Handles<Registration> = Handles::new(constant::T_ERR_INVALID_HANDLE);

thread_local! {
    /// The code and the time of the event whose callback is running.
    static INSTANCE: Cell<Option<(i32, u64)>> = const { Cell::new(None) };
}

/// Callbacks run in the failing call, which holds no lock, so they need only be safe for threads if those are in use.
pub(crate) fn announce_error(code: i32) {
    if INSTANCE.get().is_some() || ready().is_err() {
        return;
    }
    let safety = if super::super::lifecycle::is_threaded() {
        constant::T_CB_REQUIRE_THREAD_SAFE
    } else {
        constant::T_CB_REQUIRE_NONE
    }
    .get();
    let choose = |(handle, it): (&usize, &mut Registration)| {
        let callback = it.callbacks.range(safety..).find_map(|(_, (callback, state, _))| Some(((*callback)?, *state)));
        it.missed += i64::from(callback.is_none());
        callback.map(|callback| (Pointer(*handle), callback, it.dropped, std::mem::take(&mut it.missed)))
    };
    let calls: Vec<_> = REGISTRATIONS.0.lock().iter_mut().filter_map(choose).collect();
    INSTANCE.set(Some((code, now())));
    for (handle, (callback, state), dropped, missed) in calls {
        dropped.filter(|_| missed > 0).inspect(|dropped| dropped.call(missed, handle, 0, safety, state));
        callback.call(handle, handle, safety, state);
    }
    INSTANCE.set(None);
}

fn instance() -> Answer<(i32, u64)> {
    ready().and_then(|()| INSTANCE.get().ok_or_else(|| refusal(constant::T_ERR_INVALID_HANDLE)))
}

pub fn t_source_get_num(out: Out<usize>) -> Answer {
    count(SOURCES.len(), out)
}

pub fn t_source_get_info(
    index: i32,
    name: OutString,
    name_room: Option<InOut<usize>>,
    help: OutString,
    help_room: Option<InOut<usize>>,
    ordering: Option<Out<i32>>,
    ticks_per_second: Option<Out<i64>>,
    most_ticks: Option<Out<i64>>,
    info: Option<Out<Info>>,
) -> Answer {
    let source = nth(&SOURCES, index)?;
    text(source.0, name, name_room)
        .and(text(source.1, help, help_room))
        .and(offer(ordering, constant::T_SOURCE_UNORDERED.get()))?;
    Ok(offer(ticks_per_second, 1_000_000_000).and(offer(most_ticks, i64::MAX)).and(offer(info, Info::default()))?)
}

pub fn t_source_get_timestamp(index: i32, time: Out<u64>) -> Answer {
    nth(&SOURCES, index).and_then(|_| Ok(time.set(now())?))
}

pub fn t_event_get_num(out: Out<usize>) -> Answer {
    count(EVENTS.len(), out)
}

pub fn t_event_get_index(name: &str, index: Out<usize>) -> Answer {
    index_of(EVENTS.iter().map(|event| event.0), name, index)
}

pub fn t_event_get_info(
    index: i32,
    name: OutString,
    name_room: Option<InOut<usize>>,
    verbosity: Option<Out<i32>>,
    datatypes: Option<Out<Handle<kind::Datatype>>>,
    displacements: Option<Out<isize>>,
    elements: Option<InOut<usize>>,
    enumeration: Option<Out<Pointer>>,
    info: Option<Out<Info>>,
    help: OutString,
    help_room: Option<InOut<usize>>,
    bind: Option<Out<i32>>,
) -> Answer {
    let event = nth(&EVENTS, index)?;
    if let Some(elements) = elements {
        if elements.get()? > 0 {
            offer(datatypes, constant::INT).and(offer(displacements, 0))?;
        }
        elements.set(1)?;
    }
    text(event.0, name, name_room)
        .and(text(event.1, help, help_room))
        .and(offer(enumeration, Pointer(0)))
        .and(offer(info, Info::default()))?;
    Ok(offer(verbosity, constant::T_VERBOSITY_USER_BASIC.get()).and(offer(bind, constant::T_BIND_NO_OBJECT.get()))?)
}

pub fn t_event_handle_alloc(index: i32, _: Unused, hints: Info, handle: Out<Pointer>) -> Answer {
    nth(&EVENTS, index).and_then(|_| REGISTRATIONS.insert(Registration { hints, ..Registration::default() }, handle))
}

pub fn t_event_handle_free(handle: Pointer, state: Pointer, freed: Option<FreeRegistration>) -> Answer {
    REGISTRATIONS.remove(handle)?;
    freed.inspect(|freed| freed.call(handle, constant::T_CB_REQUIRE_NONE.get(), state));
    Ok(())
}

pub fn t_event_handle_set_info(handle: Pointer, hints: Info) -> Answer {
    REGISTRATIONS.with(handle, |it| {
        it.hints = it.hints.iter().chain(hints.iter()).collect();
        Ok(())
    })
}

pub fn t_event_handle_get_info(handle: Pointer, hints: Out<Info>) -> Answer {
    REGISTRATIONS.with(handle, |it| Ok(hints.set(it.hints.clone())?))
}

pub fn t_event_register_callback(
    handle: Pointer,
    safety: i32,
    hints: Info,
    state: Pointer,
    callback: Option<HandleEvent>,
) -> Answer {
    REGISTRATIONS.with(handle, |it| Ok(it.callbacks.insert(safety, (callback, state, hints)))).map(drop)
}

fn with_hints(handle: Pointer, safety: i32, work: impl FnOnce(&mut Info) -> Result) -> Answer {
    REGISTRATIONS.with(handle, |it| {
        Ok(work(&mut it.callbacks.get_mut(&safety).ok_or_else(|| refusal(constant::T_ERR_INVALID))?.2)?)
    })
}

pub fn t_event_callback_set_info(handle: Pointer, safety: i32, new: Info) -> Answer {
    with_hints(handle, safety, |hints| {
        *hints = hints.iter().chain(new.iter()).collect();
        Ok(())
    })
}

pub fn t_event_callback_get_info(handle: Pointer, safety: i32, out: Out<Info>) -> Answer {
    with_hints(handle, safety, |hints| out.set(hints.clone()))
}

pub fn t_event_set_dropped_handler(handle: Pointer, dropped: Option<CountDropped>) -> Answer {
    REGISTRATIONS.with(handle, |it| Ok(std::mem::replace(&mut it.dropped, dropped))).map(drop)
}

pub fn t_event_copy(_: Pointer, buf: Buf) -> Answer {
    buf.bytes(4)?.span().write(0, &instance()?.0.to_ne_bytes());
    Ok(())
}

pub fn t_event_read(event: Pointer, element: i32, buf: Buf) -> Answer {
    nth(&[()], element).and_then(|()| t_event_copy(event, buf))
}

pub fn t_event_get_source(_: Pointer, source: Out<usize>) -> Answer {
    instance().and_then(|_| count(0, source))
}

pub fn t_event_get_timestamp(_: Pointer, time: Out<u64>) -> Answer {
    Ok(time.set(instance()?.1)?)
}
