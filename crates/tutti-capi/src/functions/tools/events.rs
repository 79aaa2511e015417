//! Events. There is one: a call has failed, with its error code.

use std::cell::Cell;
use std::collections::BTreeMap;

use tutti_core::Info;

use super::common::{
    ToolHandles, ToolResult, check_initialized, give_index, give_number, give_string, is_initialized, item_at,
    set_if_wanted, tool_error,
};
use crate::abi::{Abi, Constant};
use crate::argument::callback::{CountDropped, FreeRegistration, HandleEvent};
use crate::argument::{InOut, Out, OutArray, OutString, Pointer, UntypedBuffer, Unused};
use crate::codes::Code;
use crate::constant;
use crate::handle::{Handle, kind};
use crate::objects::{ThreadLevel, thread_level};
use tutti_core::profile::now;

pub(super) struct Described {
    name: &'static str,
    help: &'static str,
}

pub(super) const EVENTS: [Described; 1] =
    [Described { name: "error", help: "A call has failed, and its error handler is about to run." }];
const SOURCES: [Described; 1] =
    [Described { name: "calls", help: "The program's own calls, timed by the system's clock." }];

static REGISTRATIONS: ToolHandles<Registration> = ToolHandles::new(constant::T_ERR_INVALID_HANDLE);

thread_local! {
    /// The event whose callback is running.
    static INSTANCE: Cell<Option<Instance>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct Instance {
    error_code: Code,
    time: u64,
}

struct Registration {
    abi: Abi,
    hints: Info,
    /// By the safety that they offer.
    callbacks: BTreeMap<i32, Callback>,
    dropped_handler: Option<CountDropped>,
    /// The events that no callback was safe enough for.
    dropped: i64,
}

struct Callback {
    function: Option<HandleEvent>,
    state: Pointer,
    hints: Info,
}

/// What one registration is told of an event, once the lock is released.
struct Delivery {
    registration: Pointer,
    safety: i32,
    function: HandleEvent,
    state: Pointer,
    dropped_handler: Option<CountDropped>,
    dropped: i64,
}

impl Registration {
    /// Chooses the least safe callback that is safe enough, or else counts the event as dropped.
    fn delivery(&mut self, handle: Pointer, safety: Constant) -> Option<Delivery> {
        let safety = safety.get(self.abi);
        for (_safety, callback) in self.callbacks.range(safety..) {
            if let Some(function) = callback.function {
                return Some(Delivery {
                    registration: handle,
                    safety,
                    function,
                    state: callback.state,
                    dropped_handler: self.dropped_handler,
                    dropped: std::mem::take(&mut self.dropped),
                });
            }
        }
        self.dropped += 1;
        None
    }

    fn callback(&mut self, safety: i32) -> ToolResult<&mut Callback> {
        self.callbacks.get_mut(&safety).ok_or_else(|| tool_error(constant::T_ERR_INVALID))
    }
}

/// Callbacks run in the failing call, which holds no lock, so they need only be safe for threads if those are in use.
pub(crate) fn announce_error(error_code: Code) {
    if INSTANCE.get().is_some() || !is_initialized() {
        return;
    }
    let safety = match thread_level() {
        ThreadLevel::Multiple => constant::T_CB_REQUIRE_THREAD_SAFE,
        _ => constant::T_CB_REQUIRE_NONE,
    };
    let mut deliveries = Vec::new();
    for (handle, registration) in REGISTRATIONS.objects.lock().iter_mut() {
        deliveries.extend(registration.delivery(Pointer(*handle), safety));
    }
    INSTANCE.set(Some(Instance { error_code, time: now() }));
    for Delivery { registration, safety, function, state, dropped_handler, dropped } in deliveries {
        if let Some(handler) = dropped_handler
            && dropped > 0
        {
            handler.call(dropped, registration, 0, safety, state);
        }
        // The instance is kept by the thread, so any handle serves for it.
        function.call(registration, registration, safety, state);
    }
    INSTANCE.set(None);
}

fn instance() -> ToolResult<Instance> {
    check_initialized()?;
    INSTANCE.get().ok_or_else(|| tool_error(constant::T_ERR_INVALID_HANDLE))
}

fn update_hints(hints: &mut Info, new: &Info) {
    for (key, value) in new.iter() {
        hints.set(key, value);
    }
}

pub fn t_source_get_num(number: Out<usize>) -> ToolResult {
    give_number(SOURCES.len(), number)
}

pub fn t_source_get_info(
    index: i32,
    name: OutString,
    name_len: Option<InOut<usize>>,
    help: OutString,
    help_len: Option<InOut<usize>>,
    ordering: Option<Out<Constant>>,
    ticks_per_second: Option<Out<i64>>,
    max_ticks: Option<Out<i64>>,
    info: Option<Out<Info>>,
) -> ToolResult {
    let source = item_at(&SOURCES, index)?;
    give_string(source.name, name, name_len)?;
    give_string(source.help, help, help_len)?;
    set_if_wanted(ordering, constant::T_SOURCE_UNORDERED)?;
    set_if_wanted(ticks_per_second, 1_000_000_000)?;
    set_if_wanted(max_ticks, i64::MAX)?;
    set_if_wanted(info, Info::default())?;
    Ok(())
}

pub fn t_source_get_timestamp(index: i32, time: Out<u64>) -> ToolResult {
    item_at(&SOURCES, index)?;
    Ok(time.set(now())?)
}

pub fn t_event_get_num(number: Out<usize>) -> ToolResult {
    give_number(EVENTS.len(), number)
}

pub fn t_event_get_index(name: &str, index: Out<usize>) -> ToolResult {
    give_index(&EVENTS, |event| event.name == name, index)
}

pub fn t_event_get_info(
    index: i32,
    name: OutString,
    name_len: Option<InOut<usize>>,
    verbosity: Option<Out<Constant>>,
    datatypes: OutArray<Handle<kind::Datatype>>,
    displacements: OutArray<isize>,
    elements: Option<InOut<usize>>,
    enumeration: Option<Out<Pointer>>,
    info: Option<Out<Info>>,
    help: OutString,
    help_len: Option<InOut<usize>>,
    bind: Option<Out<Constant>>,
) -> ToolResult {
    let event = item_at(&EVENTS, index)?;
    if let Some(elements) = elements {
        // A negative number is an error.
        elements.get()?;
        elements.set(1)?;
    }
    if !datatypes.is_null() {
        datatypes.fill([constant::INT])?;
    }
    if !displacements.is_null() {
        displacements.fill([0])?;
    }
    give_string(event.name, name, name_len)?;
    set_if_wanted(verbosity, constant::T_VERBOSITY_USER_BASIC)?;
    set_if_wanted(enumeration, Pointer::NULL)?;
    set_if_wanted(info, Info::default())?;
    give_string(event.help, help, help_len)?;
    set_if_wanted(bind, constant::T_BIND_NO_OBJECT)?;
    Ok(())
}

pub fn t_event_handle_alloc(index: i32, _object: Unused, hints: Info, handle: Out<Pointer>, abi: Abi) -> ToolResult {
    item_at(&EVENTS, index)?;
    let registration = Registration { abi, hints, callbacks: BTreeMap::new(), dropped_handler: None, dropped: 0 };
    Ok(handle.set(REGISTRATIONS.insert(registration))?)
}

pub fn t_event_handle_free(handle: Pointer, state: Pointer, on_free: Option<FreeRegistration>) -> ToolResult {
    let registration = REGISTRATIONS.remove(handle)?;
    if let Some(on_free) = on_free {
        on_free.call(handle, constant::T_CB_REQUIRE_NONE.get(registration.abi), state);
    }
    Ok(())
}

pub fn t_event_handle_set_info(handle: Pointer, info: Info) -> ToolResult {
    REGISTRATIONS.with(handle, |registration| {
        update_hints(&mut registration.hints, &info);
        Ok(())
    })
}

pub fn t_event_handle_get_info(handle: Pointer, info: Out<Info>) -> ToolResult {
    REGISTRATIONS.with(handle, |registration| Ok(info.set(registration.hints.clone())?))
}

pub fn t_event_register_callback(
    handle: Pointer,
    safety: i32,
    hints: Info,
    state: Pointer,
    function: Option<HandleEvent>,
) -> ToolResult {
    REGISTRATIONS.with(handle, |registration| {
        registration.callbacks.insert(safety, Callback { function, state, hints });
        Ok(())
    })
}

pub fn t_event_callback_set_info(handle: Pointer, safety: i32, info: Info) -> ToolResult {
    REGISTRATIONS.with(handle, |registration| {
        update_hints(&mut registration.callback(safety)?.hints, &info);
        Ok(())
    })
}

pub fn t_event_callback_get_info(handle: Pointer, safety: i32, info: Out<Info>) -> ToolResult {
    REGISTRATIONS.with(handle, |registration| Ok(info.set(registration.callback(safety)?.hints.clone())?))
}

pub fn t_event_set_dropped_handler(handle: Pointer, handler: Option<CountDropped>) -> ToolResult {
    REGISTRATIONS.with(handle, |registration| {
        registration.dropped_handler = handler;
        Ok(())
    })
}

pub unsafe fn t_event_copy(_instance: Pointer, buffer: UntypedBuffer) -> ToolResult {
    Ok(buffer.write(&instance()?.error_code.number_in(buffer.abi()).to_ne_bytes())?)
}

/// The error code is the only element.
pub unsafe fn t_event_read(instance: Pointer, element: i32, buffer: UntypedBuffer) -> ToolResult {
    check_initialized()?;
    if element != 0 {
        return Err(tool_error(constant::T_ERR_INVALID_INDEX));
    }
    t_event_copy(instance, buffer)
}

pub fn t_event_get_source(_instance: Pointer, source: Out<usize>) -> ToolResult {
    instance()?;
    Ok(source.set(0)?)
}

pub fn t_event_get_timestamp(_instance: Pointer, time: Out<u64>) -> ToolResult {
    Ok(time.set(instance()?.time)?)
}
