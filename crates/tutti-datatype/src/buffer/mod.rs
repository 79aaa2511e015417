//! Typed memory as a stream of packed bytes.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use tutti_base::{Result, ensure};
use tutti_mem::{Region, Span, View};

use crate::copy::{PACK, UNPACK, transfer};
use crate::datatype::Datatype;
use crate::layout::Layout;

/// Bytes that pass at a time between two scattered buffers. They stay in the first cache.
const STAGE_BYTES: usize = 8 << 10;

/// Some items of a datatype somewhere in memory, seen as a stream of packed bytes.
#[derive(Clone)]
pub struct Buffer {
    /// The data itself. If that is scattered, this has only its origin and its packed length, and is never accessed.
    stream: Region,
    scattered: Option<Arc<Scattered>>,
}

struct Scattered {
    layout: Layout,
    _memory: Region,
}

impl Buffer {
    pub const EMPTY: Buffer = Buffer { stream: Region::EMPTY, scattered: None };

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
            Buffer::laid_out(origin, count, datatype)
        }
    }

    #[inline(never)]
    unsafe fn laid_out(origin: *mut u8, count: usize, datatype: &Datatype) -> Result<Buffer> {
        // With absolute displacements, the origin says nothing about which allocation is meant.
        let origin = std::ptr::with_exposed_provenance_mut(origin.expose_provenance());
        let layout = datatype.layout_of(count)?;
        // SAFETY: the caller vouches for the layout's bytes, which are one run if it is dense.
        unsafe {
            if layout.is_dense() {
                return Ok(Region::from_raw(<*mut u8>::wrapping_offset(origin, layout.offset), layout.size).into());
            }
            Ok(Buffer::scattered(origin, layout, Region::EMPTY))
        }
    }

    /// `count` items whose origin is `origin` bytes from the start of `region`. All their data must be inside it.
    pub fn within(region: &Region, origin: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let footprint = datatype.footprint(count)?;
        if footprint.is_empty() {
            return Ok(Buffer::EMPTY);
        }
        let (low, high) = (origin as i128 + footprint.start as i128, origin as i128 + footprint.end as i128);
        let len = region.len();
        ensure!(low >= 0 && high <= len as i128, Buffer, "the data takes bytes {low} to {high} of a buffer of {len}");
        if !datatype.is_contiguous() {
            let layout = datatype.layout_of(count)?;
            if !layout.is_dense() {
                // SAFETY: the footprint is inside the region, which the buffer keeps.
                return Ok(unsafe {
                    Buffer::scattered(region.span().as_ptr().wrapping_offset(origin), layout, region.clone())
                });
            }
        }
        Ok(region.slice(low as usize, (high - low) as usize).into())
    }

    /// `count` items whose origin is at `address`, if each run of their data is inside one of `regions`.
    pub fn across(regions: &[Region], address: isize, count: usize, datatype: &Datatype) -> Option<Buffer> {
        let start = |region: &Region| region.view().as_ptr().expose_provenance() as isize;
        let holds = |it: &Region, at: isize, len| (at.wrapping_sub(start(it)) as usize).saturating_add(len) <= it.len();
        regions.iter().find_map(|it| Buffer::within(it, address.wrapping_sub(start(it)), count, datatype).ok()).or_else(
            || {
                let mut runs = datatype.cursor(0, datatype.size_of(count).ok()?).ok()?;
                runs.all(|(at, len)| regions.iter().any(|it| holds(it, address.wrapping_add(at), len))).then_some(())?;
                // SAFETY: every run is inside one of the regions, which the buffer keeps. The empty one is never accessed.
                unsafe {
                    let memory = Region::owned_by(Arc::new(regions.to_vec()), std::ptr::dangling_mut(), 0);
                    Some(Buffer::scattered(
                        std::ptr::with_exposed_provenance_mut(address as usize),
                        datatype.layout_of(count).ok()?,
                        memory,
                    ))
                }
            },
        )
    }

    /// The bytes of `layout` at `origin` must be valid for as long as the buffer, which keeps `memory`, lives.
    unsafe fn scattered(origin: *mut u8, layout: Layout, memory: Region) -> Buffer {
        // SAFETY: nothing is accessed through this region.
        let stream = unsafe { Region::from_raw(origin, layout.size) };
        Buffer { stream, scattered: Some(Arc::new(Scattered { layout, _memory: memory })) }
    }

    /// Makes it empty, and lets go of its memory.
    #[inline(always)]
    pub fn clear(&mut self) {
        drop(std::mem::replace(self, Buffer::EMPTY));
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

    /// The memory, if it is the packed stream as it stands.
    #[inline]
    pub fn contiguous(&self) -> Option<&Region> {
        self.scattered.is_none().then_some(&self.stream)
    }

    /// As [`Buffer::contiguous`], or else the buffer again.
    #[inline]
    pub fn into_contiguous(self) -> Result<Region, Buffer> {
        if self.scattered.is_none() { Ok(self.stream) } else { Err(self) }
    }

    /// The memory itself if it is contiguous, and otherwise a packed copy.
    pub fn packed(&self) -> Region {
        self.contiguous().cloned().unwrap_or_else(|| self.snapshot())
    }

    /// A packed copy.
    pub fn snapshot(&self) -> Region {
        let copy = Region::scratch(self.len());
        self.pack(0, copy.span());
        copy
    }

    /// Fills `into` with the packed bytes from `offset` on. Panics if there are too few.
    #[inline]
    pub fn pack(&self, offset: usize, into: Span) {
        let part = self.stream.view().slice(offset, into.len());
        match &self.scattered {
            None => into.copy_from(part),
            // SAFETY: the maker vouched for the layout, and `slice` has checked the range.
            Some(data) => unsafe { transfer::<PACK>(&data.layout, self.stream.span().as_ptr(), offset, into) },
        }
    }

    /// Stores `from` as the packed bytes from `offset` on. Panics if there is too little room.
    #[inline(always)]
    pub fn unpack(&self, offset: usize, from: View) {
        let part = self.stream.span().slice(offset, from.len());
        match &self.scattered {
            None => part.copy_from(from),
            // SAFETY: as in `pack`, and unpacking only reads the stream.
            Some(data) => unsafe {
                let stream = Span::from_raw(from.as_ptr().cast_mut(), from.len());
                transfer::<UNPACK>(&data.layout, self.stream.span().as_ptr(), offset, stream)
            },
        }
    }

    /// Copies all of `source` to the start of this buffer. Panics if there is too little room.
    #[inline]
    pub fn copy_from(&self, source: &Buffer) {
        match (self.contiguous(), source.contiguous()) {
            (_, Some(from)) => self.unpack(0, from.view()),
            (Some(into), None) => source.pack(0, into.span().slice(0, source.len())),
            (None, None) => self.copy_in_stages(source),
        }
    }

    #[inline(never)]
    fn copy_in_stages(&self, source: &Buffer) {
        let mut stage = MaybeUninit::<[u8; STAGE_BYTES]>::uninit();
        // SAFETY: the array outlives the span, and each part is written before it is read.
        let stage = unsafe { Span::from_raw(stage.as_mut_ptr().cast(), STAGE_BYTES) };
        for offset in (0..source.len()).step_by(STAGE_BYTES) {
            let part = stage.slice(0, STAGE_BYTES.min(source.len() - offset));
            source.pack(offset, part);
            self.unpack(offset, part.view());
        }
    }
}

impl From<Region> for Buffer {
    #[inline]
    fn from(bytes: Region) -> Buffer {
        Buffer { stream: bytes, scattered: None }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "Buffer({} {} bytes)",
            self.len(),
            if self.scattered.is_some() { "scattered" } else { "contiguous" }
        )
    }
}
