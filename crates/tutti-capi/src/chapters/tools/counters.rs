//! Performance variables: what the engine counts.

use std::collections::BTreeMap;

use tutti_core::Statistics;

use super::{Answer, Handles, count, index_of, nth, offer, refusal, text};
use crate::prelude::*;

pub(super) struct Counter {
    name: &'static str,
    help: &'static str,
    /// A level is always on, and cannot be changed.
    is_level: bool,
    read: fn(Statistics) -> u64,
}

pub(super) const COUNTERS: [Counter; 6] = {
    const fn row(name: &'static str, is_level: bool, read: fn(Statistics) -> u64, help: &'static str) -> Counter {
        Counter { name, help, is_level, read }
    }
    [
        row("sent_messages", false, |it| it.sent_messages, "Messages sent, the library's own included."),
        row("sent_bytes", false, |it| it.sent_bytes, "Bytes in those messages."),
        row("tcp_bytes", false, |it| it.tcp_bytes[0], "Bytes written to TCP connections."),
        row("ofi_bytes", false, |it| it.fabric_bytes[0], "Bytes sent through libfabric."),
        row("posted_receives", true, |it| it.posted_receives, "Receives that wait for a message."),
        row("unexpected_bytes", true, |it| it.unexpected_bytes, "Memory that messages without a receive hold."),
    ]
};

/// One handle's view of a counter.
struct Reading {
    counter: &'static Counter,
    value: u64,
    /// What the counter was when `value` was right, while the handle is started.
    since: Option<u64>,
}

static SESSIONS: Handles<BTreeMap<usize, Reading>> = Handles::new(constant::T_ERR_INVALID_SESSION);

impl Counter {
    fn class(&self) -> i32 {
        if self.is_level { constant::T_PVAR_CLASS_LEVEL } else { constant::T_PVAR_CLASS_COUNTER }.get()
    }

    fn now(&self) -> u64 {
        runtime().map_or(0, |runtime| (self.read)(runtime.engine().statistics()))
    }
}

impl Reading {
    fn update(&mut self) {
        let now = self.counter.now();
        self.value = if self.counter.is_level {
            now
        } else {
            self.value + self.since.map_or(0, |since| now.saturating_sub(since))
        };
        self.since = self.since.map(|_| now);
    }
}

/// Changes one counter, or all that can be changed. `refused` is the error for a level.
fn change(session: Pointer, handle: Pointer, refused: crate::abi::Constant, change: impl Fn(&mut Reading)) -> Answer {
    SESSIONS.with(session, |readings| {
        let is_all = handle.0 == constant::T_PVAR_ALL_HANDLES.unsigned();
        if !is_all && readings.get(&handle.0).ok_or_else(|| refusal(constant::T_ERR_INVALID_HANDLE))?.counter.is_level {
            return Err(refusal(refused));
        }
        for (_, reading) in
            readings.iter_mut().filter(|(number, it)| (is_all || **number == handle.0) && !it.counter.is_level)
        {
            reading.update();
            change(reading);
        }
        Ok(())
    })
}

pub fn t_pvar_get_num(out: Out<usize>) -> Answer {
    count(COUNTERS.len(), out)
}

pub fn t_pvar_get_index(name: &str, class: i32, index: Out<usize>) -> Answer {
    index_of(COUNTERS.iter().map(|it| if it.class() == class { it.name } else { "\0" }), name, index)
}

pub fn t_pvar_get_info(
    index: i32,
    name: OutString,
    name_room: Option<InOut<usize>>,
    verbosity: Option<Out<i32>>,
    class: Option<Out<i32>>,
    datatype: Option<Out<Handle<kind::Datatype>>>,
    enumeration: Option<Out<Pointer>>,
    help: OutString,
    help_room: Option<InOut<usize>>,
    bind: Option<Out<i32>>,
    read_only: Option<Out<bool>>,
    continuous: Option<Out<bool>>,
    atomic: Option<Out<bool>>,
) -> Answer {
    let counter = nth(&COUNTERS, index)?;
    text(counter.name, name, name_room).and(text(counter.help, help, help_room))?;
    offer(class, counter.class())
        .and(offer(datatype, constant::UNSIGNED_LONG_LONG))
        .and(offer(enumeration, Pointer(0)))?;
    offer(verbosity, constant::T_VERBOSITY_USER_BASIC.get()).and(offer(bind, constant::T_BIND_NO_OBJECT.get()))?;
    Ok(offer(read_only, counter.is_level)
        .and(offer(continuous, counter.is_level))
        .and(offer(atomic, !counter.is_level))?)
}

pub fn t_pvar_session_create(session: Out<Pointer>) -> Answer {
    super::ready().and_then(|()| SESSIONS.insert(BTreeMap::new(), session))
}

pub fn t_pvar_session_free(session: InOut<Pointer>) -> Answer {
    SESSIONS.free(session)
}

pub fn t_pvar_handle_alloc(session: Pointer, index: i32, _: Unused, handle: Out<Pointer>, count: Out<usize>) -> Answer {
    let counter = nth(&COUNTERS, index)?;
    SESSIONS.with(session, |readings| {
        let number = readings.keys().next_back().unwrap_or(&4096) + 1;
        readings.insert(number, Reading { counter, value: 0, since: None });
        Ok(handle.set(Pointer(number)).and(count.set(1))?)
    })
}

pub fn t_pvar_handle_free(session: Pointer, handle: InOut<Pointer>) -> Answer {
    SESSIONS.with(session, |readings| {
        readings.remove(&handle.get()?.0).ok_or_else(|| refusal(constant::T_ERR_INVALID_HANDLE))
    })?;
    Ok(handle.set(Pointer(0))?)
}

pub fn t_pvar_start(session: Pointer, handle: Pointer) -> Answer {
    change(session, handle, constant::T_ERR_PVAR_NO_STARTSTOP, |reading| reading.since = Some(reading.counter.now()))
}

pub fn t_pvar_stop(session: Pointer, handle: Pointer) -> Answer {
    change(session, handle, constant::T_ERR_PVAR_NO_STARTSTOP, |reading| reading.since = None)
}

pub fn t_pvar_reset(session: Pointer, handle: Pointer) -> Answer {
    change(session, handle, constant::T_ERR_PVAR_NO_WRITE, |reading| reading.value = 0)
}

pub fn t_pvar_write(session: Pointer, handle: Pointer, buf: Buf) -> Answer {
    let mut bytes = [0; 8];
    buf.bytes(8)?.view().read(0, &mut bytes);
    change(session, handle, constant::T_ERR_PVAR_NO_WRITE, |reading| reading.value = u64::from_ne_bytes(bytes))
}

fn read(session: Pointer, handle: Pointer, buf: Buf, resets: bool) -> Answer {
    SESSIONS.with(session, |readings| {
        let reading = readings.get_mut(&handle.0).ok_or_else(|| refusal(constant::T_ERR_INVALID_HANDLE))?;
        if resets && reading.counter.is_level {
            return Err(refusal(constant::T_ERR_PVAR_NO_WRITE));
        }
        reading.update();
        buf.bytes(8)?.span().write(0, &reading.value.to_ne_bytes());
        reading.value *= u64::from(!resets);
        Ok(())
    })
}

pub fn t_pvar_read(session: Pointer, handle: Pointer, buf: Buf) -> Answer {
    read(session, handle, buf, false)
}

pub fn t_pvar_readreset(session: Pointer, handle: Pointer, buf: Buf) -> Answer {
    read(session, handle, buf, true)
}
