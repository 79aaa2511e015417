//! Reliable datagrams through one endpoint of libfabric, copied through a fixed set of slots.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr::null_mut;

use tutti_mem::{Region, Span, View};

use super::objects::{Objects, open_library};
use super::sys;
use crate::header::Extensible;

/// The slots for receives come first.
const RECEIVE_SLOTS: usize = 16;
const SEND_SLOTS: usize = 16;
/// A slot begins with its operation's context, in which the provider may keep what it likes.
const CONTEXT_BYTES: usize = size_of::<sys::fi_context2>();
const SLOT_BYTES: usize = CONTEXT_BYTES + Endpoint::MAX_DATAGRAM;
/// No provider's endpoint names are longer.
const MAX_NAME: usize = 256;
const COMPLETIONS_PER_POLL: usize = 16;

pub struct Endpoint {
    /// Declared first, so that the endpoint is closed before its slots are freed.
    objects: Objects,
    slots: Region,
    idle_sends: Vec<usize>,
    idle_receives: Vec<usize>,
    /// A provider may take an address for a pointer, so only its own may be passed back to it.
    addresses: BTreeSet<sys::fi_addr_t>,
}

// SAFETY: every call into libfabric takes `&mut self`, which is all that `FI_THREAD_DOMAIN` asks.
unsafe impl Send for Endpoint {}

struct Slot<'a> {
    context: *mut c_void,
    data: Span<'a>,
}

impl Endpoint {
    pub const MAX_DATAGRAM: usize = 64 << 10;

    /// Whether the system has libfabric.
    pub fn is_installed() -> bool {
        open_library().is_ok()
    }

    pub fn open() -> Result<Endpoint, String> {
        Ok(Endpoint {
            objects: Objects::open()?,
            slots: Region::scratch((RECEIVE_SLOTS + SEND_SLOTS) * SLOT_BYTES),
            idle_sends: (RECEIVE_SLOTS..RECEIVE_SLOTS + SEND_SLOTS).collect(),
            idle_receives: (0..RECEIVE_SLOTS).collect(),
            addresses: BTreeSet::new(),
        })
    }

    /// What a peer passes to [`Endpoint::learn`].
    pub fn name(&mut self) -> Result<Vec<u8>, String> {
        let endpoint = self.objects.endpoint;
        let mut name = vec![0; MAX_NAME];
        let mut len = name.len();
        // SAFETY: it stores at most `len` bytes.
        let status = unsafe { ((*(*endpoint).cm).getname)(endpoint.cast(), name.as_mut_ptr().cast(), &mut len) };
        self.objects.check("fi_getname", status as isize)?;
        name.truncate(len);
        Ok(name)
    }

    /// The address to send to.
    pub fn learn(&mut self, name: &[u8]) -> Result<u64, String> {
        let vector = self.objects.address_vector;
        // The provider reads as many bytes as its own names have, however few the peer has sent.
        let padded = [name, &[0; MAX_NAME]].concat();
        let mut address = 0;
        // SAFETY: it reads one name and stores one address.
        let status =
            unsafe { ((*(*vector).ops).insert)(vector, padded.as_ptr().cast(), 1, &mut address, 0, null_mut()) };
        if self.objects.check("fi_av_insert", status as isize)? != 1 {
            return Err("a peer's address is not of this provider".into());
        }
        self.addresses.insert(address);
        Ok(address)
    }

    /// Sends what `fill` writes, whose length it gives. Says false if that must be tried again.
    pub fn send(&mut self, address: u64, fill: impl FnOnce(Span) -> usize) -> Result<bool, String> {
        if !self.addresses.contains(&address) {
            return Err(format!("{address} is not the address of a known peer"));
        }
        let Some(&index) = self.idle_sends.last() else { return Ok(false) };
        let Slot { context, data } = self.slot(index);
        let len = fill(data).min(data.len());
        let endpoint = self.objects.endpoint;
        // SAFETY: the address is the provider's, and the slot stays untouched until its completion.
        let status =
            unsafe { ((*(*endpoint).msg).send)(endpoint, data.as_ptr().cast(), len, null_mut(), address, context) };
        if status == -sys::FI_EAGAIN {
            return Ok(false);
        }
        self.objects.check("fi_send", status)?;
        self.idle_sends.pop();
        Ok(true)
    }

    pub fn is_sending(&self) -> bool {
        self.idle_sends.len() < SEND_SLOTS
    }

    /// Hands over the datagrams that have come, in any order. Says whether anything completed.
    pub fn poll(&mut self, mut take: impl FnMut(View)) -> Result<bool, String> {
        self.post_receives()?;
        let mut entries = [sys::fi_cq_msg_entry { op_context: null_mut(), flags: 0, len: 0 }; COMPLETIONS_PER_POLL];
        let count = self.read_completions(&mut entries)?;
        for entry in &entries[..count] {
            let index = (entry.op_context.addr() - self.slots.view().as_ptr().addr()) / SLOT_BYTES;
            if index < RECEIVE_SLOTS {
                take(self.slot(index).data.view().slice(0, entry.len));
                self.idle_receives.push(index);
            } else {
                self.idle_sends.push(index);
            }
        }
        Ok(count > 0)
    }

    fn slot(&self, index: usize) -> Slot<'_> {
        let bytes = self.slots.span().slice(index * SLOT_BYTES, SLOT_BYTES);
        Slot { context: bytes.as_ptr().cast(), data: bytes.slice(CONTEXT_BYTES, Endpoint::MAX_DATAGRAM) }
    }

    fn post_receives(&mut self) -> Result<(), String> {
        let endpoint = self.objects.endpoint;
        while let Some(&index) = self.idle_receives.last() {
            let Slot { context, data } = self.slot(index);
            // SAFETY: the slot stays untouched until its completion.
            let status = unsafe {
                let recv = (*(*endpoint).msg).recv;
                recv(endpoint, data.as_ptr().cast(), data.len(), null_mut(), sys::FI_ADDR_UNSPEC, context)
            };
            if status == -sys::FI_EAGAIN {
                break;
            }
            self.objects.check("fi_recv", status)?;
            self.idle_receives.pop();
        }
        Ok(())
    }

    /// Says how many entries it has filled.
    fn read_completions(&mut self, entries: &mut [sys::fi_cq_msg_entry]) -> Result<usize, String> {
        let queue = self.objects.completion_queue;
        // SAFETY: the queue was opened for this format, and stores no more entries than it is told.
        let status = unsafe { ((*(*queue).ops).read)(queue, entries.as_mut_ptr().cast(), entries.len()) };
        if status == -sys::FI_EAGAIN {
            return Ok(0);
        }
        if status != -sys::FI_EAVAIL {
            return self.objects.check("fi_cq_read", status);
        }
        // SAFETY: the entry is integers and pointers, and the call fills in one.
        let error = unsafe {
            let mut entry = Extensible::<sys::fi_cq_err_entry>::zeroed();
            ((*(*queue).ops).readerr)(queue, entry.as_mut_ptr(), 0);
            entry.fields.err as isize
        };
        self.objects.check("a transfer", if error > 0 { -error } else { -sys::FI_EOTHER })
    }
}
