//! Where the objects of one kind live. A lookup takes no lock, and a stale or invented handle finds nothing.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tutti_base::{Instrument, Result, ensure};
use tutti_sys::Lock;

use super::id::Handle;
use super::kind::Kind;
use super::slot::{OCCUPIED, Slot};
use crate::abi::{ID_BITS, PREDEFINED_IDS};
use crate::instrument::origins;

/// A handle's number is a generation above an index. Generation 0 and the first chunk are for predefined objects.
const INDEX_BITS: u32 = 22;
const INDICES: u32 = 1 << INDEX_BITS;
const GENERATIONS: u32 = 1 << (ID_BITS - INDEX_BITS);
const SLOTS_PER_CHUNK: usize = PREDEFINED_IDS;
const CHUNKS: usize = INDICES as usize / SLOTS_PER_CHUNK;

/// A number that no table gives out, though it travels like those that they do.
pub const RESERVED_ID: u32 = INDICES;

/// Whether a number is `RESERVED_ID`, or that of an object that a program may have made.
#[inline(always)]
pub(super) fn could_be_given_out(id: u32) -> bool {
    (RESERVED_ID..1 << ID_BITS).contains(&id) && (id % INDICES >= SLOTS_PER_CHUNK as u32 || id == RESERVED_ID)
}

/// The free list lies beside the first chunks, so that a small table takes one page.
#[repr(C)]
pub struct Table<K, T> {
    /// Its lock is also held while an object is removed.
    free_list: Lock<FreeList>,
    /// Chunks never move and are never freed, so that any number can be looked up at any time.
    chunks: [AtomicPtr<Slot<T>>; CHUNKS],
    contents: PhantomData<(K, T)>,
}

struct FreeList {
    /// The index that was vacated last, or 0.
    first: u32,
    slots_ever_used: u32,
}

impl<K: Kind, T: Send + Sync> Table<K, T> {
    pub const fn new() -> Table<K, T> {
        Table {
            chunks: [const { AtomicPtr::new(ptr::null_mut()) }; CHUNKS],
            free_list: Lock::new(FreeList { first: 0, slots_ever_used: 0 }),
            contents: PhantomData,
        }
    }

    #[inline(always)]
    fn slot(&self, id: u32) -> Option<&Slot<T>> {
        // Pairs with the release in `make_slot`.
        let chunk = self.chunks[id as usize / SLOTS_PER_CHUNK % CHUNKS].load(Acquire);
        if chunk.is_null() {
            return None;
        }
        // SAFETY: a chunk has that many slots, for ever.
        Some(unsafe { &*chunk.add(id as usize % SLOTS_PER_CHUNK) })
    }

    #[inline(always)]
    fn occupied_slot(&self, handle: Handle<K>) -> Option<&Slot<T>> {
        let slot = self.slot(handle.id())?;
        if slot.holds(handle.id()) { Some(slot) } else { None }
    }

    pub fn contains(&self, handle: Handle<K>) -> bool {
        self.occupied_slot(handle).is_some()
    }

    /// # Safety
    /// The object is not removed while the reference is in use.
    #[inline(always)]
    pub unsafe fn get(&self, handle: Handle<K>) -> Option<&T> {
        let slot = self.occupied_slot(handle)?;
        // SAFETY: an occupied slot is initialised, and stays so by the caller's promise.
        Some(unsafe { (*slot.object.get()).assume_init_ref() })
    }

    /// Looks at an object under the table's lock, so `look` must be short and must not use this table.
    pub fn inspect<R>(&self, handle: Handle<K>, look: impl FnOnce(&T) -> R) -> Option<R> {
        let _no_removal = self.free_list.lock();
        // SAFETY: removing takes the lock.
        unsafe { self.get(handle) }.map(look)
    }

    #[inline(always)]
    pub fn insert(&self, object: T) -> Result<Handle<K>> {
        self.insert_with(|| object)
    }

    /// The slot is found first, so that the object can be made in it, and need not be moved there.
    #[inline(always)]
    pub fn insert_with(&self, make: impl FnOnce() -> T) -> Result<Handle<K>> {
        let mut free_list = self.free_list.lock();
        if free_list.first == 0 {
            self.grow(&mut free_list)?;
        }
        let index = free_list.first;
        let slot = self.slot(index).expect("a free slot has a chunk");
        free_list.first = slot.next_free.load(Relaxed);
        drop(free_list);

        let in_next_generation = slot.state.load(Relaxed) + INDICES;
        let id = if in_next_generation >> ID_BITS == 0 { in_next_generation } else { INDICES | index };
        // SAFETY: this thread has taken the slot off the free list.
        unsafe { slot.fill(id, make()) };
        if Instrument::Check.is_on() {
            origins::record(K::NAME, id as usize);
        }
        Ok(Handle::new(id))
    }

    /// Adds a slot to the empty free list.
    #[cold]
    fn grow(&self, free_list: &mut FreeList) -> Result {
        let used = free_list.slots_ever_used;
        let index = SLOTS_PER_CHUNK as u32 + used;
        ensure!(index < INDICES, NoMem, "there are {used} {} handles already; free some", K::NAME);
        // Kinds start at different generations, so that a handle of one kind seldom passes for another.
        let generation = K::NULL * 37 % (GENERATIONS - 1);
        self.make_slot(index, free_list).state.store(generation << INDEX_BITS | index, Relaxed);
        *free_list = FreeList { first: index, slots_ever_used: used + 1 };
        Ok(())
    }

    /// Gives the slot, which may exist already. The free list shows that the caller holds the lock.
    fn make_slot(&self, index: u32, _locked: &mut FreeList) -> &Slot<T> {
        if self.slot(index).is_none() {
            let layout = Layout::new::<[Slot<T>; SLOTS_PER_CHUNK]>();
            // SAFETY: the size is not zero.
            let chunk = unsafe { alloc_zeroed(layout) };
            if chunk.is_null() {
                handle_alloc_error(layout);
            }
            self.chunks[index as usize / SLOTS_PER_CHUNK].store(chunk.cast(), Release);
        }
        self.slot(index).expect("its chunk has just been made")
    }

    /// Puts an object behind a predefined handle, unless one is there.
    pub fn define(&self, handle: Handle<K>, object: T) {
        assert!(handle.is_predefined());
        let mut free_list = self.free_list.lock();
        if !self.contains(handle) {
            let slot = self.make_slot(handle.id(), &mut free_list);
            // SAFETY: a predefined slot is filled and emptied only under the lock, and this one is empty.
            unsafe { slot.fill(handle.id(), object) };
        }
    }

    /// # Safety
    /// No reference to the object is used from now on.
    #[inline(always)]
    pub unsafe fn remove(&self, handle: Handle<K>) -> Option<T> {
        let mut free_list = self.free_list.lock();
        let slot = self.occupied_slot(handle)?;
        slot.state.store(handle.id() & !OCCUPIED, Relaxed);
        if !handle.is_predefined() {
            slot.next_free.store(free_list.first, Relaxed);
            free_list.first = handle.id() % INDICES;
        }
        // SAFETY: the lock has kept the slot from being emptied twice, and keeps it from being filled yet.
        Some(unsafe { (*slot.object.get()).assume_init_read() })
    }

    /// The handles of all objects.
    pub fn handles(&self) -> Vec<Handle<K>> {
        let end = SLOTS_PER_CHUNK as u32 + self.free_list.lock().slots_ever_used;
        let mut handles = Vec::new();
        for slot in (0..end).filter_map(|index| self.slot(index)) {
            let state = slot.state.load(Relaxed);
            if state & OCCUPIED != 0 {
                handles.push(Handle::new(state ^ OCCUPIED));
            }
        }
        handles
    }

    /// Drops every object.
    ///
    /// # Safety
    /// No reference to any of them is used from now on.
    pub unsafe fn clear(&self) {
        for handle in self.handles() {
            // SAFETY: the caller's promise.
            drop(unsafe { self.remove(handle) });
        }
    }
}
