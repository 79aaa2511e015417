//! Typed memory as a stream of packed bytes.

mod device;
mod host;

use std::any::Any;
use std::fmt;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use tutti_base::{ProcessId, Result, ensure};
use tutti_mem::{Device, MemoryKind, Region, Span, View};

use crate::cursor::Cursor;
use crate::datatype::Datatype;
use crate::layout::Layout;
pub use device::DeviceCopy;
use device::{DeviceMemory, Items};
use host::{PACK, UNPACK};

/// Bytes that pass at a time between two scattered buffers. They stay in the first cache.
const HOST_STAGE_BYTES: usize = 8 << 10;
/// The same, if either is on a device, where each copy is slow to start.
const DEVICE_STAGE_BYTES: usize = 2 << 20;

/// Some items of a datatype somewhere in memory, seen as a stream of packed bytes.
///
/// Code that moves a buffer takes its memory if that is [`contiguous`](Buffer::contiguous), and otherwise packs and
/// unpacks it. So it needs no other case for a device's memory.
#[derive(Clone)]
pub struct Buffer {
    /// The data itself. With `indirect`, this has only the origin and the packed length, and is never accessed.
    stream: Region,
    indirect: Option<Arc<Indirect>>,
}

/// How to reach data that is not one run of host memory.
struct Indirect {
    layout: Layout,
    memory: Memory,
}

enum Memory {
    /// The region keeps the memory alive, unless that is the user's.
    Host {
        _owner: Region,
    },
    Device(Box<DeviceMemory>),
}

impl Buffer {
    pub const EMPTY: Buffer = Buffer { stream: Region::EMPTY, indirect: None };

    /// `count` items at `origin`, which may be null if the displacements are addresses.
    ///
    /// # Safety
    /// The bytes of those items must be valid, for the kind of access that is made, until the last clone is dropped.
    #[inline]
    pub unsafe fn from_raw(origin: *mut u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
        // SAFETY: the caller's promise.
        unsafe {
            if datatype.is_plain() {
                return Ok(Region::from_raw(origin, datatype.size_of(count)?).into());
            }
            Buffer::from_raw_derived(origin, count, datatype)
        }
    }

    #[inline(never)]
    unsafe fn from_raw_derived(origin: *mut u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
        // With absolute displacements, the origin says nothing about which allocation is meant.
        let origin: *mut u8 = ptr::with_exposed_provenance_mut(origin.expose_provenance());
        let layout = datatype.layout_of(count)?;
        // SAFETY: the caller vouches for the layout's bytes, which are one run if it is dense.
        unsafe {
            if layout.is_dense() {
                return Ok(Region::from_raw(origin.wrapping_offset(layout.offset), layout.size).into());
            }
            Ok(Buffer::indirect(origin, layout, Memory::Host { _owner: Region::EMPTY }))
        }
    }

    /// `count` items whose origin is `origin` bytes from the start of `region`. All their data must be inside it.
    pub fn within(region: &Region, origin: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let footprint = datatype.footprint(count)?;
        if footprint.is_empty() {
            return Ok(Buffer::EMPTY);
        }
        let low = origin as i128 + footprint.start as i128;
        let high = origin as i128 + footprint.end as i128;
        let len = region.len();
        ensure!(low >= 0 && high <= len as i128, Buffer, "the data takes bytes {low} to {high} of a buffer of {len}");
        if !datatype.is_contiguous() {
            let layout = datatype.layout_of(count)?;
            if !layout.is_dense() {
                let origin = region.span().as_ptr().wrapping_offset(origin);
                // SAFETY: the footprint is inside the region, which the buffer keeps.
                return Ok(unsafe { Buffer::indirect(origin, layout, Memory::Host { _owner: region.clone() }) });
            }
        }
        Ok(region.slice(low as usize, (high - low) as usize).into())
    }

    /// # Safety
    /// The bytes of `layout` at `origin` must be valid in `memory` for as long as the buffer lives.
    unsafe fn indirect(origin: *mut u8, layout: Layout, memory: Memory) -> Buffer {
        // SAFETY: nothing is accessed through this region.
        let stream = unsafe { Region::from_raw(origin, layout.size) };
        Buffer { stream, indirect: Some(Arc::new(Indirect { layout, memory })) }
    }

    /// Makes it empty, and lets go of its memory.
    #[inline(always)]
    pub fn clear(&mut self) {
        // Field by field, which takes no call unless there is something to free.
        self.stream = Region::EMPTY;
        self.indirect = None;
    }

    /// Packed bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.stream.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.stream.is_empty()
    }

    /// The memory, if it is on the host and is the packed stream as it stands.
    #[inline]
    pub fn contiguous(&self) -> Option<&Region> {
        if self.indirect.is_none() { Some(&self.stream) } else { None }
    }

    /// As [`Buffer::contiguous`], or else the buffer again.
    #[inline]
    pub fn into_contiguous(self) -> Result<Region, Buffer> {
        if self.indirect.is_none() { Ok(self.stream) } else { Err(self) }
    }

    /// The memory itself if it is contiguous, and otherwise a packed copy.
    pub fn packed(&self) -> Region {
        match self.contiguous() {
            Some(region) => region.clone(),
            None => self.snapshot(),
        }
    }

    /// As [`Region::labelled`].
    pub fn labelled(self, label: impl Any + Send + Sync) -> Buffer {
        Buffer { stream: self.stream.labelled(label), indirect: self.indirect }
    }

    pub fn label<T: Any>(&self) -> Option<&T> {
        self.stream.label()
    }

    /// The addresses of some of its packed bytes, in their order.
    pub fn runs(&self, packed: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let layout = self.indirect.as_ref().map_or(Layout::dense(self.len()), |indirect| indirect.layout.clone());
        let origin = self.origin().addr();
        Cursor::new(layout, packed.start..packed.end.min(self.len())).map(move |(offset, len)| {
            let start = origin.wrapping_add_signed(offset);
            start..start.saturating_add(len)
        })
    }

    /// A packed copy in host memory.
    pub fn snapshot(&self) -> Region {
        // SAFETY: packing writes all of it.
        let copy = unsafe { Region::uninitialized(self.len()) };
        self.pack(0, copy.span());
        copy
    }

    /// Fills `into` with the packed bytes from `offset` on. Panics if there are too few.
    #[inline]
    pub fn pack(&self, offset: usize, into: Span) {
        let part = self.stream.view().slice(offset, into.len());
        match &self.indirect {
            None => into.copy_from(part),
            // SAFETY: the maker vouched for the layout at this origin, and `slice` has checked the range.
            Some(indirect) => unsafe { indirect.transfer::<PACK>(self.origin(), offset, into) },
        }
    }

    /// Stores `from` as the packed bytes from `offset` on. Panics if there is too little room.
    #[inline(always)]
    pub fn unpack(&self, offset: usize, from: View) {
        let part = self.stream.span().slice(offset, from.len());
        match &self.indirect {
            None => part.copy_from(from),
            // SAFETY: as in `pack`, and unpacking only reads the stream.
            Some(indirect) => unsafe {
                let stream = Span::from_raw(from.as_ptr().cast_mut(), from.len());
                indirect.transfer::<UNPACK>(self.origin(), offset, stream)
            },
        }
    }

    /// Copies all of `source` to the start of this buffer. Panics if there is too little room.
    #[inline]
    pub fn copy_from(&self, source: &Buffer) {
        match (self.contiguous(), source.contiguous()) {
            (_, Some(from)) => self.unpack(0, from.view()),
            (Some(into), None) => source.pack(0, into.span().slice(0, source.len())),
            (None, None) => self.copy_between_indirect(source),
        }
    }

    #[inline(never)]
    fn copy_between_indirect(&self, source: &Buffer) {
        assert!(source.len() <= self.len(), "the target of a copy is too short");
        let stage_on_heap = match (source.on_its_device(), self.on_its_device()) {
            (None, None) => {
                let mut stage = MaybeUninit::<[u8; HOST_STAGE_BYTES]>::uninit();
                // SAFETY: the array outlives the span, and each part is written before it is read.
                let stage = unsafe { Span::from_raw(stage.as_mut_ptr().cast(), HOST_STAGE_BYTES) };
                return self.copy_through(stage, source);
            }
            // SAFETY: the makers of both have vouched for them.
            (Some((_, from)), Some((_, to))) if unsafe { device::copy_directly(from, to) } => return,
            _ => Region::scratch(DEVICE_STAGE_BYTES.min(source.len())),
        };
        self.copy_through(stage_on_heap.span(), source);
    }

    fn copy_through(&self, stage: Span, source: &Buffer) {
        let mut offset = 0;
        while offset < source.len() {
            let part = stage.slice(0, stage.len().min(source.len() - offset));
            source.pack(offset, part);
            self.unpack(offset, part.view());
            offset += part.len();
        }
    }

    #[inline]
    fn origin(&self) -> *mut u8 {
        self.stream.span().as_ptr()
    }
}

/// Buffers in the memory of a device.
impl Buffer {
    /// As [`Buffer::from_raw`], in the memory of a device.
    ///
    /// # Safety
    /// As for [`Buffer::from_raw`], for the copies of that device.
    pub unsafe fn on_device(device: Arc<Device>, origin: *mut u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Buffer::of_layout_on(device, origin, datatype.layout_of(count)?, false) })
    }

    unsafe fn of_layout_on(device: Arc<Device>, origin: *mut u8, layout: Layout, is_pipelined: bool) -> Buffer {
        if layout.size == 0 {
            return Buffer::EMPTY;
        }
        // SAFETY: the caller vouches for the layout at this origin.
        unsafe { Buffer::indirect(origin, layout, Memory::Device(Box::new(DeviceMemory::new(device, is_pipelined)))) }
    }

    #[inline]
    pub fn memory_kind(&self) -> MemoryKind {
        self.on_its_device().map_or(MemoryKind::Host, |(memory, _)| memory.device.kind())
    }

    #[inline]
    pub fn is_on_device(&self) -> bool {
        self.on_its_device().is_some()
    }

    /// Completes a device's copies for this buffer and its clones, and gives their first failure since the last call.
    /// The data is then unspecified, so whoever completes an operation on a buffer must ask.
    #[inline]
    pub fn device_status(&self) -> Result {
        // SAFETY: these are the memory's own items.
        self.on_its_device().map_or(Ok(()), |(memory, items)| unsafe { memory.finish(items) })
    }

    /// As [`Buffer::snapshot`], with the [`Buffer::device_status`].
    pub fn try_snapshot(&self) -> Result<Region> {
        let copy = self.snapshot();
        self.device_status().map(|()| copy)
    }

    /// Prepares for being packed or unpacked in many short parts, which are mostly in order. A device then reads ahead or
    /// writes behind in long copies, so its memory must be left alone until [`Buffer::device_status`] has been asked.
    /// Earlier clones are not affected.
    #[inline]
    pub fn start_pipeline(&mut self) {
        if let Some((memory, items)) = self.on_its_device()
            && !memory.is_pipelined
        {
            // SAFETY: these are the same bytes.
            *self = unsafe { Buffer::of_layout_on(memory.device.clone(), self.origin(), items.layout.clone(), true) };
        }
    }

    /// As [`Buffer::within`], in a buffer of any kind of memory. `None` unless that is one run, which has all the data.
    pub fn items(&self, origin: isize, count: usize, datatype: &Datatype) -> Option<Buffer> {
        if let Some(region) = self.contiguous() {
            return Buffer::within(region, origin, count, datatype).ok();
        }
        let (memory, items) = self.on_its_device().filter(|(_, items)| items.layout.is_dense())?;
        let footprint = datatype.footprint(count).ok()?;
        if origin.checked_add(footprint.start)? < 0 || origin.checked_add(footprint.end)? as usize > self.len() {
            return None;
        }
        let origin = self.origin().wrapping_offset(items.layout.offset).wrapping_offset(origin);
        // SAFETY: these are some of the same bytes.
        unsafe { Buffer::on_device(memory.device.clone(), origin, count, datatype) }.ok()
    }

    /// Where its data starts, if that is one run.
    pub fn address(&self) -> usize {
        self.origin().addr().wrapping_add_signed(self.indirect.as_ref().map_or(0, |indirect| indirect.layout.offset))
    }

    /// Describes the data for [`Buffer::start_import`], if it is on a device and can be mapped by the other processes of
    /// this host. The description is in memory from `allocate`, which the buffer keeps.
    pub fn export(&self, allocate: impl FnOnce(usize) -> Option<Region>) -> Option<Region> {
        let (memory, items) = self.on_its_device()?;
        memory.export(items, allocate)
    }

    /// Starts to copy the `len` bytes that another process has exported, if that needs no help from the host.
    pub fn start_import(&self, owner: ProcessId, description: &[u8], len: usize) -> Option<DeviceCopy> {
        let (_, items) = self.on_its_device().filter(|_| len <= self.len())?;
        // SAFETY: the maker has vouched for the items for as long as a clone lives.
        unsafe { device::start_import(owner, description, len, items, self.indirect.clone()?) }
    }

    #[inline]
    fn on_its_device(&self) -> Option<(&DeviceMemory, Items<'_>)> {
        let Indirect { layout, memory: Memory::Device(memory) } = &**self.indirect.as_ref()? else { return None };
        Some((memory, Items { device: &memory.device, layout, origin: self.origin().expose_provenance() }))
    }
}

impl Indirect {
    /// # Safety
    /// As for [`host::transfer`], in this memory.
    #[inline(never)]
    unsafe fn transfer<const PACKS: bool>(&self, origin: *mut u8, position: usize, stream: Span) {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.memory {
                Memory::Host { .. } => host::transfer::<PACKS>(&self.layout, origin, position, stream),
                Memory::Device(memory) => {
                    let items =
                        Items { device: &memory.device, layout: &self.layout, origin: origin.expose_provenance() };
                    memory.transfer(PACKS, items, position, stream)
                }
            }
        }
    }
}

impl From<Region> for Buffer {
    #[inline]
    fn from(bytes: Region) -> Buffer {
        Buffer { stream: bytes, indirect: None }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.memory_kind() {
            MemoryKind::Host if self.indirect.is_none() => write!(out, "Buffer({} contiguous bytes)", self.len()),
            MemoryKind::Host => write!(out, "Buffer({} scattered bytes)", self.len()),
            MemoryKind::Device(id) => write!(out, "Buffer({} bytes on device {})", self.len(), id.0),
        }
    }
}
