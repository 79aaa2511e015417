//! A queue of records in shared memory, with one writer and one reader.
//!
//! A record is one cache line, which holds its own "ready" stamp and a short body, so a small message costs one
//! transfer between cores. Longer bodies lie in a ring of bytes beside it. All zeroes is an empty ring, and both
//! cursors live in it, so either side can unmap it and carry on later.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use crate::atomic::{AtomicU32, AtomicU64};
use tutti_mem::{Bytes, Span, View};
use tutti_sys::{Padded, prefetch_for_write};

// The model checker needs a ring that fills and wraps at once.
const SLOTS: u32 = if cfg!(test) { 2 } else { 512 };
/// By the time that the writer comes round, the reader's own cache has let go of a line, and need not be asked for it.
const BYTES: u32 = if cfg!(test) { 256 } else { 512 << 10 };
const PAGE: u32 = if cfg!(test) { 64 } else { 4 << 10 };
/// Touching a page for the first time costs as much as fifty copies of it. A ring earns one with so many bytes.
const BYTES_FOR_A_PAGE: u32 = 256 * PAGE;
const LINE: u32 = 64;
/// A slot this far on is one that the reader does not poll yet.
const AHEAD: u32 = 6;

/// What every record carries besides its body. The ring gives the fields no meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub kind: u8,
    pub note: u32,
    pub words: [u64; 2],
}

#[cfg_attr(test, derive(Default))]
#[repr(C)]
pub struct Ring {
    writer: Padded<Writer>,
    read: Padded<Cursor>,
    slots: [Slot; SLOTS as usize],
    /// A body that starts near the end runs on into the spare part instead of wrapping.
    bytes: Bytes<{ BYTES as usize + Ring::MAX_BODY + LINE as usize }>,
}

#[cfg_attr(test, derive(Default))]
#[repr(C)]
struct Writer {
    written: Cursor,
    /// The reader's cursor when last looked at, which spares its cache line until the ring seems full.
    seen: Cursor,
    holder: AtomicU64,
    /// How much of the byte ring has been touched.
    warm: AtomicU32,
    /// The bytes that have passed since that last grew.
    earned: AtomicU32,
}

/// One word, so that a process that dies cannot leave half of it changed.
#[cfg_attr(test, derive(Default))]
#[repr(C)]
struct Cursor(AtomicU64);

/// How many slots and bytes have passed. Both wrap.
#[derive(Clone, Copy)]
struct Position {
    slots: u32,
    bytes: u32,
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

impl Position {
    /// The position after a record that takes so many `bytes`.
    #[inline(always)]
    fn after(self, bytes: u32) -> Position {
        Position { slots: self.slots.wrapping_add(1), bytes: self.bytes.wrapping_add(bytes) }
    }
}

#[cfg_attr(test, derive(Default))]
#[repr(C, align(64))]
struct Slot {
    /// From the lowest bits up: stamp (8), kind (8), length (16), note (32).
    lead: AtomicU64,
    words: [AtomicU64; 2],
    /// For a longer body, the first byte says how far into its first line that starts.
    body: Bytes<{ Ring::INLINE_BODY }>,
}

impl Ring {
    /// The longest body that shares its header's cache line.
    pub const INLINE_BODY: usize = 40;
    pub const MAX_BODY: usize = if cfg!(test) { 128 } else { 32 << 10 };
    /// The most body bytes that [`Ring::has_room`] can be asked for while leaving the reader some to work on.
    pub const MAX_BURST: usize = BYTES as usize / 8;

    /// Lets the next `bytes` bytes use the start of the ring again, if it is empty and they would touch new pages. So a
    /// ring takes memory only as its bursts need it, or as its traffic earns it. It is not for a ring that many share.
    #[inline(always)]
    pub fn economize(&self, bytes: usize) {
        let Writer { written, warm, .. } = &*self.writer;
        if bytes > Ring::INLINE_BODY && written.load(Relaxed).bytes % BYTES + bytes as u32 > warm.load(Relaxed) {
            self.rewind_or_grow(bytes as u32);
        }
    }

    /// Whether [`Ring::economize`] has let it use all of its pages.
    #[inline]
    pub fn is_warm(&self) -> bool {
        self.writer.warm.load(Relaxed) == u32::MAX
    }

    #[inline(never)]
    fn rewind_or_grow(&self, bytes: u32) {
        let Writer { written, seen, warm, earned, .. } = &*self.writer;
        let position = written.load(Relaxed);
        let mut offset = position.bytes % BYTES;
        // Pairs with the release in `pop`. The reader of an empty ring leaves its cursor alone until the next record.
        if earned.load(Relaxed) < BYTES_FOR_A_PAGE && self.read.load(Acquire).slots == position.slots {
            earned.store(earned.load(Relaxed) + std::mem::take(&mut offset), Relaxed);
            for cursor in [written, seen, &self.read] {
                cursor.store(Position { bytes: 0, ..position }, Relaxed);
            }
        } else {
            earned.store(0, Relaxed);
        }
        let wanted = (offset + bytes).next_multiple_of(PAGE).max(warm.load(Relaxed));
        warm.store(if wanted < BYTES { wanted } else { u32::MAX }, Relaxed);
    }

    /// Whether the writer can push `records` records, whose bodies are `bytes` long in all.
    #[inline(always)]
    pub fn has_room(&self, records: usize, bytes: usize) -> bool {
        let Writer { written, seen, .. } = &*self.writer;
        let fits = || {
            let written = written.load(Relaxed);
            let seen = seen.load(Relaxed);
            let used_slots = written.slots.wrapping_sub(seen.slots);
            let used_bytes = written.bytes.wrapping_sub(seen.bytes);
            used_slots as usize + records <= SLOTS as usize
                && used_bytes as usize + bytes + records * 2 * LINE as usize <= BYTES as usize
        };
        fits() || {
            // Pairs with the release in `pop`: the reader has finished with what lies behind it.
            seen.store(self.read.load(Acquire), Relaxed);
            fits()
        }
    }

    /// Adds a record, for which there must be room. `fill` writes the body.
    #[inline(always)]
    pub fn push(&self, header: Header, len: usize, fill: impl FnOnce(Span)) {
        self.push_aligned(header, len, 0, fill);
    }

    /// As [`Ring::push`], with a long body that lies in its cache lines as the bytes at `address` do. That copies faster.
    #[inline(always)]
    pub fn push_aligned(&self, header: Header, len: usize, address: usize, fill: impl FnOnce(Span)) {
        assert!(len <= Ring::MAX_BODY);
        let written = &self.writer.written;
        let position = written.load(Relaxed);
        let slot = &self.slots[(position.slots % SLOTS) as usize];
        // Stores retire in order, so one that waits for the reader's line holds up the whole next send.
        prefetch_for_write(&self.slots[(position.slots.wrapping_add(AHEAD) % SLOTS) as usize]);
        let skew = (address % LINE as usize) as u8;
        let (body, taken) = self.body(slot, position, len, || skew);
        fill(body);
        // The reader polls this line. Writing it in one burst keeps it from changing hands in between.
        if len > Ring::INLINE_BODY {
            slot.body.span().write(0, &[skew]);
        }
        slot.words[0].store(header.words[0], Relaxed);
        slot.words[1].store(header.words[1], Relaxed);
        let lead = u64::from(header.note) << 32 | (len as u64) << 16 | u64::from(header.kind) << 8;
        slot.lead.store(lead | u64::from(stamp(position.slots)), Release); // pairs with the acquire in `pop`
        written.store(position.after(taken), Relaxed);
    }

    /// Whether the reader has nothing to take.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        let position = self.read.load(Relaxed);
        self.slots[(position.slots % SLOTS) as usize].lead.load(Relaxed) as u8 != stamp(position.slots)
    }

    /// Hands the oldest record to `take`, if there is one, and then frees its space.
    #[inline(always)]
    pub fn pop<T>(&self, take: impl FnOnce(Header, View) -> T) -> Option<T> {
        self.pop_if(
            #[inline(always)]
            |header, body| Some(take(header, body)),
        )
    }

    /// As [`Ring::pop`], but the record stays if `take` declines it.
    #[inline(always)]
    pub fn pop_if<T>(&self, take: impl FnOnce(Header, View) -> Option<T>) -> Option<T> {
        let position = self.read.load(Relaxed);
        let slot = &self.slots[(position.slots % SLOTS) as usize];
        let lead = slot.lead.load(Acquire);
        if lead as u8 != stamp(position.slots) {
            return None;
        }
        // The writer may have rewound the bytes before this record.
        let position = self.read.load(Relaxed);
        let words = [slot.words[0].load(Relaxed), slot.words[1].load(Relaxed)];
        let (body, taken) = self.body(slot, position, usize::from((lead >> 16) as u16), || slot.skew());
        let result = take(Header { kind: (lead >> 8) as u8, note: (lead >> 32) as u32, words }, body.view())?;
        self.read.store(position.after(taken), Release);
        Some(result)
    }

    /// Runs `write` as the only writer of a ring that many share. Gives `None` while another one holds it.
    pub fn take_turn<T>(&self, writer: u64, write: impl FnOnce() -> T) -> Option<T> {
        self.writer.holder.compare_exchange(0, writer, Acquire, Relaxed).ok()?;
        let result = write();
        self.writer.holder.store(0, Release);
        Some(result)
    }

    /// Frees the turn of a writer that has died, and finishes its last push if the reader can see that.
    pub fn evict(&self, writer: u64) {
        let Writer { written, holder, .. } = &*self.writer;
        if holder.load(Acquire) == writer {
            let position = written.load(Relaxed);
            let slot = &self.slots[(position.slots % SLOTS) as usize];
            let lead = slot.lead.load(Acquire);
            if lead as u8 == stamp(position.slots) {
                let taken = self.body(slot, position, usize::from((lead >> 16) as u16), || slot.skew()).1;
                written.store(position.after(taken), Relaxed);
            }
            holder.store(0, Release);
        }
    }

    /// Where a body of `len` bytes lies, and how much of the byte ring it takes.
    #[inline(always)]
    fn body<'a>(&'a self, slot: &'a Slot, position: Position, len: usize, skew: impl Fn() -> u8) -> (Span<'a>, u32) {
        if len <= Ring::INLINE_BODY {
            return (slot.body.span().slice(0, len), 0);
        }
        let (offset, skew) = (position.bytes % BYTES, u32::from(skew()) % LINE);
        (self.bytes.span().slice((offset + skew) as usize, len), (skew + len as u32).next_multiple_of(LINE))
    }
}

impl Slot {
    #[inline(always)]
    fn skew(&self) -> u8 {
        let mut skew = [0];
        self.body.span().view().read(0, &mut skew);
        skew[0]
    }
}

/// Differs from one lap to the next, and from zero on the first.
#[inline(always)]
fn stamp(position: u32) -> u8 {
    (position / SLOTS + 1) as u8
}
