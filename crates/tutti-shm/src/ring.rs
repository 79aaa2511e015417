//! A queue of records in shared memory, with one writer and one reader at a time.
//!
//! A record is one cache line, which holds its own "ready" stamp and a short body, so a small message costs one
//! transfer between cores. Longer bodies lie in a ring of bytes beside it. All zeroes is an empty ring, and both
//! cursors live in it, so either side can unmap it and carry on later.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use tutti_mem::{Bytes, Shareable, Span, View};
use tutti_sys::{Padded, prefetch, prefetch_for_write};

use crate::atomic::{AtomicU32, AtomicU64};

/// The longest body that shares its header's cache line.
pub const INLINE_BODY: usize = 40;
/// A body up to this length is fetched together with the flag that announces it, and not after that. It saves a quarter
/// of the latency, while a longer one would be taken from its writer half done.
pub(crate) const LONGEST_PREFETCHED: usize = 512;
const LINE: u32 = 64;
/// A slot this far on is one that the reader does not poll yet.
const SLOTS_AHEAD: u32 = 6;
/// They take a microsecond or two.
const PAUSES_FOR_READER: u32 = 64;
/// Touching a page for the first time costs as much as fifty copies of it. A ring grows by one page for so many pages
/// of traffic.
const TRAFFIC_PER_PAGE: u32 = 256;

/// What every record carries besides its body. The ring gives the fields no meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub kind: u8,
    pub immediate: u32,
    pub words: [u64; 2],
}

/// With 512 KiB, the reader's own cache has let go of a line by the time that the writer comes round to it.
pub type Ring = SizedRing<512, { 512 << 10 }>;

/// Both sizes are powers of two.
#[repr(C)]
pub struct SizedRing<const SLOTS: usize, const BYTES: usize> {
    bytes: Bytes<BYTES>,
    slots: [Slot; SLOTS],
    writer: Padded<Writer>,
    reader: Padded<Reader>,
}

// SAFETY: all fields, at every depth, are integer atomics or `Bytes`.
unsafe impl<const SLOTS: usize, const BYTES: usize> Shareable for SizedRing<SLOTS, BYTES> {}

#[derive(Default)]
#[repr(C)]
struct Writer {
    written: Cursor,
    /// The reader's cursor when last looked at, which spares its cache line until the ring seems full.
    seen: Cursor,
    /// In a ring that many share, the process that is writing.
    holder: AtomicU64,
    /// How much of the byte ring has been touched, or `u32::MAX` for all of it.
    touched: AtomicU32,
    /// The bytes that have passed since that last grew.
    traffic: AtomicU32,
}

#[derive(Default)]
#[repr(C)]
struct Reader {
    read: Cursor,
    /// The length of the last body in the byte ring, if that was short.
    expected_len: AtomicU32,
}

/// One word, so that a process that dies cannot leave half of it changed.
#[derive(Default)]
#[repr(C)]
struct Cursor(AtomicU64);

/// How many slots and bytes have passed. Both wrap.
#[derive(Clone, Copy)]
struct Position {
    slots: u32,
    bytes: u32,
}

#[derive(Default)]
#[repr(C, align(64))]
struct Slot {
    /// From the lowest bits up: stamp (8), kind (8), length (16), immediate data (32).
    lead: AtomicU64,
    words: [AtomicU64; 2],
    /// For a longer body, this has its position in the byte ring instead.
    body: Bytes<INLINE_BODY>,
}

impl<const SLOTS: usize, const BYTES: usize> SizedRing<SLOTS, BYTES> {
    pub const MAX_BODY: usize = BYTES / 16;
    /// The most body bytes that [`SizedRing::reserve`] can be asked for while leaving the reader some to work on.
    pub const MAX_BURST: usize = BYTES / 8;
    const PAGE: u32 = BYTES as u32 / 128;

    /// Whether the writer can push `records` records, whose bodies are `bytes` long in all.
    #[inline(always)]
    pub fn reserve(&self, records: usize, bytes: usize) -> bool {
        let Writer { written, touched, .. } = &*self.writer;
        if bytes > INLINE_BODY && Self::offset(written.load(Relaxed).bytes) + bytes as u32 > touched.load(Relaxed) {
            self.rewind_or_grow(bytes as u32);
        }
        self.seems_to_fit(records, bytes) || self.look_for_room(records, bytes)
    }

    /// Each look takes the cursor's cache line from the reader. So one that is at work on a full ring gets the time to
    /// make room for many records.
    #[inline(never)]
    fn look_for_room(&self, records: usize, bytes: usize) -> bool {
        if self.has_reader_moved() && !self.seems_to_fit(records + SLOTS / 32, 0) {
            for _ in 0..PAUSES_FOR_READER {
                std::hint::spin_loop();
            }
            self.look_at_reader();
        }
        self.seems_to_fit(records, bytes)
    }

    /// Says whether the reader has taken a record since the writer last looked.
    #[inline]
    pub fn has_reader_moved(&self) -> bool {
        let seen = self.writer.seen.load(Relaxed).slots;
        self.look_at_reader();
        self.writer.seen.load(Relaxed).slots != seen
    }

    /// Adds a record, for which room has been reserved. `fill` writes the body. A long one lies in its cache lines as
    /// the bytes at `address` do, which copies faster.
    #[inline(always)]
    pub fn push(&self, header: Header, len: usize, address: usize, fill: impl FnOnce(Span)) {
        assert!(len <= Self::MAX_BODY);
        let mut position = self.writer.written.load(Relaxed);
        let slot = self.slot(position.slots);
        // Stores retire in order, so one that waits for the reader's line holds up the whole next send.
        prefetch_for_write(self.slot(position.slots.wrapping_add(SLOTS_AHEAD)));
        if len <= INLINE_BODY {
            fill(slot.body.span().slice(0, len));
        } else {
            let skew = address as u32 % LINE;
            if Self::offset(position.bytes) + skew + len as u32 > BYTES as u32 {
                position.bytes = Self::next_lap(position.bytes);
            }
            let start = position.bytes.wrapping_add(skew);
            fill(self.bytes.span().slice(Self::offset(start) as usize, len));
            // The reader polls the slot's line. Writing it in one burst keeps it from changing hands in between.
            slot.body.span().write(0, &start.to_ne_bytes());
            position.bytes = end_of(start, len);
        }
        slot.words[0].store(header.words[0], Relaxed);
        slot.words[1].store(header.words[1], Relaxed);
        let lead = u64::from(header.immediate) << 32 | (len as u64) << 16 | u64::from(header.kind) << 8;
        slot.lead.store(lead | u64::from(Self::stamp(position.slots)), Release); // pairs with the acquire in `pop_if`
        position.slots = position.slots.wrapping_add(1);
        self.writer.written.store(position, Relaxed);
    }

    /// Whether the reader has nothing to take.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        let position = self.reader.read.load(Relaxed);
        let lead = self.slot(position.slots).lead.load(Relaxed);
        // The next message is probably like the last.
        let next_body = self.bytes.span().as_ptr().wrapping_add(Self::offset(position.bytes) as usize);
        prefetch(next_body, self.reader.expected_len.load(Relaxed) as usize);
        lead as u8 != Self::stamp(position.slots)
    }

    /// How many records the reader has taken. It wraps.
    #[inline(always)]
    pub fn popped(&self) -> u32 {
        self.reader.read.load(Relaxed).slots
    }

    /// Hands the oldest record to `take`, if there is one, and frees its space unless `take` declines it.
    #[inline(always)]
    pub fn pop_if<T>(&self, take: impl FnOnce(Header, View) -> Option<T>) -> Option<T> {
        let position = self.reader.read.load(Relaxed);
        let (header, body, next) = self.record_at(position)?;
        let result = take(header, body)?;
        if body.len() > INLINE_BODY {
            let expected_len = if body.len() <= LONGEST_PREFETCHED { body.len() } else { 0 };
            self.reader.expected_len.store(expected_len as u32, Relaxed);
        }
        self.reader.read.store(next, Release); // pairs with the acquire in `look_at_reader`
        Some(result)
    }

    /// Runs `write` as the only writer of a ring that many share. Gives `None` while another one holds it.
    #[inline]
    pub fn with_lock<T>(&self, writer: u64, write: impl FnOnce() -> T) -> Option<T> {
        self.writer.holder.compare_exchange(0, writer, Acquire, Relaxed).ok()?;
        let result = write();
        self.writer.holder.store(0, Release); // pairs with the next writer's acquire
        Some(result)
    }

    /// Frees the lock of a writer that has died, and finishes its last push if the reader can see that.
    pub fn evict(&self, writer: u64) {
        let Writer { written, holder, .. } = &*self.writer;
        if holder.load(Acquire) == writer {
            if let Some((_, _, next)) = self.record_at(written.load(Relaxed)) {
                written.store(next, Relaxed);
            }
            holder.store(0, Release);
        }
    }

    /// The record at a position, if that has been written, and the position after it.
    #[inline(always)]
    fn record_at(&self, position: Position) -> Option<(Header, View<'_>, Position)> {
        let slot = self.slot(position.slots);
        let lead = slot.lead.load(Acquire);
        if lead as u8 != Self::stamp(position.slots) {
            return None;
        }
        let words = [slot.words[0].load(Relaxed), slot.words[1].load(Relaxed)];
        let header = Header { kind: (lead >> 8) as u8, immediate: (lead >> 32) as u32, words };
        let len = usize::from((lead >> 16) as u16);
        let slots = position.slots.wrapping_add(1);
        if len <= INLINE_BODY {
            return Some((header, slot.body.span().view().slice(0, len), Position { slots, ..position }));
        }
        let mut start = [0; 4];
        slot.body.span().view().read(0, &mut start);
        let start = u32::from_ne_bytes(start);
        let body = self.bytes.span().view().slice(Self::offset(start) as usize, len);
        Some((header, body, Position { slots, bytes: end_of(start, len) }))
    }

    #[inline(always)]
    fn seems_to_fit(&self, records: usize, bytes: usize) -> bool {
        let written = self.writer.written.load(Relaxed);
        let seen = self.writer.seen.load(Relaxed);
        // Bodies are padded to cache lines, and one that would pass the end of the ring starts at its beginning.
        let padding = records * 2 * LINE as usize + Self::MAX_BODY + LINE as usize;
        written.slots.wrapping_sub(seen.slots) as usize + records <= SLOTS
            && (bytes <= INLINE_BODY || written.bytes.wrapping_sub(seen.bytes) as usize + bytes + padding <= BYTES)
    }

    /// Says whether the ring is empty.
    #[inline]
    fn look_at_reader(&self) -> bool {
        let written = self.writer.written.load(Relaxed);
        let mut read = self.reader.read.load(Acquire);
        let is_empty = read.slots == written.slots;
        // The reader learns that the ring was rewound only with the next long body.
        let seen = self.writer.seen.load(Relaxed);
        if is_empty {
            read.bytes = written.bytes;
        } else if (read.bytes.wrapping_sub(seen.bytes) as i32) < 0 {
            read.bytes = seen.bytes;
        }
        self.writer.seen.store(read, Relaxed);
        is_empty
    }

    /// The next `bytes` bytes would touch new pages. To save memory, an empty ring starts at its beginning again, unless
    /// its traffic has paid for another page.
    #[inline(never)]
    fn rewind_or_grow(&self, bytes: u32) {
        let Writer { written, seen, touched, traffic, .. } = &*self.writer;
        let mut position = written.load(Relaxed);
        let offset = Self::offset(position.bytes);
        if offset > 0 && traffic.load(Relaxed) < TRAFFIC_PER_PAGE * Self::PAGE && self.look_at_reader() {
            traffic.store(traffic.load(Relaxed) + offset, Relaxed);
            position.bytes = Self::next_lap(position.bytes);
            written.store(position, Relaxed);
            seen.store(position, Relaxed);
        } else {
            traffic.store(0, Relaxed);
        }
        let wanted = (Self::offset(position.bytes) + bytes).next_multiple_of(Self::PAGE).max(touched.load(Relaxed));
        touched.store(if wanted < BYTES as u32 { wanted } else { u32::MAX }, Relaxed);
    }

    #[inline(always)]
    fn slot(&self, slots: u32) -> &Slot {
        &self.slots[slots as usize % SLOTS]
    }

    /// Differs from one lap to the next, and from zero on the first.
    #[inline(always)]
    fn stamp(slots: u32) -> u8 {
        (slots / SLOTS as u32 + 1) as u8
    }

    #[inline(always)]
    fn offset(bytes: u32) -> u32 {
        bytes % BYTES as u32
    }

    #[inline]
    fn next_lap(bytes: u32) -> u32 {
        (bytes - Self::offset(bytes)).wrapping_add(BYTES as u32)
    }
}

/// The position of the first cache line after a body.
#[inline(always)]
fn end_of(start: u32, len: usize) -> u32 {
    start.wrapping_add(len as u32 + LINE - 1) & !(LINE - 1)
}

impl Cursor {
    #[inline(always)]
    fn load(&self, ordering: Ordering) -> Position {
        let word = self.0.load(ordering);
        Position { slots: word as u32, bytes: (word >> 32) as u32 }
    }

    #[inline(always)]
    fn store(&self, position: Position, ordering: Ordering) {
        self.0.store(u64::from(position.bytes) << 32 | u64::from(position.slots), ordering);
    }
}

impl<const SLOTS: usize, const BYTES: usize> Default for SizedRing<SLOTS, BYTES> {
    fn default() -> Self {
        let slots = std::array::from_fn(|_| Slot::default());
        SizedRing { bytes: Bytes::default(), slots, writer: Padded::default(), reader: Padded::default() }
    }
}
