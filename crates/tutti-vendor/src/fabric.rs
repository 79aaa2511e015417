//! One reliable datagram endpoint of the system's libfabric, with its buffers.
//!
//! Most of libfabric's calls are inline functions that go through tables in its objects. The layouts here are those of
//! its stable ABI, as far as they are used.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{null, null_mut};

use tutti_mem::{Region, Span, View};
use tutti_sys::{Library, library_functions};

const API_VERSION: u32 = 1 << 16 | 9;
const MESSAGES: u64 = 1 << 1;
const BOTH_WAYS: u64 = 1 << 10 | 1 << 11;
/// The provider may use the first 64 bytes at each operation's context.
const CONTEXT_MODES: u64 = 1 << 59 | 1 << 52;
const CONTEXT_BYTES: usize = 64;
const RELIABLE_DATAGRAM: c_int = 3;
const AGAIN: isize = -(libc::EAGAIN as isize);
const ERROR_WAITS: isize = -0x103;
/// The first half of the slots is for receives.
const SLOTS: usize = 32;
const SLOT_BYTES: usize = CONTEXT_BYTES + Endpoint::MAX_DATAGRAM;

#[repr(C)]
struct Info {
    next: *mut Info,
    caps: u64,
    mode: u64,
    unused: [usize; 8],
    endpoint_type: *mut c_int,
    domain: *mut DomainAttributes,
    fabric: *mut u8,
}

#[repr(C)]
struct DomainAttributes {
    unused: [usize; 2],
    /// Threading, two kinds of progress, resource management, the kind of address vector, and registration modes.
    modes: [c_int; 6],
}

/// The start of every object: its class, its context, and its tables of functions, each of which begins with a size.
#[repr(C)]
struct Object {
    unused: [usize; 2],
    tables: [*const usize; 4],
}

library_functions! {
    struct Functions {
        fi_dupinfo(*const Info) -> *mut Info;
        fi_getinfo(u32, *const c_char, *const c_char, u64, *const Info, &mut *mut Info) -> c_int;
        fi_freeinfo(*mut Info);
        fi_fabric(*mut u8, &mut *mut Object, usize) -> c_int;
        fi_strerror(c_int) -> *const c_char;
    }
}

/// Calls entry `$entry` of table `$table` of an object, with the object and some words.
macro_rules! call {
    ($object:expr, $table:literal.$entry:literal -> $result:ty $(, $argument:expr)*) => {{
        let object: *mut Object = $object;
        let entry = (*object).tables[$table].add($entry).read();
        std::mem::transmute::<usize, unsafe extern "C" fn(*mut Object $(, call!(@word $argument))*) -> $result>(entry)(object $(, $argument as usize)*)
    }};
    (@word $argument:expr) => { usize };
}

pub struct Endpoint {
    functions: Functions,
    /// The fabric, the domain, the completion queue, the address vector and the endpoint, as far as they are open.
    objects: Vec<*mut Object>,
    slots: Region,
    idle_sends: Vec<usize>,
    idle_receives: Vec<usize>,
}

// SAFETY: every use takes `&mut self`, which is all that libfabric's domain threading asks.
unsafe impl Send for Endpoint {}

impl Endpoint {
    pub const MAX_DATAGRAM: usize = 64 << 10;

    pub fn open() -> Result<Endpoint, String> {
        let functions = Functions::load(tutti_sys::keeping_signals(|| Library::open("libfabric.so.1"))?)?;
        let (idle_receives, idle_sends) = ((0..SLOTS / 2).collect(), (SLOTS / 2..SLOTS).collect());
        let mut this = Endpoint {
            functions,
            objects: Vec::new(),
            slots: Region::scratch(SLOTS * SLOT_BYTES),
            idle_sends,
            idle_receives,
        };
        // SAFETY: the hints come from the library with all their parts, and it makes the list that follows.
        tutti_sys::keeping_signals(|| unsafe {
            let (hints, mut info) =
                ((this.functions.fi_dupinfo)(null()).as_mut().ok_or("it is out of memory")?, null_mut());
            (hints.caps, hints.mode, *hints.endpoint_type) = (MESSAGES, CONTEXT_MODES, RELIABLE_DATAGRAM);
            // One thread at a time, no overrun queues, and any registration mode that asks nothing of plain messages.
            (*hints.domain).modes = [3, 0, 0, 2, 0, 0x270];
            let status = (this.functions.fi_getinfo)(API_VERSION, null(), null(), 0, hints, &mut info);
            (this.functions.fi_freeinfo)(hints);
            this.check("fi_getinfo", status as isize)?;
            let opened = this.open_objects(info);
            (this.functions.fi_freeinfo)(info);
            opened
        })?;
        Ok(this)
    }

    unsafe fn open_objects(&mut self, info: *mut Info) -> Result<(), String> {
        // All zeroes leaves the choices to the provider, except the format of completions.
        let (queue_attributes, vector_attributes) = ([0usize, 0, 2, 0, 0], [0usize; 6]);
        let mut made = null_mut();
        // SAFETY: each call has the arguments that libfabric's header gives it, on objects that are open.
        unsafe {
            let keep = |this: &mut Endpoint, name, status: c_int, made| {
                this.check(name, status as isize).map(|_| this.objects.push(made))
            };
            let status = (self.functions.fi_fabric)((*info).fabric, &mut made, 0);
            keep(self, "fi_fabric", status, made)?;
            let status = call!(made, 1 . 1 -> c_int, info, &raw mut made, 0);
            keep(self, "fi_domain", status, made)?;
            let domain = made;
            let status = call!(domain, 1 . 2 -> c_int, &raw const queue_attributes, &raw mut made, 0);
            keep(self, "fi_cq_open", status, made)?;
            let status = call!(domain, 1 . 1 -> c_int, &raw const vector_attributes, &raw mut made, 0);
            keep(self, "fi_av_open", status, made)?;
            let status = call!(domain, 1 . 3 -> c_int, info, &raw mut made, 0);
            keep(self, "fi_endpoint", status, made)?;
            self.check("fi_ep_bind", call!(made, 0 . 2 -> c_int, self.objects[2], BOTH_WAYS) as isize)?;
            self.check("fi_ep_bind", call!(made, 0 . 2 -> c_int, self.objects[3], 0) as isize)?;
            self.check("fi_enable", call!(made, 0 . 3 -> c_int, 6, 0) as isize).map(drop)
        }
    }

    fn check(&self, call: &str, status: isize) -> Result<usize, String> {
        // SAFETY: it gives a static string for any number.
        let text = || unsafe { CStr::from_ptr((self.functions.fi_strerror)(-status as c_int)) }.to_string_lossy();
        usize::try_from(status).map_err(|_| format!("{call}: {}", text()))
    }

    /// What a peer passes to [`Endpoint::learn`].
    pub fn name(&mut self) -> Result<Vec<u8>, String> {
        let (mut name, mut len) = ([0u8; 256], 256usize);
        // SAFETY: it stores at most `len` bytes.
        self.check("fi_getname", unsafe { call!(self.objects[4], 2 . 2 -> c_int, &raw mut name, &raw mut len) }
            as isize)?;
        Ok(name[..len].into())
    }

    /// The address to send to.
    pub fn learn(&mut self, name: &[u8]) -> Result<u64, String> {
        let (padded, mut address) = ([name, &[0; 256]].concat(), 0u64);
        // SAFETY: no provider's names are longer than the padding.
        let count = unsafe { call!(self.objects[3], 1 . 1 -> c_int, padded.as_ptr(), 1, &raw mut address, 0, 0) };
        if self.check("fi_av_insert", count as isize)? == 1 {
            Ok(address)
        } else {
            Err("a peer's address is not of this provider".into())
        }
    }

    fn slot(&self, index: usize) -> (*mut u8, Span<'_>) {
        let slot = self.slots.span().slice(index * SLOT_BYTES, SLOT_BYTES);
        (slot.as_ptr(), slot.slice(CONTEXT_BYTES, Endpoint::MAX_DATAGRAM))
    }

    /// Sends what `fill` writes, whose length it gives. Says false if that must be tried again.
    pub fn send(&mut self, address: u64, fill: impl FnOnce(Span) -> usize) -> Result<bool, String> {
        let Some(&index) = self.idle_sends.last() else { return Ok(false) };
        let (context, data) = self.slot(index);
        let len = fill(data).min(data.len());
        // SAFETY: the slot stays untouched until its completion.
        match unsafe { call!(self.objects[4], 3 . 4 -> isize, data.as_ptr(), len, 0, address, context) } {
            AGAIN => Ok(false),
            status => self.check("fi_send", status).map(|_| self.idle_sends.pop().is_some()),
        }
    }

    pub fn is_sending(&self) -> bool {
        self.idle_sends.len() < SLOTS / 2
    }

    /// Hands over the datagrams that have come, in any order. Says whether anything completed.
    pub fn poll(&mut self, mut take: impl FnMut(View)) -> Result<bool, String> {
        let (mut entries, mut failure) = ([[0usize; 3]; 16], [0usize; 16]);
        // SAFETY: as in `send`, and the queue stores at most as many entries as there is room for.
        unsafe {
            while let Some(&index) = self.idle_receives.last() {
                let (context, data) = self.slot(index);
                match call!(self.objects[4], 3 . 1 -> isize, data.as_ptr(), data.len(), 0, u64::MAX, context) {
                    AGAIN => break,
                    status => self.check("fi_recv", status).map(|_| self.idle_receives.pop())?,
                };
            }
            let count = match call!(self.objects[2], 1 . 1 -> isize, &raw mut entries, entries.len()) {
                AGAIN => 0,
                ERROR_WAITS => {
                    call!(self.objects[2], 1 . 3 -> isize, &raw mut failure, 0);
                    self.check("a transfer", -(failure[7] as c_int as isize).max(1))?
                }
                status => self.check("fi_cq_read", status)?,
            };
            for [context, _, len] in &entries[..count] {
                match (context - self.slots.span().as_ptr().addr()) / SLOT_BYTES {
                    index if index >= SLOTS / 2 => self.idle_sends.push(index),
                    index => {
                        take(self.slot(index).1.view().slice(0, *len));
                        self.idle_receives.push(index);
                    }
                }
            }
            Ok(count > 0)
        }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        while let Some(object) = self.objects.pop() {
            // SAFETY: each is closed once, after all that were made from it, and before the slots are freed.
            unsafe { call!(object, 0 . 1 -> c_int) };
        }
    }
}
