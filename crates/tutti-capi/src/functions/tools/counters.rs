//! Performance variables: what the engine counts.

use std::collections::BTreeMap;

use tutti_core::Statistics;

use super::common::{
    FIRST_HANDLE, ToolHandles, ToolResult, check_initialized, give_index, give_number, give_string, item_at,
    set_if_wanted, tool_error,
};
use crate::abi::{Abi, Constant};
use crate::argument::{InOut, Out, OutString, Pointer, UntypedBuffer, Unused};
use crate::constant;
use crate::handle::{Handle, kind};
use crate::objects::runtime;

pub(super) struct Counter {
    name: &'static str,
    help: &'static str,
    /// A level is always on, and cannot be changed.
    is_level: bool,
    read: fn(Statistics) -> u64,
}

pub(super) const COUNTERS: [Counter; 7] = [
    Counter {
        name: "sent_messages",
        help: "Messages sent, the library's own included.",
        is_level: false,
        read: |statistics| statistics.sent_messages,
    },
    Counter {
        name: "sent_bytes",
        help: "Bytes in those messages.",
        is_level: false,
        read: |statistics| statistics.sent_bytes,
    },
    Counter {
        name: "tcp_bytes",
        help: "Bytes written to TCP connections.",
        is_level: false,
        read: |statistics| statistics.tcp.sent,
    },
    Counter {
        name: "ofi_bytes",
        help: "Bytes sent through libfabric.",
        is_level: false,
        read: |statistics| if statistics.rdma_library == "ofi" { statistics.rdma.sent } else { 0 },
    },
    Counter {
        name: "posted_receives",
        help: "Receives that wait for a message.",
        is_level: true,
        read: |statistics| statistics.posted_receives,
    },
    Counter {
        name: "unexpected_bytes",
        help: "Memory that messages without a receive hold.",
        is_level: true,
        read: |statistics| statistics.unexpected_bytes,
    },
    Counter {
        name: "ucx_bytes",
        help: "Bytes sent through UCX.",
        is_level: false,
        read: |statistics| if statistics.rdma_library == "ucx" { statistics.rdma.sent } else { 0 },
    },
];

impl Counter {
    fn class(&self) -> Constant {
        if self.is_level { constant::T_PVAR_CLASS_LEVEL } else { constant::T_PVAR_CLASS_COUNTER }
    }

    fn now(&self) -> u64 {
        runtime().map_or(0, |runtime| (self.read)(runtime.engine().statistics()))
    }
}

/// One handle's view of a counter.
struct Reading {
    counter: &'static Counter,
    value: u64,
    /// What the counter was when `value` was right, while the handle is started.
    counted_up_to: Option<u64>,
}

impl Reading {
    fn update(&mut self) {
        let now = self.counter.now();
        if self.counter.is_level {
            self.value = now;
        } else if let Some(before) = self.counted_up_to {
            self.value += now.saturating_sub(before);
            self.counted_up_to = Some(now);
        }
    }
}

/// A session's readings, by their handles.
type Session = BTreeMap<usize, Reading>;

static SESSIONS: ToolHandles<Session> = ToolHandles::new(constant::T_ERR_INVALID_SESSION);

fn reading_of(session: &mut Session, handle: Pointer) -> ToolResult<&mut Reading> {
    session.get_mut(&handle.0).ok_or_else(|| tool_error(constant::T_ERR_INVALID_HANDLE))
}

/// Changes one reading, or all that can be changed.
fn change(
    session: Pointer,
    handle: Pointer,
    abi: Abi,
    error_for_level: Constant,
    change: impl Fn(&mut Reading),
) -> ToolResult {
    let update_and_change = |reading: &mut Reading| {
        reading.update();
        change(reading);
    };
    SESSIONS.with(session, |session| {
        if handle.0 == constant::T_PVAR_ALL_HANDLES.unsigned(abi) {
            for reading in session.values_mut().filter(|reading| !reading.counter.is_level) {
                update_and_change(reading);
            }
            return Ok(());
        }
        let reading = reading_of(session, handle)?;
        if reading.counter.is_level {
            return Err(tool_error(error_for_level));
        }
        update_and_change(reading);
        Ok(())
    })
}

pub fn t_pvar_get_num(number: Out<usize>) -> ToolResult {
    give_number(COUNTERS.len(), number)
}

pub fn t_pvar_get_index(name: &str, class: i32, index: Out<usize>, abi: Abi) -> ToolResult {
    give_index(&COUNTERS, |counter| counter.name == name && counter.class().get(abi) == class, index)
}

pub fn t_pvar_get_info(
    index: i32,
    name: OutString,
    name_len: Option<InOut<usize>>,
    verbosity: Option<Out<Constant>>,
    class: Option<Out<Constant>>,
    datatype: Option<Out<Handle<kind::Datatype>>>,
    enumeration: Option<Out<Pointer>>,
    help: OutString,
    help_len: Option<InOut<usize>>,
    bind: Option<Out<Constant>>,
    read_only: Option<Out<bool>>,
    continuous: Option<Out<bool>>,
    atomic: Option<Out<bool>>,
) -> ToolResult {
    let counter = item_at(&COUNTERS, index)?;
    give_string(counter.name, name, name_len)?;
    set_if_wanted(verbosity, constant::T_VERBOSITY_USER_BASIC)?;
    set_if_wanted(class, counter.class())?;
    set_if_wanted(datatype, constant::UNSIGNED_LONG_LONG)?;
    set_if_wanted(enumeration, Pointer::NULL)?;
    give_string(counter.help, help, help_len)?;
    set_if_wanted(bind, constant::T_BIND_NO_OBJECT)?;
    set_if_wanted(read_only, counter.is_level)?;
    set_if_wanted(continuous, counter.is_level)?;
    set_if_wanted(atomic, !counter.is_level)?;
    Ok(())
}

pub fn t_pvar_session_create(session: Out<Pointer>) -> ToolResult {
    check_initialized()?;
    Ok(session.set(SESSIONS.insert(Session::new()))?)
}

pub fn t_pvar_session_free(session: InOut<Pointer>) -> ToolResult {
    SESSIONS.free(session)
}

pub fn t_pvar_handle_alloc(
    session: Pointer,
    index: i32,
    _object: Unused,
    handle: Out<Pointer>,
    count: Out<usize>,
) -> ToolResult {
    let counter = item_at(&COUNTERS, index)?;
    SESSIONS.with(session, |session| {
        let number = session.keys().next_back().unwrap_or(&FIRST_HANDLE) + 1;
        session.insert(number, Reading { counter, value: 0, counted_up_to: None });
        handle.set(Pointer(number))?;
        Ok(count.set(1)?)
    })
}

pub fn t_pvar_handle_free(session: Pointer, handle: InOut<Pointer>) -> ToolResult {
    SESSIONS.with(session, |session| {
        session.remove(&handle.get()?.0).ok_or_else(|| tool_error(constant::T_ERR_INVALID_HANDLE))?;
        Ok(handle.set(Pointer::NULL)?)
    })
}

pub fn t_pvar_start(session: Pointer, handle: Pointer, abi: Abi) -> ToolResult {
    change(session, handle, abi, constant::T_ERR_PVAR_NO_STARTSTOP, |reading| {
        reading.counted_up_to = Some(reading.counter.now());
    })
}

pub fn t_pvar_stop(session: Pointer, handle: Pointer, abi: Abi) -> ToolResult {
    change(session, handle, abi, constant::T_ERR_PVAR_NO_STARTSTOP, |reading| reading.counted_up_to = None)
}

pub fn t_pvar_reset(session: Pointer, handle: Pointer, abi: Abi) -> ToolResult {
    change(session, handle, abi, constant::T_ERR_PVAR_NO_WRITE, |reading| reading.value = 0)
}

pub unsafe fn t_pvar_write(session: Pointer, handle: Pointer, buffer: UntypedBuffer, abi: Abi) -> ToolResult {
    let value = u64::from_ne_bytes(buffer.read_at(0)?);
    change(session, handle, abi, constant::T_ERR_PVAR_NO_WRITE, |reading| reading.value = value)
}

pub unsafe fn t_pvar_read(session: Pointer, handle: Pointer, buffer: UntypedBuffer) -> ToolResult {
    SESSIONS.with(session, |session| read_into(buffer, reading_of(session, handle)?))
}

pub unsafe fn t_pvar_readreset(session: Pointer, handle: Pointer, buffer: UntypedBuffer) -> ToolResult {
    SESSIONS.with(session, |session| {
        let reading = reading_of(session, handle)?;
        if reading.counter.is_level {
            return Err(tool_error(constant::T_ERR_PVAR_NO_WRITE));
        }
        read_into(buffer, reading)?;
        reading.value = 0;
        Ok(())
    })
}

unsafe fn read_into(buffer: UntypedBuffer, reading: &mut Reading) -> ToolResult {
    reading.update();
    Ok(buffer.write(&reading.value.to_ne_bytes())?)
}
