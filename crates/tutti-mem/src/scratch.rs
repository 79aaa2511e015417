//! The heap blocks behind scratch space.
//!
//! The C library gives large blocks back to the system, and touching new pages costs many times as much as a copy. So
//! while MPI runs, a few are kept for the next call.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ops::RangeInclusive;
use std::ptr::NonNull;

use tutti_sys::Lock;

const KEPT_SIZES: RangeInclusive<usize> = 64 << 10..=8 << 20;
const MOST_KEPT: usize = 4;
/// The strictest alignment of a C type.
const ALIGNMENT: usize = 16;
/// Up to this size, `malloc` has a cache for each thread, which `calloc` passes by.
const LONGEST_CACHED: usize = 1 << 10;

/// Oldest first, and all initialised. `None` while nothing may be kept.
static SPARES: Lock<Option<Vec<Block>>> = Lock::new(None);

/// While this lives, large blocks are kept. Dropping it frees them.
pub struct SpareScratch(());

impl SpareScratch {
    pub fn keep() -> SpareScratch {
        SPARES.lock().get_or_insert_default();
        SpareScratch(())
    }
}

impl Drop for SpareScratch {
    fn drop(&mut self) {
        *SPARES.lock() = None;
    }
}

/// What a new allocation must hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Uninitialized,
    Initialized,
    Zeroed,
}

/// A block that becomes a spare when it is dropped, if it is of a size to keep.
pub(crate) struct Allocation(ManuallyDrop<Block>);

impl Allocation {
    /// At least `len` bytes.
    #[inline]
    pub fn new(len: usize, content: Content) -> Option<Allocation> {
        let block = match take_spare(len) {
            Some(spare) if content == Content::Zeroed => spare.cleared(),
            Some(spare) => spare,
            None if content == Content::Uninitialized => Block::new(len, alloc::alloc)?,
            None if len <= LONGEST_CACHED => Block::new(len, alloc::alloc)?.cleared(),
            None => Block::new(len, alloc::alloc_zeroed)?,
        };
        Some(Allocation(ManuallyDrop::new(block)))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.start.as_ptr()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.0) };
        if KEPT_SIZES.contains(&block.layout.size()) {
            drop(keep_spare(block));
        }
    }
}

#[inline]
fn take_spare(len: usize) -> Option<Block> {
    if !KEPT_SIZES.contains(&len) {
        return None;
    }
    let mut spares = SPARES.lock();
    let spares = spares.as_mut()?;
    let index = spares.iter().rposition(|spare| (len..=2 * len).contains(&spare.layout.size()))?;
    Some(spares.remove(index))
}

/// Gives the block that there is no room for, so that it is freed outside the lock.
fn keep_spare(block: Block) -> Option<Block> {
    let mut spares = SPARES.lock();
    let Some(spares) = spares.as_mut() else { return Some(block) };
    spares.push(block);
    if spares.len() > MOST_KEPT { Some(spares.remove(0)) } else { None }
}

struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it is only an address to free, which any thread may do.
unsafe impl Send for Block {}
// SAFETY: a shared one only tells its address.
unsafe impl Sync for Block {}

impl Block {
    #[inline]
    fn new(len: usize, allocate: unsafe fn(Layout) -> *mut u8) -> Option<Block> {
        let layout = Layout::from_size_align(len.max(1), ALIGNMENT).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { allocate(layout) })?;
        Some(Block { start, layout })
    }

    fn cleared(self) -> Block {
        // Or the compiler would merge `malloc` and this into `calloc`.
        let start = std::hint::black_box(self.start);
        // SAFETY: the block is that long, and nothing else points into it.
        unsafe { start.write_bytes(0, self.layout.size()) };
        self
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `Block::new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}
