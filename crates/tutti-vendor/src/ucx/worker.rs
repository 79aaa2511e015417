//! Packets and remote access through one worker of UCX. Packets are its active messages.

use std::cell::{Cell, RefCell};
use std::ffi::{c_uint, c_void};
use std::ptr::{NonNull, null, null_mut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tutti_mem::{Region, Span, View};

use super::context::{Context, Mapped};
use super::log::quietly;
use super::sys;
use crate::header::Extensible;
use crate::rdma::{Access, Endpoint, Event, Exported, Limits, Link, Packets, Posted, Registration, RemoteKey, Usage};

const PACKET_ID: c_uint = 0;
/// No adapter takes a longer packet without a request.
const MAX_INJECT: usize = 2 << 10;
/// UCX copies less than this, so it needs no registration.
const SHORTEST_MAPPED: usize = 8 << 10;
/// Closing by force needs no peer, so this only bounds the wait for a device that hangs.
const CLOSING_TIME: Duration = Duration::from_secs(2);

type Handler<'a> = NonNull<dyn FnMut(Event) + 'a>;
type Parameters = Extensible<sys::ucp_request_param_t>;

pub(super) struct Worker {
    context: Arc<Context>,
    handle: sys::ucp_worker_h,
    address: Vec<u8>,
    is_hardware: bool,
    /// UCX has its address.
    inbox: Rc<Inbox>,
    injecting: Parameters,
    packets: Packets,
    /// Null once it is closed.
    links: Vec<sys::ucp_ep_h>,
    regions: FxHashMap<u64, Mapped>,
    keys: FxHashMap<u64, Rc<Key>>,
    /// By the addresses of their requests.
    operations: FxHashMap<usize, Operation>,
    /// Numbers regions and keys.
    serial: u64,
}

// SAFETY: every call into UCX takes `&mut self`, which is all that a serialized worker asks. No `Rc` leaves it.
unsafe impl Send for Worker {}

/// What UCX's callbacks reach. They run only within calls on the worker.
#[derive(Default)]
struct Inbox {
    /// It is set during a poll.
    handler: Cell<Option<Handler<'static>>>,
    notices: RefCell<Vec<Notice>>,
}

enum Notice {
    Ended { request: *mut c_void, status: sys::ucs_status_t },
    Broken { endpoint: sys::ucp_ep_h, status: sys::ucs_status_t },
}

struct Key {
    context: Arc<Context>,
    handle: sys::ucp_rkey_h,
    link: Link,
}

/// Each holds what UCX uses until the request has ended.
enum Operation {
    Send { link: Link, token: u64, buffer: Region },
    Access { token: u64, _key: Rc<Key>, _memory: Region, _mapped: Option<Mapped> },
    Flush { token: u64 },
    Close,
}

impl Worker {
    pub fn open(context: Arc<Context>, is_hardware: bool) -> Result<Worker, String> {
        let functions = &context.functions;
        let mut handle = null_mut();
        // SAFETY: the parameters are integers and pointers.
        let (status, mut injecting) = unsafe {
            let mut parameters = Extensible::<sys::ucp_worker_params_t>::zeroed();
            parameters.fields.field_mask = sys::UCP_WORKER_PARAM_FIELD_THREAD_MODE;
            parameters.fields.thread_mode = sys::UCS_THREAD_MODE_SERIALIZED;
            ((functions.ucp_worker_create)(context.handle, parameters.as_mut_ptr(), &mut handle), Parameters::zeroed())
        };
        context.check("ucp_worker_create", status)?;
        injecting.fields.op_attr_mask = sys::UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | sys::UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        injecting.fields.memory_type = sys::UCS_MEMORY_TYPE_HOST;
        let mut worker = Worker {
            context,
            handle,
            address: Vec::new(),
            is_hardware,
            inbox: Rc::default(),
            injecting,
            packets: Packets::default(),
            links: Vec::new(),
            regions: FxHashMap::default(),
            keys: FxHashMap::default(),
            operations: FxHashMap::default(),
            serial: 0,
        };
        worker.listen()?;
        Ok(worker)
    }

    fn listen(&mut self) -> Result<(), String> {
        let functions = &self.context.functions;
        let mut address = null_mut();
        let mut len = 0;
        // SAFETY: the inbox outlives the worker, and the address is released after it has been copied.
        unsafe {
            let mut parameters = Extensible::<sys::ucp_am_handler_param_t>::zeroed();
            parameters.fields = sys::ucp_am_handler_param_t {
                field_mask: sys::UCP_AM_HANDLER_PARAM_FIELD_ID
                    | sys::UCP_AM_HANDLER_PARAM_FIELD_FLAGS
                    | sys::UCP_AM_HANDLER_PARAM_FIELD_CB
                    | sys::UCP_AM_HANDLER_PARAM_FIELD_ARG,
                id: PACKET_ID,
                flags: sys::UCP_AM_FLAG_WHOLE_MSG,
                cb: Some(on_packet),
                arg: self.inbox_address(),
            };
            let status = (functions.ucp_worker_set_am_recv_handler)(self.handle, parameters.as_mut_ptr());
            self.context.check("ucp_worker_set_am_recv_handler", status)?;
            let status = (functions.ucp_worker_get_address)(self.handle, &mut address, &mut len);
            self.context.check("ucp_worker_get_address", status)?;
            self.address = std::slice::from_raw_parts(address.cast::<u8>(), len).to_vec();
            (functions.ucp_worker_release_address)(self.handle, address);
        }
        if len > Limits::MAX_NAME {
            return Err(format!("its address has {len} bytes; name fewer devices in UCX_NET_DEVICES"));
        }
        Ok(())
    }

    fn inbox_address(&self) -> *mut c_void {
        Rc::as_ptr(&self.inbox).cast_mut().cast()
    }

    #[inline]
    fn endpoint_of(&self, link: Link) -> Result<sys::ucp_ep_h, String> {
        match self.links.get(link.0) {
            Some(endpoint) if !endpoint.is_null() => Ok(*endpoint),
            _ => Err("the link has been closed".into()),
        }
    }

    /// For an operation on host memory whose end is noted in the inbox.
    fn parameters(&self, flags: u32) -> Parameters {
        // SAFETY: they are integers, pointers and an optional function.
        let mut parameters = unsafe { Parameters::zeroed() };
        let fields = &mut parameters.fields;
        fields.op_attr_mask = sys::UCP_OP_ATTR_FIELD_CALLBACK
            | sys::UCP_OP_ATTR_FIELD_USER_DATA
            | sys::UCP_OP_ATTR_FIELD_FLAGS
            | sys::UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        fields.flags = flags;
        fields.cb = Some(on_end);
        fields.user_data = self.inbox_address();
        fields.memory_type = sys::UCS_MEMORY_TYPE_HOST;
        parameters
    }

    /// Keeps an operation for as long as its request lasts.
    fn track(&mut self, call: &str, request: sys::ucs_status_ptr_t, operation: Operation) -> Result<Posted, String> {
        let Some(status) = status_of(request) else {
            self.operations.insert(request.addr(), operation);
            return Ok(Posted::Started);
        };
        if let Operation::Send { buffer, .. } = operation {
            self.packets.give_back(buffer);
        }
        self.context.check(call, status)?;
        Ok(Posted::Done)
    }

    #[inline(never)]
    fn read_notices(&mut self, handle: &mut dyn FnMut(Event)) {
        for notice in self.inbox.notices.take() {
            match notice {
                Notice::Ended { request, status } => {
                    // SAFETY: it has ended, and is freed once.
                    unsafe { (self.context.functions.ucp_request_free)(request) };
                    let result = self.context.check("a transfer", status);
                    match self.operations.remove(&request.addr()) {
                        Some(Operation::Send { link, token, buffer }) => {
                            self.packets.give_back(buffer);
                            handle(Event::Sent { link, token, result });
                        }
                        Some(Operation::Access { token, .. } | Operation::Flush { token }) => {
                            handle(Event::Accessed { token, result });
                        }
                        Some(Operation::Close) | None => {}
                    }
                }
                Notice::Broken { endpoint, status } => {
                    if let Some(index) = self.links.iter().position(|known| *known == endpoint) {
                        let cause = self.context.explain("the connection", status);
                        handle(Event::Broken { link: Some(Link(index)), cause });
                    }
                }
            }
        }
    }
}

/// `None` for a request. These are the macros `UCS_PTR_IS_PTR` and `UCS_PTR_STATUS`.
#[inline]
fn status_of(request: sys::ucs_status_ptr_t) -> Option<sys::ucs_status_t> {
    let number = request.addr() as isize;
    (sys::UCS_ERR_LAST as isize..=0).contains(&number).then_some(number as sys::ucs_status_t)
}

/// UCX reads addresses and keys by the lengths within them, so one that is cut short must end in zeroes.
fn padded(name: &[u8]) -> Vec<u8> {
    [name, &[0; Limits::MAX_NAME]].concat()
}

impl Endpoint for Worker {
    fn limits(&self) -> Limits {
        let prefers_writes = !self.is_hardware;
        Limits {
            max_inject: MAX_INJECT,
            max_packet: Limits::PACKET,
            max_access: usize::MAX,
            prefers_writes,
            confirms_writes: false,
        }
    }

    fn address(&self) -> &[u8] {
        &self.address
    }

    fn connect(&mut self, address: &[u8]) -> Result<Link, String> {
        let address = padded(address);
        let mut endpoint = null_mut();
        // SAFETY: the parameters are integers and pointers, and the inbox outlives the worker.
        quietly(|| unsafe {
            let mut parameters = Extensible::<sys::ucp_ep_params_t>::zeroed();
            let fields = &mut parameters.fields;
            fields.field_mask = sys::UCP_EP_PARAM_FIELD_REMOTE_ADDRESS
                | sys::UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE
                | sys::UCP_EP_PARAM_FIELD_ERR_HANDLER;
            fields.address = address.as_ptr().cast();
            // In the other mode, a peer that has gone makes UCX abort this process.
            fields.err_mode = sys::UCP_ERR_HANDLING_MODE_PEER;
            fields.err_handler = sys::ucp_err_handler_t { cb: Some(on_broken), arg: self.inbox_address() };
            let status = (self.context.functions.ucp_ep_create)(self.handle, parameters.as_mut_ptr(), &mut endpoint);
            self.context.check("ucp_ep_create", status)
        })?;
        self.links.push(endpoint);
        Ok(Link(self.links.len() - 1))
    }

    fn disconnect(&mut self, link: Link) {
        let Ok(endpoint) = self.endpoint_of(link) else { return };
        self.links[link.0] = null_mut();
        // A later endpoint may get the same address.
        let is_its = |notice: &Notice| matches!(notice, Notice::Broken { endpoint: broken, .. } if *broken == endpoint);
        self.inbox.notices.borrow_mut().retain(|notice| !is_its(notice));
        let mut parameters = self.parameters(sys::UCP_EP_CLOSE_FLAG_FORCE);
        // SAFETY: it is open, and is not used again.
        let request = unsafe { (self.context.functions.ucp_ep_close_nbx)(endpoint, parameters.as_mut_ptr()) };
        let _ = self.track("ucp_ep_close", request, Operation::Close);
    }

    fn inject(&mut self, link: Link, packet: View) -> Result<bool, String> {
        let endpoint = self.endpoint_of(link)?;
        let send = self.context.functions.ucp_am_send_nbx;
        // SAFETY: with these parameters it makes no request, and so does not keep the packet.
        let outcome = unsafe {
            send(endpoint, PACKET_ID, null(), 0, packet.as_ptr().cast(), packet.len(), self.injecting.as_mut_ptr())
        };
        match outcome.addr() as sys::ucs_status_t {
            sys::UCS_OK => Ok(true),
            sys::UCS_ERR_NO_RESOURCE => Ok(false),
            status => Err(self.context.explain("ucp_am_send", status)),
        }
    }

    fn send(&mut self, link: Link, len: usize, fill: &mut dyn FnMut(Span), token: u64) -> Result<Posted, String> {
        let endpoint = self.endpoint_of(link)?;
        let buffer = self.packets.take(len);
        fill(buffer.span().slice(0, len));
        let mut parameters = self.parameters(sys::UCP_AM_SEND_FLAG_EAGER);
        let send = self.context.functions.ucp_am_send_nbx;
        // SAFETY: the operation keeps the buffer.
        let request = unsafe {
            send(endpoint, PACKET_ID, null(), 0, buffer.view().as_ptr().cast(), len, parameters.as_mut_ptr())
        };
        self.track("ucp_am_send", request, Operation::Send { link, token, buffer })
    }

    /// UCX registers all memory for writing, so it fails on pages that are read-only.
    fn register(&mut self, memory: &Region, _: Usage) -> Result<(Registration, Exported), String> {
        let mapped = self.context.map(memory)?;
        let exported = Exported { address: memory.view().as_ptr().addr() as u64, key: mapped.key()? };
        self.serial += 1;
        self.regions.insert(self.serial, mapped);
        Ok((Registration(self.serial), exported))
    }

    fn deregister(&mut self, registration: Registration) {
        self.regions.remove(&registration.0);
    }

    fn attach(&mut self, link: Link, key: &[u8]) -> Result<RemoteKey, String> {
        let endpoint = self.endpoint_of(link)?;
        let key = padded(key);
        let mut handle = null_mut();
        // SAFETY: it reads one key.
        let status = unsafe { (self.context.functions.ucp_ep_rkey_unpack)(endpoint, key.as_ptr().cast(), &mut handle) };
        self.context.check("ucp_ep_rkey_unpack", status)?;
        self.serial += 1;
        self.keys.insert(self.serial, Rc::new(Key { context: self.context.clone(), handle, link }));
        Ok(RemoteKey(self.serial))
    }

    fn detach(&mut self, key: RemoteKey) {
        self.keys.remove(&key.0);
    }

    fn access(&mut self, key: RemoteKey, address: u64, access: Access, token: u64) -> Result<Posted, String> {
        let key = self.keys.get(&key.0).ok_or("the remote key has been detached")?.clone();
        let endpoint = self.endpoint_of(key.link)?;
        let memory = access.memory();
        let mut parameters = self.parameters(0);
        // If UCX did this itself, a failure would look like one of the connection.
        let mut mapped = None;
        if self.is_hardware && memory.len() >= SHORTEST_MAPPED {
            parameters.fields.op_attr_mask |= sys::UCP_OP_ATTR_FIELD_MEMH;
            parameters.fields.memh = mapped.insert(self.context.map(memory)?).handle;
        }
        if let Access::Add { words } = &access {
            parameters.fields.op_attr_mask |= sys::UCP_OP_ATTR_FIELD_DATATYPE | sys::UCP_OP_ATTR_FIELD_REPLY_BUFFER;
            parameters.fields.datatype = 8 << sys::UCP_DATATYPE_SHIFT | sys::UCP_DATATYPE_CONTIG;
            parameters.fields.reply_buffer = words.span().slice(8, 8).as_ptr().cast();
        }
        let functions = &self.context.functions;
        let start = memory.span().as_ptr().cast();
        let parameters = parameters.as_mut_ptr();
        let len = memory.len();
        let handle = key.handle;
        // SAFETY: the key is of this endpoint, and the operation keeps it and the memory.
        let post = || unsafe {
            match access {
                Access::Read { .. } => (functions.ucp_get_nbx)(endpoint, start, len, address, handle, parameters),
                Access::Write { .. } => (functions.ucp_put_nbx)(endpoint, start, len, address, handle, parameters),
                Access::Add { .. } => (functions.ucp_atomic_op_nbx)(
                    endpoint,
                    sys::UCP_ATOMIC_OP_ADD,
                    start,
                    1,
                    address,
                    handle,
                    parameters,
                ),
            }
        };
        // Newer versions refuse atomics on an endpoint that handles failures, and would print that as an error.
        let request = if let Access::Add { .. } = access { quietly(|| Ok(post()))? } else { post() };
        let operation = Operation::Access { token, _key: key, _memory: memory.clone(), _mapped: mapped };
        self.track("a remote access", request, operation)
    }

    fn flush(&mut self, link: Link, token: u64) -> Result<Posted, String> {
        let endpoint = self.endpoint_of(link)?;
        let mut parameters = self.parameters(0);
        // SAFETY: it is open.
        let request = unsafe { (self.context.functions.ucp_ep_flush_nbx)(endpoint, parameters.as_mut_ptr()) };
        self.track("ucp_ep_flush", request, Operation::Flush { token })
    }

    fn poll(&mut self, handle: &mut dyn FnMut(Event)) -> bool {
        // SAFETY: the inbox has the handler only during this call, so its lifetime does not matter.
        let events = unsafe {
            let handler = std::mem::transmute::<Handler<'_>, Handler<'static>>(NonNull::from(&mut *handle));
            self.inbox.handler.set(Some(handler));
            let events = (self.context.functions.ucp_worker_progress)(self.handle);
            self.inbox.handler.set(None);
            events
        };
        if self.inbox.notices.borrow().is_empty() {
            return events > 0;
        }
        self.read_notices(handle);
        true
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = quietly(|| {
            self.keys.clear();
            for index in 0..self.links.len() {
                self.disconnect(Link(index));
            }
            let began = Instant::now();
            while !self.operations.is_empty() && began.elapsed() < CLOSING_TIME {
                self.poll(&mut |_| {});
            }
            // What is left has keys, which cannot be destroyed before their requests, nor after their worker.
            std::mem::forget(self.operations.drain().collect::<Vec<_>>());
            // SAFETY: it is not used again.
            unsafe { (self.context.functions.ucp_worker_destroy)(self.handle) };
            Ok(())
        });
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: its worker is alive, and no operation uses it any more.
        unsafe { (self.context.functions.ucp_rkey_destroy)(self.handle) }
    }
}

unsafe extern "C" fn on_packet(
    inbox: *mut c_void,
    _header: *const c_void,
    _header_len: usize,
    data: *mut c_void,
    len: usize,
    parameters: *const sys::ucp_am_recv_param_t,
) -> sys::ucs_status_t {
    // SAFETY: the first is what `listen` gave. Without a rendezvous, the data is there until this returns.
    unsafe {
        if let Some(mut handler) = (*inbox.cast::<Inbox>()).handler.get()
            && (*parameters).recv_attr & sys::UCP_AM_RECV_ATTR_FLAG_RNDV == 0
        {
            handler.as_mut()(Event::Packet(Span::from_raw(data.cast(), len).view()));
        }
    }
    sys::UCS_OK
}

unsafe extern "C" fn on_end(request: *mut c_void, status: sys::ucs_status_t, inbox: *mut c_void) {
    // SAFETY: it is what `parameters` gave.
    unsafe { &*inbox.cast::<Inbox>() }.notices.borrow_mut().push(Notice::Ended { request, status });
}

unsafe extern "C" fn on_broken(inbox: *mut c_void, endpoint: sys::ucp_ep_h, status: sys::ucs_status_t) {
    // SAFETY: it is what `connect` gave.
    unsafe { &*inbox.cast::<Inbox>() }.notices.borrow_mut().push(Notice::Broken { endpoint, status });
}
