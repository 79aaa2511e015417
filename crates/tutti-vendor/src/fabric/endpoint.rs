//! Packets and remote access through one endpoint of libfabric.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_mem::{Region, Span, View};

use super::info::Info;
use super::objects::Objects;
use super::sys;
use crate::header::Extensible;
use crate::rdma::{Access, Endpoint, Event, Exported, Limits, Link, Packets, Posted, Registration, RemoteKey, Usage};

/// So many receives are posted. A provider keeps the packets that find none.
const RECEIVE_SLOTS: usize = 32;
/// An operation has a context, in which the provider may keep what it likes.
const CONTEXT_BYTES: usize = size_of::<sys::fi_context2>();
const SLOT_BYTES: usize = CONTEXT_BYTES + Limits::PACKET;
const COMPLETIONS_PER_POLL: usize = 16;
/// A provider for sockets has accepted a caller, and read its request, within so many polls.
const POLLS_BEFORE_CLOSING: usize = 4;

pub(super) struct FabricEndpoint {
    /// Declared first, so that the endpoint is closed before any memory that it may use is freed.
    objects: Objects,
    address: Vec<u8>,
    limits: Limits,
    /// Each begins with its receive's context.
    slots: Region,
    idle_slots: Vec<usize>,
    packets: Packets,
    links: Vec<LinkState>,
    keys: FxHashMap<u64, (Link, u64)>,
    /// All but the receives, by the addresses of their contexts.
    operations: FxHashMap<usize, Operation>,
    spare_contexts: Vec<Region>,
    /// Numbers keys and operations.
    serial: u64,
}

// SAFETY: every call into libfabric takes `&mut self`, which is all that `FI_THREAD_DOMAIN` asks.
unsafe impl Send for FabricEndpoint {}

struct LinkState {
    /// A provider may take an address for a pointer, so only its own are passed back to it. `None` once it is closed.
    address: Option<sys::fi_addr_t>,
    operations: usize,
    flushes: Vec<Flush>,
}

/// libfabric has no flush. Writes end only once they are delivered, so it is enough to wait for them.
struct Flush {
    token: u64,
    /// It waits for the operations up to this number, of which so many are left.
    serial: u64,
    missing: usize,
    result: Result<(), String>,
}

struct Operation {
    context: Region,
    memory: Region,
    is_packet: bool,
    link: Link,
    token: u64,
    serial: u64,
}

impl FabricEndpoint {
    pub fn open(info: Arc<Info>) -> Result<FabricEndpoint, String> {
        let max_message = info.endpoint().max_msg_size;
        let max_packet = Limits::PACKET.min(max_message);
        let max_inject = info.transmit().inject_size.min(max_packet);
        let objects = Objects::open(info)?;
        let mut endpoint = FabricEndpoint {
            address: objects.address()?,
            objects,
            limits: Limits {
                max_inject,
                max_packet,
                max_access: max_message,
                prefers_writes: false,
                confirms_writes: true,
            },
            slots: Region::scratch(RECEIVE_SLOTS * SLOT_BYTES),
            idle_slots: (0..RECEIVE_SLOTS).collect(),
            packets: Packets::default(),
            links: Vec::new(),
            keys: FxHashMap::default(),
            operations: FxHashMap::default(),
            spare_contexts: Vec::new(),
            serial: 0,
        };
        endpoint.post_receives()?;
        Ok(endpoint)
    }

    #[inline]
    fn address_of(&self, link: Link) -> Result<sys::fi_addr_t, String> {
        self.links.get(link.0).and_then(|state| state.address).ok_or_else(|| "the link has been closed".into())
    }

    #[inline]
    fn post_receives(&mut self) -> Result<(), String> {
        let endpoint = self.objects.endpoint;
        while let Some(&index) = self.idle_slots.last() {
            let context = self.slots.span().slice(index * SLOT_BYTES, SLOT_BYTES).as_ptr();
            // SAFETY: the slot has room for the context and a packet, and stays untouched until its completion.
            let status = unsafe {
                let recv = (*(*endpoint).msg).recv;
                let data = context.add(CONTEXT_BYTES).cast();
                recv(endpoint, data, self.limits.max_packet, null_mut(), sys::FI_ADDR_UNSPEC, context.cast())
            };
            if status == -sys::FI_EAGAIN {
                break;
            }
            self.objects.check("fi_recv", status)?;
            self.idle_slots.pop();
        }
        Ok(())
    }

    /// Keeps an operation's memory, and its context, from when `post` has been given that until its completion.
    fn start(
        &mut self,
        call: &str,
        (link, token): (Link, u64),
        (memory, is_packet): (Region, bool),
        post: impl FnOnce(*mut c_void) -> isize,
    ) -> Result<Posted, String> {
        let context = self.spare_contexts.pop().unwrap_or_else(|| Region::scratch(CONTEXT_BYTES));
        let pointer = context.span().as_ptr();
        let status = post(pointer.cast());
        self.serial += 1;
        let operation = Operation { context, memory, is_packet, link, token, serial: self.serial };
        if status != 0 {
            self.recycle(operation);
            let is_busy = status == -sys::FI_EAGAIN;
            return if is_busy { Ok(Posted::Busy) } else { Err(self.objects.info.functions.explain(call, status)) };
        }
        self.links[link.0].operations += 1;
        self.operations.insert(pointer.addr(), operation);
        Ok(Posted::Started)
    }

    fn add(&mut self, (link, token): (Link, u64), (address, key): (u64, u64), words: Region) -> Result<Posted, String> {
        if !self.objects.info.has_atomics() {
            return Err("the provider has no atomics".into());
        }
        let peer = self.address_of(link)?;
        let endpoint = self.objects.endpoint;
        let [operand, old] = [0, 8].map(|offset| words.span().slice(offset, 8).as_ptr().cast::<c_void>());
        // SAFETY: the endpoint has the capability that this table is for, and `start` keeps the words and the context.
        let post = |context| unsafe {
            let fetch = (*(*endpoint).atomic).readwrite;
            let no_descriptor = null_mut();
            fetch(
                endpoint,
                operand,
                1,
                no_descriptor,
                old,
                no_descriptor,
                peer,
                address,
                key,
                sys::FI_UINT64,
                sys::FI_SUM,
                context,
            )
        };
        self.start("fi_fetch_atomic", (link, token), (words, false), post)
    }

    fn recycle(&mut self, operation: Operation) {
        self.spare_contexts.push(operation.context);
        if operation.is_packet {
            self.packets.give_back(operation.memory);
        }
    }

    /// The index of the slot that a context is in, if it is a receive's.
    #[inline]
    fn slot_of(&self, context: *mut c_void) -> Option<usize> {
        let offset = context.addr().wrapping_sub(self.slots.view().as_ptr().addr());
        (offset < self.slots.len()).then_some(offset / SLOT_BYTES)
    }

    #[inline(never)]
    fn finish(&mut self, context: *mut c_void, result: Result<(), String>, handle: &mut dyn FnMut(Event)) {
        let Some(operation) = self.operations.remove(&context.addr()) else {
            // An injected packet has no context.
            if let Err(cause) = result {
                handle(Event::Broken { link: None, cause });
            }
            return;
        };
        let Operation { link, token, serial, is_packet, .. } = operation;
        self.recycle(operation);
        let state = &mut self.links[link.0];
        state.operations -= 1;
        for flush in state.flushes.iter_mut().filter(|flush| serial <= flush.serial) {
            flush.missing -= 1;
            if result.is_err() {
                flush.result = result.clone();
            }
        }
        handle(if is_packet { Event::Sent { link, token, result } } else { Event::Accessed { token, result } });
        for Flush { token, result, .. } in state.flushes.extract_if(.., |flush| flush.missing == 0) {
            handle(Event::Accessed { token, result });
        }
    }

    /// An entry of the error queue concerns one operation, and the endpoint goes on.
    #[cold]
    fn read_error(&mut self, status: isize, handle: &mut dyn FnMut(Event)) {
        let functions = self.objects.info.functions.clone();
        if status != -sys::FI_EAVAIL {
            return handle(Event::Broken { link: None, cause: functions.explain("fi_cq_read", status) });
        }
        let queue = self.objects.completion_queue;
        // SAFETY: the entry is integers and pointers, and the call fills in one.
        let (count, entry) = unsafe {
            let mut entry = Extensible::<sys::fi_cq_err_entry>::zeroed();
            (((*(*queue).ops).readerr)(queue, entry.as_mut_ptr(), 0), entry.fields)
        };
        if count < 1 {
            return;
        }
        match self.slot_of(entry.op_context) {
            // Its sender learns of it, unless that has died.
            Some(index) => self.idle_slots.push(index),
            None => self.finish(entry.op_context, Err(functions.explain("a transfer", entry.err as isize)), handle),
        }
    }
}

impl Drop for FabricEndpoint {
    /// libfabric 2.6 never closes a socket that it has accepted and not yet read. A peer that has already started MPI
    /// again may have just called this endpoint.
    fn drop(&mut self) {
        for _ in 0..POLLS_BEFORE_CLOSING {
            self.poll(&mut |_event| {});
        }
    }
}

impl Endpoint for FabricEndpoint {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn address(&self) -> &[u8] {
        &self.address
    }

    fn connect(&mut self, name: &[u8]) -> Result<Link, String> {
        let vector = self.objects.address_vector;
        // The provider reads as many bytes as its own names have, however few the peer has sent.
        let padded = [name, &vec![0; self.address.len() + 1]].concat();
        let mut address = 0;
        // SAFETY: it reads one name and stores one address.
        let status =
            unsafe { ((*(*vector).ops).insert)(vector, padded.as_ptr().cast(), 1, &mut address, 0, null_mut()) };
        if self.objects.check("fi_av_insert", status as isize)? != 1 {
            return Err("the provider refuses its address".into());
        }
        self.links.push(LinkState { address: Some(address), operations: 0, flushes: Vec::new() });
        Ok(Link(self.links.len() - 1))
    }

    /// The address stays in the vector: providers differ on what removing it does to transfers under way.
    fn disconnect(&mut self, link: Link) {
        if let Some(state) = self.links.get_mut(link.0) {
            state.address = None;
        }
    }

    fn inject(&mut self, link: Link, packet: View) -> Result<bool, String> {
        let address = self.address_of(link)?;
        let endpoint = self.objects.endpoint;
        if packet.len() > self.limits.max_inject {
            return Ok(false);
        }
        // SAFETY: the address is the provider's, and the packet is within its limit.
        let status = unsafe { ((*(*endpoint).msg).inject)(endpoint, packet.as_ptr().cast(), packet.len(), address) };
        if status == -sys::FI_EAGAIN {
            return Ok(false);
        }
        self.objects.check("fi_inject", status)?;
        Ok(true)
    }

    fn send(&mut self, link: Link, len: usize, fill: &mut dyn FnMut(Span), token: u64) -> Result<Posted, String> {
        let address = self.address_of(link)?;
        let endpoint = self.objects.endpoint;
        let buffer = self.packets.take(len);
        fill(buffer.span().slice(0, len));
        let data = buffer.view().as_ptr();
        // SAFETY: the address is the provider's, and `start` keeps the buffer and the context.
        let post =
            |context| unsafe { ((*(*endpoint).msg).send)(endpoint, data.cast(), len, null_mut(), address, context) };
        self.start("fi_send", (link, token), (buffer, true), post)
    }

    fn register(&mut self, memory: &Region, usage: Usage) -> Result<(Registration, Exported), String> {
        self.objects.register(memory, usage)
    }

    fn deregister(&mut self, registration: Registration) {
        self.objects.deregister(registration);
    }

    fn attach(&mut self, link: Link, key: &[u8]) -> Result<RemoteKey, String> {
        let key = key.try_into().map_err(|_| format!("a remote key has {} bytes", key.len()))?;
        self.serial += 1;
        self.keys.insert(self.serial, (link, u64::from_le_bytes(key)));
        Ok(RemoteKey(self.serial))
    }

    fn detach(&mut self, key: RemoteKey) {
        self.keys.remove(&key.0);
    }

    fn access(&mut self, key: RemoteKey, address: u64, access: Access, token: u64) -> Result<Posted, String> {
        let &(link, key) = self.keys.get(&key.0).ok_or("the remote key has been detached")?;
        let endpoint = self.objects.endpoint;
        // SAFETY: the endpoint is open, and has the capability that this table is for.
        let (call, function, flags, memory) = unsafe {
            match access {
                Access::Read { into } => ("fi_read", (*(*endpoint).rma).readmsg, 0, into),
                Access::Write { from } => ("fi_write", (*(*endpoint).rma).writemsg, sys::FI_DELIVERY_COMPLETE, from),
                Access::Add { words } => return self.add((link, token), (address, key), words),
            }
        };
        let local = libc::iovec { iov_base: memory.span().as_ptr().cast(), iov_len: memory.len() };
        let remote = sys::fi_rma_iov { addr: address, len: memory.len(), key };
        let mut descriptor = null_mut();
        let message = sys::fi_msg_rma {
            msg_iov: &local,
            desc: &mut descriptor,
            iov_count: 1,
            addr: self.address_of(link)?,
            rma_iov: &remote,
            rma_iov_count: 1,
            context: null_mut(),
            data: 0,
        };
        // SAFETY: the address is the provider's, and `start` keeps the memory and the context.
        let post = |context| unsafe {
            function(endpoint, &sys::fi_msg_rma { context, ..message }, flags | sys::FI_COMPLETION)
        };
        self.start(call, (link, token), (memory, false), post)
    }

    fn flush(&mut self, link: Link, token: u64) -> Result<Posted, String> {
        self.address_of(link)?;
        let state = &mut self.links[link.0];
        if state.operations == 0 {
            return Ok(Posted::Done);
        }
        state.flushes.push(Flush { token, serial: self.serial, missing: state.operations, result: Ok(()) });
        Ok(Posted::Started)
    }

    fn poll(&mut self, handle: &mut dyn FnMut(Event)) -> bool {
        // This is left until now, so that it does not delay the answer to a packet.
        if let Err(cause) = self.post_receives() {
            handle(Event::Broken { link: None, cause });
        }
        let queue = self.objects.completion_queue;
        let mut entries = [MaybeUninit::<sys::fi_cq_msg_entry>::uninit(); COMPLETIONS_PER_POLL];
        // SAFETY: the queue was opened for this format, and stores no more entries than it is told.
        let count = unsafe { ((*(*queue).ops).read)(queue, entries.as_mut_ptr().cast(), entries.len()) };
        if count == -sys::FI_EAGAIN || count == 0 {
            return false;
        }
        if count < 0 {
            self.read_error(count, handle);
            return true;
        }
        for entry in &entries[..count as usize] {
            // SAFETY: the queue has filled in so many.
            let entry = unsafe { entry.assume_init_ref() };
            match self.slot_of(entry.op_context) {
                Some(index) => {
                    let len = entry.len.min(Limits::PACKET);
                    handle(Event::Packet(self.slots.view().slice(index * SLOT_BYTES + CONTEXT_BYTES, len)));
                    self.idle_slots.push(index);
                }
                None => self.finish(entry.op_context, Ok(()), handle),
            }
        }
        true
    }
}
