//! What Tutti has in one of the program's contexts: streams, events, and a way to tell that the context still lives.
//!
//! The program may destroy or reset a context at any time between calls, after which none of those may be touched. A new
//! one may even get the same handle. But allocations end with their context, and their ids are never used again. So
//! Tutti keeps one byte there, the canary, and asks for its id before it does anything else.

use std::ops::Range;
use std::ptr::{self, null_mut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure};
use tutti_mem::{Copy2d, Driver, Event, Export, IpcHandle, MemoryKind, Span};
use tutti_sys::Lock;

use super::api::{Cuda, Owner, call};
use super::{copy, sys};

/// The streams are one to the host, one from it, and so many for copies between devices, which may take different links.
const PEER_STREAMS: usize = 4;

pub struct Context {
    cuda: &'static Cuda,
    functions: &'static sys::Functions,
    handle: usize,
    canary: Canary,
    streams: Vec<usize>,
    peer_copies: AtomicUsize,
    idle_events: Lock<Vec<usize>>,
    _primary: Option<Primary>,
}

struct Canary {
    address: usize,
    id: Option<u64>,
}

/// A reference to the primary context of a GPU.
struct Primary {
    functions: &'static sys::Functions,
    device: sys::CUdevice,
    handle: usize,
}

/// While it lives, a context is this thread's current one.
struct Current(&'static sys::Functions);

impl Context {
    pub fn new(cuda: &'static Cuda, owner: Owner, waits_for_default_stream: bool) -> Result<Context> {
        let functions = cuda.functions()?;
        let (handle, primary) = match owner {
            Owner::Context(handle) => (handle, None),
            Owner::Gpu(ordinal) => {
                Primary::retain(functions, ordinal).map(|primary| (primary.handle, Some(primary)))?
            }
        };
        // SAFETY: the driver has just named the context.
        let _current = unsafe { Current::push(functions, handle) }?;
        let mut address = 0;
        // SAFETY: it stores one address.
        unsafe { call!(functions, cuMemAlloc_v2(&mut address, 1)) }?;
        let address = address as usize;
        let mut context = Context {
            cuda,
            functions,
            handle,
            canary: Canary { address, id: cuda.allocation(address).map(|allocation| allocation.id) },
            streams: Vec::new(),
            peer_copies: AtomicUsize::new(0),
            idle_events: Lock::default(),
            _primary: primary,
        };
        let flags = if waits_for_default_stream { sys::CU_STREAM_DEFAULT } else { sys::CU_STREAM_NON_BLOCKING };
        for _ in 0..2 + PEER_STREAMS {
            let mut stream = null_mut();
            // SAFETY: it stores one handle.
            unsafe { call!(functions, cuStreamCreate(&mut stream, flags)) }?;
            context.streams.push(stream.expose_provenance());
        }
        Ok(context)
    }

    pub fn is_alive(&self) -> bool {
        self.cuda.allocation(self.canary.address).is_some_and(|allocation| Some(allocation.id) == self.canary.id)
    }

    fn enter(&self) -> Result<Current> {
        ensure!(self.is_alive(), Buffer, "the CUDA context of the buffer has been destroyed, or has failed");
        // SAFETY: it lives.
        unsafe { Current::push(self.functions, self.handle) }
    }

    fn stream_for(&self, copies: &[Copy2d]) -> sys::CUstream {
        let index = match copies.first() {
            Some(copy) if copy.source.kind == MemoryKind::Host => 1,
            Some(copy) if copy.target.kind != MemoryKind::Host => {
                2 + self.peer_copies.fetch_add(1, Relaxed) % PEER_STREAMS
            }
            _ => 0,
        };
        pointer(self.streams[index])
    }

    /// # Safety
    /// The context is current, and the stream is one of its own.
    unsafe fn record(&self, stream: sys::CUstream) -> Result<Event> {
        let mut event: sys::CUevent = self.idle_events.lock().pop().map_or(null_mut(), pointer);
        if event.is_null() {
            // SAFETY: it stores one handle.
            unsafe { call!(self.functions, cuEventCreate(&mut event, sys::CU_EVENT_DISABLE_TIMING)) }?;
        }
        // SAFETY: both belong to the current context.
        let recorded = unsafe { call!(self.functions, cuEventRecord(event, stream)) };
        let event = event.expose_provenance();
        recorded.map(|()| Event(event)).inspect_err(|_| self.idle_events.lock().push(event))
    }
}

impl Driver for Context {
    unsafe fn start(&self, copies: &[Copy2d]) -> Result<Event> {
        let _current = self.enter()?;
        let stream = self.stream_for(copies);
        // SAFETY: the context is current, and the caller vouches for the copies.
        unsafe {
            let started = copy::enqueue(self.functions, self.cuda.batch.as_ref(), copies, stream);
            started.and_then(|()| self.record(stream)).inspect_err(|_| {
                (self.functions.cuStreamSynchronize)(stream);
            })
        }
    }

    fn is_over(&self, event: &Event) -> bool {
        let Ok(_current) = self.enter() else { return true };
        // SAFETY: the event is from `record`, and its context lives.
        unsafe { (self.functions.cuEventQuery)(pointer(event.0)) != sys::CUDA_ERROR_NOT_READY }
    }

    fn wait(&self, event: Event) -> Result {
        let _current = self.enter()?;
        // SAFETY: as in `is_over`.
        let outcome = unsafe { call!(self.functions, cuEventSynchronize(pointer(event.0))) };
        self.idle_events.lock().push(event.0);
        outcome
    }

    unsafe fn pin(&self, memory: Span) -> Result {
        let _current = self.enter()?;
        // SAFETY: the caller's promise.
        unsafe { call!(self.functions, cuMemHostRegister_v2(memory.as_ptr().cast(), memory.len(), 0)) }
    }

    fn unpin(&self, memory: Span) {
        if let Ok(_current) = self.enter() {
            // SAFETY: it changes no byte, and refuses what is not pinned.
            unsafe { (self.functions.cuMemHostUnregister)(memory.as_ptr().cast()) };
        }
    }

    fn allocation(&self, address: usize) -> Option<Range<usize>> {
        Some(self.cuda.allocation(address)?.addresses)
    }

    fn export(&self, address: usize) -> Option<Export> {
        let allocation = self.cuda.allocation(address).filter(|_| self.cuda.is_ipc_capable(address))?;
        let start = allocation.addresses.start;
        let _current = self.enter().ok()?;
        let mut handle = sys::CUipcMemHandle_st { reserved: [0; 64] };
        // SAFETY: it stores one handle.
        unsafe { call!(self.functions, cuIpcGetMemHandle(&mut handle, start as u64)) }.ok()?;
        Some(Export { handle: handle.reserved, id: allocation.id, start, len: allocation.addresses.len() })
    }

    fn open(&self, handle: &IpcHandle) -> Result<usize> {
        let _current = self.enter()?;
        let handle = sys::CUipcMemHandle_st { reserved: *handle };
        let flags = sys::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
        let mut address = 0;
        // SAFETY: it checks the handle, and stores one address.
        unsafe { call!(self.functions, cuIpcOpenMemHandle_v2(&mut address, handle, flags)) }?;
        Ok(address as usize)
    }

    unsafe fn close(&self, address: usize) {
        if let Ok(_current) = self.enter() {
            // SAFETY: the caller's promise.
            unsafe { (self.functions.cuIpcCloseMemHandle)(address as u64) };
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let Ok(_current) = self.enter() else { return };
        // SAFETY: all of these were made in this context, which lives. Whoever has started a copy holds `self`.
        unsafe {
            for &event in self.idle_events.lock().iter() {
                (self.functions.cuEventDestroy_v2)(pointer(event));
            }
            for &stream in &self.streams {
                (self.functions.cuStreamDestroy_v2)(pointer(stream));
            }
            (self.functions.cuMemFree_v2)(self.canary.address as u64);
        }
    }
}

impl Primary {
    fn retain(functions: &'static sys::Functions, ordinal: i32) -> Result<Primary> {
        let mut device = 0;
        let mut handle = null_mut();
        // SAFETY: each stores one value.
        unsafe {
            call!(functions, cuDeviceGet(&mut device, ordinal))?;
            call!(functions, cuDevicePrimaryCtxRetain(&mut handle, device))?;
        }
        Ok(Primary { functions, device, handle: handle.expose_provenance() })
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        // SAFETY: it was retained, and the reference allows this after a reset too.
        unsafe { (self.functions.cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}

impl Current {
    /// # Safety
    /// The context lives.
    unsafe fn push(functions: &'static sys::Functions, handle: usize) -> Result<Current> {
        // SAFETY: the caller's promise.
        unsafe { call!(functions, cuCtxPushCurrent_v2(pointer(handle))) }?;
        Ok(Current(functions))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: it undoes the push, and stores one handle.
        unsafe { (self.0.cuCtxPopCurrent_v2)(&mut null_mut()) };
    }
}

/// The driver's handles are kept as numbers, since any thread may use them.
fn pointer<T>(handle: usize) -> *mut T {
    ptr::with_exposed_provenance_mut(handle)
}
