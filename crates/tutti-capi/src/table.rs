//! Where the objects of one kind live. A lookup takes no lock, and a stale or invented number finds nothing.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use tutti_sys::Lock;

use crate::abi::{ID_BITS, PREDEFINED_IDS};
use crate::prelude::*;

/// A number is a generation above an index. Generation 0 and the first chunk are for predefined objects.
const INDEX_BITS: u32 = 22;
const INDICES: u32 = 1 << INDEX_BITS;
const GENERATIONS: u32 = 1 << (ID_BITS - INDEX_BITS);
const CHUNK: usize = PREDEFINED_IDS;
const OCCUPIED: u32 = 1 << 31;

/// A number that no table gives out, though it travels like those that they do.
pub const RESERVED_ID: u32 = INDICES;

pub struct Table<T> {
    /// Chunks never move and are never freed, so that any number can be looked up at any time.
    chunks: [AtomicPtr<Slot<T>>; INDICES as usize / CHUNK],
    vacancies: Lock<Vacancies>,
    objects: PhantomData<T>,
}

/// All zeroes is a vacant slot.
struct Slot<T> {
    /// The number of its latest object, and `OCCUPIED` while that is there.
    state: AtomicU32,
    next_vacant: AtomicU32,
    object: UnsafeCell<MaybeUninit<T>>,
}

struct Vacancies {
    /// The index that was vacated last, or 0.
    first: u32,
    ever_used: u32,
}

impl<T: Object> Table<T> {
    pub const fn new() -> Table<T> {
        Table {
            chunks: [const { AtomicPtr::new(ptr::null_mut()) }; INDICES as usize / CHUNK],
            vacancies: Lock::new(Vacancies { first: 0, ever_used: 0 }),
            objects: PhantomData,
        }
    }

    #[inline(always)]
    fn slot(&self, id: u32) -> Option<&Slot<T>> {
        let index = (id % INDICES) as usize;
        // Pairs with the release in `grow`.
        let chunk = self.chunks[index / CHUNK].load(Acquire);
        // SAFETY: a chunk has `CHUNK` slots, for ever.
        (!chunk.is_null()).then(|| unsafe { &*chunk.add(index % CHUNK) })
    }

    /// The object stays until it is removed. A body must not use it afterwards, and the program must not free it
    /// meanwhile; a call that blocks first clones what it needs.
    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&T> {
        // Pairs with the release in `fill`.
        let slot = self.slot(id).filter(|slot| slot.state.load(Acquire) == id | OCCUPIED)?;
        // SAFETY: an occupied slot is initialised.
        Some(unsafe { (*slot.object.get()).assume_init_ref() })
    }

    #[inline(always)]
    pub fn insert(&self, object: T) -> Result<Handle<T::Kind>> {
        self.insert_with(|| object)
    }

    /// The slot is found first, so that the object can be made in it, and need not be moved there.
    #[inline(always)]
    pub fn insert_with(&self, make: impl FnOnce() -> T) -> Result<Handle<T::Kind>> {
        let mut vacancies = self.vacancies.lock();
        if vacancies.first == 0 {
            self.add_vacancy(&mut vacancies)?;
        }
        let index = vacancies.first;
        let slot = self.slot(index).expect("a vacancy has a chunk");
        vacancies.first = slot.next_vacant.load(Relaxed);
        drop(vacancies);
        let id = match slot.state.load(Relaxed) + INDICES {
            id if id >> ID_BITS == 0 => id,
            _ => INDICES | index,
        };
        slot.fill(id, make());
        if crate::instrument::is_checking() {
            crate::instrument::check::made(T::Kind::NAME, id);
        }
        Ok(Handle::new(id))
    }

    #[cold]
    fn add_vacancy(&self, vacancies: &mut Vacancies) -> Result {
        let index = CHUNK as u32 + vacancies.ever_used;
        ensure!(
            index < INDICES,
            NoMem,
            "there are {} {} handles already; free some",
            vacancies.ever_used,
            T::Kind::NAME
        );
        // Kinds start at different generations, so that a handle of one kind seldom passes for another.
        let generation = T::Kind::NULL * 37 % (GENERATIONS - 1);
        self.grow(index).state.store(generation << INDEX_BITS | index, Relaxed);
        *vacancies = Vacancies { first: index, ever_used: vacancies.ever_used + 1 };
        Ok(())
    }

    /// Makes sure that a slot exists. The caller holds the lock.
    fn grow(&self, index: u32) -> &Slot<T> {
        if self.slot(index).is_none() {
            let layout = Layout::new::<[Slot<T>; CHUNK]>();
            // SAFETY: the size is not zero.
            let chunk = unsafe { alloc_zeroed(layout) };
            if chunk.is_null() {
                handle_alloc_error(layout);
            }
            self.chunks[index as usize / CHUNK].store(chunk.cast(), Release);
        }
        self.slot(index).expect("its chunk was just made")
    }

    /// Puts an object behind a predefined handle, unless one is there.
    pub fn define(&self, handle: Handle<T::Kind>, object: T) {
        assert!(handle.is_predefined());
        let _vacancies = self.vacancies.lock();
        if self.get(handle.id()).is_none() {
            self.grow(handle.id()).fill(handle.id(), object);
        }
    }

    #[inline(always)]
    pub fn remove(&self, id: u32) -> Option<T> {
        let mut vacancies = self.vacancies.lock();
        let slot = self.slot(id).filter(|slot| slot.state.load(Relaxed) == id | OCCUPIED)?;
        slot.state.store(id, Relaxed);
        vacancies.add(slot, id);
        // SAFETY: the lock has kept the slot from being emptied twice, and keeps it from being filled yet.
        Some(unsafe { (*slot.object.get()).assume_init_read() })
    }

    /// The handles of all objects.
    pub fn handles(&self) -> Vec<Handle<T::Kind>> {
        let end = CHUNK as u32 + self.vacancies.lock().ever_used;
        let states = (0..end).filter_map(|index| Some(self.slot(index)?.state.load(Relaxed)));
        states.filter(|state| state & OCCUPIED != 0).map(|state| Handle::new(state ^ OCCUPIED)).collect()
    }

    /// Drops every object.
    pub fn clear(&self) {
        self.handles().into_iter().for_each(|handle| _ = self.remove(handle.id()));
    }
}

impl Vacancies {
    #[inline(always)]
    fn add<T>(&mut self, slot: &Slot<T>, id: u32) {
        if id >= INDICES {
            slot.next_vacant.store(std::mem::replace(&mut self.first, id % INDICES), Relaxed);
        }
    }
}

impl<T> Slot<T> {
    /// The slot is empty, and the caller has it to itself.
    #[inline(always)]
    fn fill(&self, id: u32, object: T) {
        // SAFETY: nobody looks into a vacant slot.
        unsafe { (*self.object.get()).write(object) };
        self.state.store(id | OCCUPIED, Release);
    }
}
