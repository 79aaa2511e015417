//! Where a scope keeps its operations, so that it can end them even if their requests are forgotten.

use smallvec::SmallVec;
use tutti_core::{Request, Runtime};
use tutti_sys::Lock;

/// A halo exchange in three dimensions needs no allocation.
const INLINE_SLOTS: usize = 12;

pub(crate) struct Slots<'a> {
    pub runtime: &'a Runtime,
    table: Lock<Table>,
}

#[derive(Default)]
struct Table {
    requests: SmallVec<[Option<Request>; INLINE_SLOTS]>,
    vacant: SmallVec<[usize; INLINE_SLOTS]>,
}

impl Slots<'_> {
    #[inline]
    pub fn new(runtime: &Runtime) -> Slots<'_> {
        Slots { runtime, table: Lock::short_lived(Table::default()) }
    }

    #[inline]
    pub fn insert(&self, request: Request) -> usize {
        let mut table = self.table.lock();
        if let Some(index) = table.vacant.pop() {
            table.requests[index] = Some(request);
            return index;
        }
        table.requests.push(Some(request));
        table.requests.len() - 1
    }

    /// `look` must not wait.
    pub fn with<T>(&self, index: usize, look: impl FnOnce(&mut Request) -> T) -> Option<T> {
        self.table.lock().requests[index].as_mut().map(look)
    }

    #[inline]
    pub fn remove(&self, index: usize) -> Option<Request> {
        let mut table = self.table.lock();
        table.vacant.push(index);
        table.requests[index].take()
    }

    /// Takes any one that is left, at the end of the scope.
    #[inline]
    pub fn pop(&self) -> Option<Request> {
        let mut table = self.table.lock();
        loop {
            if let Some(request) = table.requests.pop()? {
                return Some(request);
            }
        }
    }
}
